/* The nccl transport. Its kernels follow the plan's order on one stream, so row and column
 * communicators cannot deadlock each other. Only those of one transfer run side by side.
 *
 * Communicators are blocking: a non-blocking one starts a thread for every group call, inside the
 * timed region. The watchdog gives their calls a deadline. */
#include <nccl.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "comm/fabric/nccl_log.h"
#include "comm/transport/nccl_copy.h"
#include "comm/watchdog.h"

enum { SHARED_GPU_CTAS = 8 }; /* the most that ranks on one GPU have been run with over P2P */
enum { KEPT = 4 };            /* communicators beside the world's: each holds buffers on the GPU */

typedef struct {
    ncclComm_t comm;
    gs_group group;
    int ctas, channels;
    int64_t last_use;
} split;

typedef struct {
    int ctas; /* of `all`, as asked for */
    enum { OWN_GPUS, SHARES_BY_P2P, POSES_AS_HOSTS } sharing;
    ncclComm_t all;
    int channels; /* of `all` */
    split splits[KEPT];
    int64_t uses;
    ncclComm_t node;  /* while the nodes are separate, unless this rank is alone on its own */
    int *node_member; /* then each world rank's number in it, or -1 */
    gs_copier copier;
} state;

gs_status gs_nccl_checked(ncclResult_t result, const char *call)
{
    if (result == ncclSuccess)
        return GS_OK;
    const char *detail = ncclGetLastError(NULL);
    return GS_FAIL(GS_ERR_RUN, "%s: %s%s%s", call, ncclGetErrorString(result),
                   detail[0] ? "; " : "", detail);
}

void gs_nccl_describe(gs_provenance *provenance)
{
    const int version = gs_nccl_version();
    gs_provenance_add(provenance, "nccl_version", "%d.%d.%d", version / 10000, version / 100 % 100,
                      version % 100);
}

/* A split does not inherit its parent's settings, so every communicator gets them anew. */
static ncclConfig_t configuration(const state *s, int ctas)
{
    if (s->sharing == SHARES_BY_P2P)
        ctas = (int)gs_min(gs_ctas_taken(ctas), SHARED_GPU_CTAS);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    /* The GEMM leaves these multiprocessors free either way, so NCCL may as well use them all. */
    if (ctas != GS_NCCL_CHOOSES)
        config.minCTAs = config.maxCTAs = ctas;
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
    else /* nccl-tests sets this hint, which GPUs heed from architecture 100 on */
        config.nvlinkCentricSched = 1;
#endif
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
    ncclConfig_t config = configuration(s, s->ctas);
    gs_watch("waiting for the other ranks in ncclCommInitRankConfig");
    GS_TRY(NCCL(ncclCommInitRankConfig, &s->all, world->size, id, world->rank, &config));
    gs_unwatch();
    return count_channels(world, &s->channels);
}

gs_status gs_nccl_communicator(gs_transport *transport, void **comm)
{
    state *s = transport->context;
    if (!s->all) /* a single rank joins only when it must */
        GS_TRY(join(transport, s));
    *comm = s->all;
    return GS_OK;
}

static split *find_split(state *s, gs_group group, int ctas)
{
    for (int i = 0; i < KEPT; i++)
        if (s->splits[i].comm && s->splits[i].ctas == ctas &&
            gs_groups_parallel(s->splits[i].group, group))
            return &s->splits[i];
    return NULL;
}

static gs_status connect_group(gs_transport *transport, gs_group group, int ctas)
{
    state *s = transport->context;
    split *place = find_split(s, group, ctas);
    if (!place) {
        place = &s->splits[0];
        for (int i = 1; i < KEPT; i++)
            if (s->splits[i].last_use < place->last_use)
                place = &s->splits[i];
        gs_watch("waiting for the other ranks in ncclCommSplit");
        if (place->comm)
            GS_TRY(NCCL(ncclCommDestroy, place->comm));
        *place = (split){.group = group, .ctas = ctas};
        ncclConfig_t config = configuration(s, ctas);
        GS_TRY(NCCL(ncclCommSplit, s->all, group.first, group.self, &place->comm, &config));
        GS_TRY(count_channels(transport->world, &place->channels));
        gs_unwatch();
    }
    place->last_use = ++s->uses;
    transport->channels = (int)gs_max(transport->channels, place->channels);
    return GS_OK;
}

