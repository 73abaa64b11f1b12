/* test-transports DEVICE TRANSPORT MESSAGE_BYTES COUNT...: runs every kind of operation on a
 * transport, in each grid row and column at once, and checks each element. Prints how many it did.
 * Past 2^27 elements it runs a broadcast alone, to try a single operation of over 2 GiB.
 * Without arguments it prints whether MPI would be given GPU memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "comm/watchdog.h"
#include "run/setup/open.h"
#include "run/setup/session.h"

enum { SIDES = 2 }; /* a buffer for the grid row, and one for the column */

typedef struct {
    gs_session session;
    gs_transport *transport;
    gs_grid grid;
} rig;

/* Small whole numbers, so that sums are exact in any order. */
static double first_value(int rank, int64_t i)
{
    return (double)((i * 7 + (int64_t)rank * 131) % 1021);
}

static bool in_pieces(gs_op_kind kind)
{
    return kind == GS_OP_ALL_GATHER || kind == GS_OP_REDUCE_SCATTER;
}

static int64_t length_of(const gs_op *op)
{
    return op->count * (in_pieces(op->kind) ? op->group.size : 1 + (op->kind == GS_OP_SEND));
}

static double expected(const gs_op *op, int64_t i)
{
    gs_group group = op->group;
    int piece = (int)(i / op->count);
    if (op->kind == GS_OP_BROADCAST)
        return first_value(gs_group_rank(group, op->peer), i);
    if (op->kind == GS_OP_ALL_GATHER)
        return first_value(gs_group_rank(group, piece), i);
    if (op->kind == GS_OP_SEND && piece == 1)
        return first_value(gs_group_rank(group, (group.self + group.size - 1) % group.size),
                           i - op->count);
    bool summed = op->kind == GS_OP_REDUCE
                      ? op->peer == group.self
                      : op->kind == GS_OP_REDUCE_SCATTER && piece == group.self;
    double sum = 0;
    for (int member = 0; member < group.size; member++)
        if (summed || member == group.self)
            sum += first_value(gs_group_rank(group, member), i);
    return sum;
}

/* Fills the buffer from the host, or checks it there, a part at a time. */
static gs_status visit(rig *r, const gs_op *op, double *buffer, bool check)
{
    enum { PART = 1 << 18 };
    static double host[PART];
    gs_device *device = &r->session.device;
    for (int64_t start = 0; start < length_of(op); start += PART) {
        int64_t count = gs_min(PART, length_of(op) - start), bytes = count * (int64_t)sizeof *host;
        if (check)
            GS_TRY(device->ops->copy(device, GS_LANE_COMM, host, buffer + start, bytes));
        for (int64_t i = 0; i < count; i++) {
            if (!check)
                host[i] = first_value(r->session.world->rank, start + i);
            else if (host[i] != expected(op, start + i))
                return GS_FAIL(GS_ERR_RUN, "operation %d of %lld elements is wrong at %lld",
                               op->kind, (long long)op->count, (long long)(start + i));
        }
        if (!check)
            GS_TRY(device->ops->copy(device, GS_LANE_COMM, buffer + start, host, bytes));
    }
    return GS_OK;
}

static gs_status run_transfer(rig *r, const gs_op *ops, int count, void **buffers)
{
    for (int i = 0; i < count; i++)
        if (ops[i].kind != GS_OP_RECEIVE)
            GS_TRY(visit(r, &ops[i], buffers[ops[i].buffer], false));
    gs_watch("waiting for the transfer under test");
    GS_TRY(r->transport->ops->start(r->transport, ops, count, buffers));
    for (gs_transfer_state state = GS_TRANSFER_MOVING; state != GS_TRANSFER_DONE;)
        GS_TRY(r->transport->ops->poll(r->transport, &state));
    for (int i = 0; i < count; i++)
        if (ops[i].kind != GS_OP_RECEIVE)
            GS_TRY(visit(r, &ops[i], buffers[ops[i].buffer], true));
    return GS_OK;
}

