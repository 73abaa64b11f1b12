/* The nccl transport. All operations go on one stream, in the plan's order, so row and column
 * communicators cannot deadlock each other.
 *
 * Communicators are blocking: a non-blocking one starts a thread for every group call, inside the
 * timed region. The watchdog gives their calls a deadline. */
#include <nccl.h>
#include <stdlib.h>

#include "base/text.h"
#include "comm/nccl_log.h"
#include "comm/transport.h"
#include "comm/watchdog.h"

#define NCCL(function, ...) checked(function(__VA_ARGS__), #function)

enum { KEPT = 4 }; /* communicators beside the world's: each holds buffers on the GPU */

typedef struct {
    ncclComm_t comm;
    gs_group group;
    int channels;
    int64_t last_use;
} split;

typedef struct {
    int ctas; /* as asked for */
    ncclComm_t all;
    int channels; /* of `all` */
    split splits[KEPT];
    int64_t uses;
} state;

static gs_status checked(ncclResult_t result, const char *call)
{
    if (result == ncclSuccess)
        return GS_OK;
    const char *detail = ncclGetLastError(NULL);
    return GS_FAIL(GS_ERR_RUN, "%s: %s%s%s", call, ncclGetErrorString(result),
                   detail[0] ? "; " : "", detail);
}

void gs_nccl_describe(gs_provenance *provenance)
{
    int version = 0;
    ncclGetVersion(&version);
    gs_provenance_add(provenance, "nccl_version", "%d.%d.%d", version / 10000, version / 100 % 100,
                      version % 100);
}

/* A split does not inherit its parent's settings, so every communicator gets them anew. */
static ncclConfig_t configuration(const state *s)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    /* The GEMM leaves these multiprocessors free either way, so NCCL may as well use them all. */
    if (s->ctas != GS_NCCL_CHOOSES)
        config.minCTAs = config.maxCTAs = s->ctas;
    return config;
}

/* Collective, right after the ranks have made a communicator. Its channels need not be the CTAs
 * that were asked for, since NCCL_MIN_NCHANNELS and NCCL_MAX_NCHANNELS win over those. */
static gs_status count_channels(const gs_world *world, int *channels)
{
    double most = gs_nccl_log_channels();
    GS_TRY(gs_world_max(world, &most, 1));
    *channels = (int)most;
    return GS_OK;
}

static gs_status join(gs_transport *transport, state *s)
{
    gs_world *world = transport->world;
    ncclUniqueId id = {{0}};
    GS_TRY(gs_world_agree(world, world->rank == 0 ? NCCL(ncclGetUniqueId, &id) : GS_OK));
    GS_TRY(gs_world_broadcast(world, &id, sizeof id));
    ncclConfig_t config = configuration(s);
    gs_watch("waiting for the other ranks in ncclCommInitRankConfig");
    GS_TRY(NCCL(ncclCommInitRankConfig, &s->all, world->size, id, world->rank, &config));
    gs_unwatch();
    return count_channels(world, &s->channels);
}

static split *find_split(state *s, gs_group group)
{
    for (int i = 0; i < KEPT; i++)
        if (s->splits[i].comm && gs_groups_parallel(s->splits[i].group, group))
            return &s->splits[i];
    return NULL;
}

static gs_status connect_group(gs_transport *transport, gs_group group)
{
    state *s = transport->context;
    split *place = find_split(s, group);
    if (!place) {
        place = &s->splits[0];
        for (int i = 1; i < KEPT; i++)
            if (s->splits[i].last_use < place->last_use)
                place = &s->splits[i];
        if (place->comm)
            GS_TRY(NCCL(ncclCommDestroy, place->comm));
        *place = (split){.group = group};
        ncclConfig_t config = configuration(s);
        GS_TRY(NCCL(ncclCommSplit, s->all, group.first, group.self, &place->comm, &config));
        GS_TRY(count_channels(transport->world, &place->channels));
    }
    place->last_use = ++s->uses;
    return GS_OK;
}

static gs_status connect_grid(gs_transport *transport, gs_grid grid)
{
    state *s = transport->context;
    const gs_world *world = transport->world;
    bool replays = world->size < gs_grid_ranks(grid); /* the rank then sends to itself */
    if (replays && !s->all)
        GS_TRY(join(transport, s));
    transport->channels = replays ? s->channels : 0;
    for (int axis = 0; axis < GS_AXES && !replays; axis++) {
        gs_group group = gs_grid_group(grid, axis, world->rank);
        if (group.size == 1)
            continue;
        gs_watch("waiting for the other ranks in ncclCommSplit");
        if (group.size < world->size || grid.dealt)
            GS_TRY(connect_group(transport, group));
        const split *part = find_split(s, group);
        transport->channels = (int)gs_max(transport->channels, part ? part->channels : s->channels);
    }
    gs_unwatch();
    transport->multiprocessors =
        transport->channels > 0 ? transport->channels : gs_nccl_ctas((int)gs_max(0, s->ctas));
    return GS_OK;
}