static gs_status connect_grid(gs_transport *transport, gs_grid grid, const gs_carriers *carriers)
{
    state *s = transport->context;
    const gs_world *world = transport->world;
    bool replays = world->size < gs_grid_ranks(grid); /* the rank then sends to itself */
    if (replays && !s->all)
        GS_TRY(join(transport, s));
    transport->channels = 0;
    for (int axis = 0; axis < GS_AXES; axis++) {
        gs_group group = replays ? gs_group_of(0, 1, 0) : gs_grid_group(grid, axis, world->rank);
        int ctas = carriers ? carriers->ctas[axis] : s->ctas;
        if (grid.side[axis] == 1 || ctas == 0)
            continue;
        if (group.size < world->size || grid.round_robin || ctas != s->ctas)
            GS_TRY(connect_group(transport, group, ctas));
        else
            transport->channels = (int)gs_max(transport->channels, s->channels);
    }
    return GS_OK;
}

static gs_status split_by_node(gs_transport *transport, int color, int ctas, ncclComm_t *comm)
{
    const state *s = transport->context;
    ncclConfig_t config = configuration(s, ctas);
    return NCCL(ncclCommSplit, s->all, color, transport->world->rank, comm, &config);
}

static gs_status open_copy_engines(gs_transport *transport)
{
    state *s = transport->context;
    gs_world *world = transport->world;
    if (s->copier.comm)
        return GS_OK;
    gs_status status = gs_nccl_has_copy_engines();
    if (status == GS_OK && s->sharing == POSES_AS_HOSTS)
        status = GS_FAIL(GS_ERR_INPUT, "ranks that share a GPU talk over sockets here, since P2P "
                                       "between them takes NCCL 2.30.3 and a single node");
    GS_TRY(gs_world_agree(world, status));
    if (!s->all)
        GS_TRY(join(transport, s));
    gs_watch("waiting for the other ranks in ncclCommSplit");
    GS_TRY(split_by_node(transport, world->node_of[world->rank], 1, &s->copier.comm));
    gs_unwatch();
    status = gs_copier_try(&s->copier, transport);
    if (status == GS_ERR_INPUT) {
        ncclCommDestroy(s->copier.comm);
        s->copier.comm = NULL;
    }
    return status;
}

static gs_status reserve(gs_transport *transport, int64_t bytes)
{
    return gs_copier_reserve(&((state *)transport->context)->copier, transport, bytes);
}

static gs_status load(gs_transport *transport, const gs_plan *plan, void *const *buffers)
{
    return gs_copier_load(&((state *)transport->context)->copier, transport, plan, buffers);
}

static gs_status copy(gs_transport *transport, const gs_plan *plan, const gs_step *step,
                      void *const *buffers)
{
    return gs_copier_copy(&((state *)transport->context)->copier, transport, plan, step, buffers);
}

/* NCCL gives every peer of a communicator as few channels for sends as its farthest peer gets, so
 * on the world's a pair within a node would slow down as nodes are added. */
static gs_status separate_nodes(gs_transport *transport, bool on)
{
    state *s = transport->context;
    const gs_world *world = transport->world;
    if (world->nodes == 1 || world->nodes == world->size)
        return GS_OK;
    gs_watch("waiting for the other ranks to separate NCCL's nodes");
    if (s->node)
        GS_TRY(NCCL(ncclCommDestroy, s->node));
    s->node = NULL;
    if (on) {
        int node = world->node_of[world->rank];
        s->node_member =
            s->node_member ? s->node_member : malloc((size_t)world->size * sizeof(int));
        if (!s->node_member)
            return GS_NO_MEMORY();
        for (int rank = 0, members = 0; rank < world->size; rank++)
            s->node_member[rank] = world->node_of[rank] == node ? members++ : -1;
        GS_TRY(split_by_node(transport, world->node_size > 1 ? node : NCCL_SPLIT_NOCOLOR, s->ctas,
                             &s->node));
    }
    gs_unwatch();
    return GS_OK;
}

/* Older versions of nccl.h lack these, or hide them from C. The numbers are part of NCCL's binary
 * interface. */
enum { BFLOAT16 = 9, FLOAT8_E4M3 = 10, FLOAT8_E5M2 = 11 };

static const int nccl_types[GS_DATATYPES] = {
    [GS_DATA_F32] = ncclFloat32, [GS_DATA_F64] = ncclFloat64,  [GS_DATA_F16] = ncclFloat16,
    [GS_DATA_BF16] = BFLOAT16,   [GS_DATA_E4M3] = FLOAT8_E4M3, [GS_DATA_E5M2] = FLOAT8_E5M2,
    [GS_DATA_I8] = ncclInt8,     [GS_DATA_U8] = ncclUint8,     [GS_DATA_I32] = ncclInt32,
    [GS_DATA_U32] = ncclUint32,  [GS_DATA_I64] = ncclInt64,    [GS_DATA_U64] = ncclUint64};

bool gs_nccl_reduces(const gs_device *device, gs_datatype type)
{
    const int version = gs_nccl_version();
    long architecture =
        strtol(device->architecture + strcspn(device->architecture, "123456789"), NULL, 10);
    return nccl_types[type] < FLOAT8_E4M3 ||
           (version >= NCCL_VERSION(2, 24, 0) && architecture >= 90);
}