/* A send stands for a shift: to the next member, and from the one before into the second half. */
static gs_status try_kind(rig *r, gs_op_kind kind, int64_t elements)
{
    gs_device *device = &r->session.device;
    gs_op ops[2 * SIDES];
    void *buffers[SIDES] = {NULL};
    int count = 0;
    for (int side = 0; side < SIDES; side++) {
        gs_group group = gs_grid_group(r->grid, side, r->session.world->rank);
        if (group.size == 1)
            continue;
        int next = (group.self + 1) % group.size, last = (group.self + group.size - 1) % group.size;
        int root = (int)(elements % group.size);
        ops[count] = (gs_op){
            kind, group, kind == GS_OP_SEND ? next : root, side, GS_F64, 0, .count = elements};
        GS_TRY(device->ops->allocate(device, length_of(&ops[count++]) * 8, false, &buffers[side]));
        if (kind == GS_OP_SEND)
            ops[count++] =
                (gs_op){GS_OP_RECEIVE, group, last, side, GS_F64, elements, .count = elements};
    }
    GS_TRY(run_transfer(r, ops, count, buffers));
    for (int side = 0; side < SIDES; side++)
        if (buffers[side])
            device->ops->release(device, false, buffers[side]);
    return GS_OK;
}

/* Every per-rank figure in a result file comes this way. */
static gs_status try_gather(const gs_world *world)
{
    int mine[] = {world->rank, 100 + world->rank, -world->rank}, (*all)[3];
    gs_status status = gs_world_gather(world, mine, sizeof mine, &all);
    if (status == GS_OK && (all != NULL) != (world->rank == 0))
        status = GS_FAIL(GS_ERR_RUN, "the gather ends on the wrong rank");
    for (int r = 0; status == GS_OK && all && r < world->size; r++)
        if (all[r][0] != r || all[r][1] != 100 + r || all[r][2] != -r)
            status = GS_FAIL(GS_ERR_RUN, "the gather holds rank %d in place %d", all[r][0], r);
    free(all);
    return status;
}

static gs_status try_all(rig *r, gs_world *world, int argc, char **argv)
{
    static const gs_interconnect unsteered;
    gs_session_settings settings = {.device = strcmp(argv[1], "cuda") == 0 ? GS_DEVICE_CUDA
                                                                           : GS_DEVICE_HOST,
                                    .share_gpu = true,
                                    .interconnect = &unsteered,
                                    .memory_limit = GS_NO_LIMIT,
                                    .message_bytes = strtoll(argv[3], NULL, 10)};
    GS_TRY(gs_session_open(&r->session, world, &settings));
    gs_transport_kind kind = strcmp(argv[2], "nccl") == 0 ? GS_TRANSPORT_NCCL : GS_TRANSPORT_MPI;
    GS_TRY(gs_session_transport(&r->session, kind, 0, &r->transport));
    int rows = world->size % 2 == 0 ? 2 : 1, done = 0;
    r->grid = (gs_grid){.side = {rows, world->size / rows, 1}};
    GS_TRY(r->transport->ops->connect(r->transport, r->grid, NULL));
    for (int i = 4; i < argc; i++) {
        int64_t elements = strtoll(argv[i], NULL, 10);
        gs_op_kind last = elements > 1 << 27 ? GS_OP_BROADCAST : GS_OP_SEND;
        for (gs_op_kind op = GS_OP_BROADCAST; op <= last; op++, done++)
            GS_TRY(try_kind(r, op, elements));
    }
    GS_TRY(try_gather(world));
    GS_TRY(gs_world_barrier(world));
    if (world->prints)
        printf("%d\n", done);
    gs_session_close(&r->session);
    return GS_OK;
}

int main(int argc, char **argv)
{
    if (argc > 1 && argc < 5)
        return GS_ERR_INPUT;
    gs_world world;
    rig r;
    gs_status status = gs_world_watch(&world, 60);
    if (status == GS_OK)
        status = gs_world_join(&world, 60);
    if (status == GS_OK && argc == 1)
        puts(gs_mpi_takes_gpu_memory() ? "direct" : "staged");
    else if (status == GS_OK)
        status = try_all(&r, &world, argc, argv);
    gs_world_close(&world, status);
    return (int)status;
}