static gs_status issue(gs_transport *transport, const gs_op *op, void *buffer)
{
    state *s = transport->context;
    const split *part = find_split(s, op->group);
    ncclComm_t comm = part ? part->comm : s->all;
    cudaStream_t stream = transport->device->stream[GS_LANE_COMM];
    const gs_type_info *type = &gs_types[op->type];
    size_t bytes = (size_t)(op->count * type->size), members = (size_t)op->group.size;
    char *all = (char *)buffer + op->offset * type->size;
    char *mine = all + (size_t)op->group.self * bytes;
    /* Only f32 and f64 are ever summed, a complex number as two of them. */
    size_t reals = (size_t)(op->count * type->parts);
    ncclDataType_t real = type->size / type->parts == 8 ? ncclFloat64 : ncclFloat32;

    switch (op->kind) {
    case GS_OP_BROADCAST:
        return NCCL(ncclBroadcast, all, all, bytes, ncclUint8, op->peer, comm, stream);
    case GS_OP_ALL_GATHER:
        return NCCL(ncclAllGather, mine, all, bytes, ncclUint8, comm, stream);
    case GS_OP_REDUCE:
        return NCCL(ncclReduce, all, all, reals, real, ncclSum, op->peer, comm, stream);
    case GS_OP_REDUCE_SCATTER:
        return NCCL(ncclReduceScatter, all, mine, reals, real, ncclSum, comm, stream);
    case GS_OP_SEND:
        return NCCL(ncclSend, all, bytes, ncclUint8, op->peer, comm, stream);
    case GS_OP_ALL_REDUCE:
        return NCCL(ncclAllReduce, all, all, reals, real, ncclSum, comm, stream);
    case GS_OP_ALL_TO_ALL:
        for (int peer = 0; peer < op->group.size; peer++) {
            char *piece = all + (size_t)peer * bytes;
            if (peer == op->group.self)
                continue;
            GS_TRY(NCCL(ncclSend, piece, bytes, ncclUint8, peer, comm, stream));
            GS_TRY(NCCL(ncclRecv, piece + members * bytes, bytes, ncclUint8, peer, comm, stream));
        }
        return GS_OK;
    case GS_OP_RECEIVE:
        break;
    }
    return NCCL(ncclRecv, all, bytes, ncclUint8, op->peer, comm, stream);
}

/* Each communicator gets a group call of its own. Within one call, NCCL 2.26 and later launch them
 * in the order of a random hash. Some rows would then wait for a column that waits for another row,
 * in a chain that grows with the grid and differs from launch to launch. */
static gs_status start(gs_transport *transport, const gs_op *ops, int count, void *const *buffers)
{
    for (int i = 0; i < count;) {
        GS_TRY(NCCL(ncclGroupStart, ));
        for (int end = i + gs_ops_together(&ops[i], count - i); i < end; i++)
            GS_TRY(issue(transport, &ops[i], buffers[ops[i].buffer]));
        GS_TRY(NCCL(ncclGroupEnd, ));
    }
    return GS_OK;
}

static gs_status check_health(ncclComm_t comm)
{
    ncclResult_t health = ncclSuccess;
    if (comm)
        GS_TRY(NCCL(ncclCommGetAsyncError, comm, &health));
    return checked(health, "a transfer over NCCL");
}

static gs_status poll_errors(gs_transport *transport, gs_transfer_state *result)
{
    state *s = transport->context;
    *result = GS_TRANSFER_DONE;
    for (int i = 0; i < KEPT; i++)
        GS_TRY(check_health(s->splits[i].comm));
    return check_health(s->all);
}

static void close_transport(gs_transport *transport)
{
    state *s = transport->context;
    gs_watch("closing NCCL");
    for (int i = 0; i < KEPT; i++)
        if (s->splits[i].comm)
            ncclCommDestroy(s->splits[i].comm);
    if (s->all)
        ncclCommDestroy(s->all);
    gs_unwatch();
    free(s);
}

static const gs_transport_ops nccl_ops = {
    .stream_ordered = true,
    .connect = connect_grid,
    .start = start,
    .poll = poll_errors,
    .close = close_transport,
};

/* NCCL refuses two ranks on one GPU of one host, so each poses as a host of its own. They then
 * talk over the network, which on a single node means the loopback interface. */
static void pose_as_hosts(const gs_world *world)
{
    char name[GS_HOST_MAX + 32] = "";
    gs_text_append(name, sizeof name, "%s-rank-%d", world->host, world->rank);
    setenv("NCCL_HOSTID", name, true);
    if (world->nodes == 1)
        setenv("NCCL_SOCKET_IFNAME", "lo", false);
}

gs_status gs_nccl_open(gs_transport *transport, const gs_transport_settings *settings)
{
    state *s = calloc(1, sizeof *s);
    if (!s)
        return GS_NO_MEMORY();
    transport->context = s;
    transport->ops = &nccl_ops;
    s->ctas = settings->ctas;
    if (settings->gpus_shared)
        pose_as_hosts(transport->world);
    return transport->world->size > 1 ? join(transport, s) : GS_OK;
}