static gs_status reduce(const gs_call *c, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream)
{
    size_t count = (size_t)c->count;
    ncclDataType_t type = (ncclDataType_t)nccl_types[c->type];
    if (c->kind == GS_OP_REDUCE)
        return NCCL(ncclReduce, c->send, c->receive, count, type, op, c->peer, comm, stream);
    if (c->kind == GS_OP_REDUCE_SCATTER)
        return NCCL(ncclReduceScatter, c->send, c->receive, count, type, op, comm, stream);
    return NCCL(ncclAllReduce, c->send, c->receive, count, type, op, comm, stream);
}

static gs_status issue_reduction(const gs_call *c, ncclComm_t comm, cudaStream_t stream)
{
    static const ncclRedOp_t ops[GS_REDUCTIONS] = {[GS_SUM] = ncclSum,
                                                   [GS_PROD] = ncclProd,
                                                   [GS_MAX] = ncclMax,
                                                   [GS_MIN] = ncclMin,
                                                   [GS_AVG] = ncclAvg};
    if (c->reduction != GS_MULSUM)
        return reduce(c, ops[c->reduction], comm, stream);
    uint64_t factor = 0; /* room for any type */
    ncclRedOp_t op = ncclSum;
    gs_datatype_store(c->type, &factor, 0, GS_MULSUM_FACTOR);
    GS_TRY(NCCL(ncclRedOpCreatePreMulSum, &op, &factor, (ncclDataType_t)nccl_types[c->type],
                ncclScalarHostImmediate, comm));
    GS_TRY(reduce(c, op, comm, stream));
    return NCCL(ncclRedOpDestroy, op, comm); /* the queued call has a copy */
}

/* All-to-all, gather and scatter. NCCL's own calls for them are newer than some that we build with,
 * and make the same sends and receives. */
static gs_status issue_exchange(const gs_call *c, ncclComm_t comm, cudaStream_t stream)
{
    const gs_call_shape *shape = &gs_call_shapes[c->kind];
    size_t bytes = (size_t)gs_call_piece_bytes(c);
    bool root = c->group.self == c->peer;
    for (int peer = 0; peer < c->group.size; peer++) {
        const char *send = c->send + (shape->sends_pieces ? (size_t)peer * bytes : 0);
        char *receive = c->receive + (shape->receives_pieces ? (size_t)peer * bytes : 0);
        if (peer == c->group.self && send == receive)
            continue;
        if ((!shape->from_root || root) && (!shape->to_root || peer == c->peer))
            GS_TRY(NCCL(ncclSend, send, bytes, ncclUint8, peer, comm, stream));
        if ((!shape->to_root || root) && (!shape->from_root || peer == c->peer))
            GS_TRY(NCCL(ncclRecv, receive, bytes, ncclUint8, peer, comm, stream));
    }
    return GS_OK;
}

/* Data that is not reduced goes as bytes, as it does inside NCCL. */
static gs_status issue(gs_transport *transport, const gs_call *c, int ctas, cudaStream_t stream)
{
    state *s = transport->context;
    ctas = ctas == 0 ? s->ctas : ctas;
    const split *part = find_split(s, c->group, ctas);
    if (!part && (c->group.size != transport->world->size || ctas != s->ctas))
        return GS_FAIL(GS_ERR_RUN, "a group of %d ranks has not been connected", c->group.size);
    ncclComm_t comm = part ? part->comm : s->all;
    size_t bytes = (size_t)gs_call_piece_bytes(c);
    if (gs_call_shapes[c->kind].reduces)
        return issue_reduction(c, comm, stream);
    if (c->kind == GS_OP_BROADCAST)
        return NCCL(ncclBroadcast, c->send, c->receive, bytes, ncclUint8, c->peer, comm, stream);
    if (c->kind == GS_OP_ALL_GATHER)
        return NCCL(ncclAllGather, c->send, c->receive, bytes, ncclUint8, comm, stream);
    if (c->kind != GS_OP_SEND && c->kind != GS_OP_RECEIVE)
        return issue_exchange(c, comm, stream);

    int peer = s->node ? s->node_member[gs_group_rank(c->group, c->peer)] : -1;
    comm = peer >= 0 ? s->node : comm;
    peer = peer >= 0 ? peer : c->peer;
    if (c->kind == GS_OP_SEND)
        return NCCL(ncclSend, c->send, bytes, ncclUint8, peer, comm, stream);
    return NCCL(ncclRecv, c->receive, bytes, ncclUint8, peer, comm, stream);
}

static gs_status aggregate(gs_transport *transport, bool on)
{
    (void)transport;
    return on ? NCCL(ncclGroupStart, ) : NCCL(ncclGroupEnd, );
}

static gs_status make_calls(gs_transport *transport, const gs_call *calls, int count)
{
    GS_TRY(aggregate(transport, true));
    for (int i = 0; i < count; i++)
        GS_TRY(issue(transport, &calls[i], 0, transport->device->stream[GS_LANE_COMM]));
    return aggregate(transport, false);
}

/* Two kernels that wait for peers deadlock unless all CTAs of both fit on the GPU together. */
static bool fit_side_by_side(const gs_transport *transport, const gs_op *ops, int count)
{
    const int64_t ctas = gs_max(gs_ops_ctas(ops, count), 2 * (int64_t)transport->channels);
    return 2 * ctas <= transport->device->multiprocessors;
}

/*
 * Rows and columns often take different links, and over sockets each has a thread of its own.
 *
 * Each communicator gets a group call of its own. Within one call, NCCL 2.26 and later launch them
 * in the order of a random hash. Some rows would then wait for a column that waits for another row,
 * in a chain that grows with the grid and differs from launch to launch.
 */
static gs_status start(gs_transport *transport, const gs_op *ops, int count, void *const *buffers)
{
    gs_device *device = transport->device;
    const bool forks =
        gs_ops_together(ops, count) < count && fit_side_by_side(transport, ops, count);
    if (forks)
        GS_TRY(device->ops->fork_comm(device));
    for (int i = 0; i < count;) {
        cudaStream_t stream = forks && i > 0 ? device->side_stream : device->stream[GS_LANE_COMM];
        GS_TRY(NCCL(ncclGroupStart, ));
        for (int end = i + gs_ops_together(&ops[i], count - i); i < end; i++) {
            const gs_call call = gs_call_of(&ops[i], buffers);
            GS_TRY(issue(transport, &call, ops[i].ctas, stream));
        }
        GS_TRY(NCCL(ncclGroupEnd, ));
    }
    return forks ? device->ops->join_comm(device) : GS_OK;
}

static gs_status check_health(ncclComm_t comm)
{
    ncclResult_t health = ncclSuccess;
    if (comm)
        GS_TRY(NCCL(ncclCommGetAsyncError, comm, &health));
    return gs_nccl_checked(health, "a transfer over NCCL");
}

static gs_status poll_errors(gs_transport *transport, gs_transfer_state *result)
{
    state *s = transport->context;
    *result = GS_TRANSFER_DONE;
    for (int i = 0; i < KEPT; i++)
        GS_TRY(check_health(s->splits[i].comm));
    GS_TRY(check_health(s->node));
    GS_TRY(check_health(s->copier.comm));
    return check_health(s->all);
}

static void close_transport(gs_transport *transport)
{
    state *s = transport->context;
    gs_watch("closing NCCL");
    gs_copier_close(&s->copier, transport->device);
    if (s->copier.comm)
        ncclCommDestroy(s->copier.comm);
    for (int i = 0; i < KEPT; i++)
        if (s->splits[i].comm)
            ncclCommDestroy(s->splits[i].comm);
    if (s->node)
        ncclCommDestroy(s->node);
    if (s->all)
        ncclCommDestroy(s->all);
    gs_unwatch();
    free(s->node_member);
    free(s);
}

static const gs_transport_ops nccl_ops = {
    .stream_ordered = true,
    .connect = connect_grid,
    .start = start,
    .call = make_calls,
    .poll = poll_errors,
    .close = close_transport,
    .aggregate = aggregate,
    .separate_nodes = separate_nodes,
    .open_copy_engines = open_copy_engines,
    .reserve = reserve,
    .load = load,
    .copy = copy,
};

/* An NCCL that allows several ranks on a GPU gives them the paths of a real node. An older one
 * refuses two ranks on one GPU of one host, so each poses as a host of its own. They then talk over
 * the network, which on a single node means the loopback interface. */
static void share_gpus(state *s, const gs_world *world, bool sockets_wanted)
{
    const bool by_p2p =
        gs_nccl_version() >= NCCL_VERSION(2, 30, 3) && world->nodes == 1 && !sockets_wanted;
    s->sharing = by_p2p ? SHARES_BY_P2P : POSES_AS_HOSTS;
    if (by_p2p) {
        setenv("NCCL_MULTI_RANK_GPU_ENABLE", "1", true);
        setenv("NCCL_NVLS_ENABLE", "0", true);
        return;
    }
    GS_AUTO_FREE char *name = gs_text_format("%s-rank-%d", world->host, world->rank);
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
        share_gpus(s, transport->world, settings->sockets_wanted);
    return transport->world->size > 1 ? join(transport, s) : GS_OK;
}
