/* The MPI library's own collectives, in the form of a transport. Only `links` uses them, to time
 * them: they block, and mpi.c says why plans avoid them. */
#include <stdlib.h>

#include "comm/transport/transport.h"
#include "comm/watchdog.h"

#define BLOCK(function, ...)                                                                       \
    (gs_watch("waiting for the other ranks in " #function), GS_MPI(function, __VA_ARGS__))

bool gs_mpi_reduces(gs_datatype type, gs_reduction reduction)
{
    return !gs_datatype_is_narrow(type) && reduction != GS_AVG && reduction != GS_MULSUM;
}

/* The types that MPI lacks are only moved, as integers of their size. */
static MPI_Datatype type_of(const gs_call *call)
{
    const MPI_Datatype types[GS_DATATYPES] = {
        [GS_DATA_F32] = MPI_FLOAT,     [GS_DATA_F64] = MPI_DOUBLE,   [GS_DATA_F16] = MPI_UINT16_T,
        [GS_DATA_BF16] = MPI_UINT16_T, [GS_DATA_E4M3] = MPI_UINT8_T, [GS_DATA_E5M2] = MPI_UINT8_T,
        [GS_DATA_I8] = MPI_INT8_T,     [GS_DATA_U8] = MPI_UINT8_T,   [GS_DATA_I32] = MPI_INT32_T,
        [GS_DATA_U32] = MPI_UINT32_T,  [GS_DATA_I64] = MPI_INT64_T,  [GS_DATA_U64] = MPI_UINT64_T};
    return types[call->type];
}

static MPI_Op op_of(const gs_call *call)
{
    const MPI_Op ops[GS_REDUCTIONS] = {
        [GS_SUM] = MPI_SUM, [GS_PROD] = MPI_PROD, [GS_MAX] = MPI_MAX, [GS_MIN] = MPI_MIN};
    return ops[call->reduction];
}

static gs_status collective(gs_transport *transport, const gs_call *c, MPI_Comm comm)
{
    const gs_call_shape *shape = &gs_call_shapes[c->kind];
    int64_t piece = gs_call_piece_bytes(c), own = c->group.self * piece;
    bool root = c->group.self == c->peer;
    bool in_place = c->send + (shape->sends_pieces ? own : 0) ==
                    c->receive + (shape->receives_pieces ? own : 0);
    const void *send = in_place && (root || !shape->to_root) ? MPI_IN_PLACE : c->send;
    MPI_Datatype type = type_of(c);
    int count = (int)c->count;
    switch (c->kind) {
    case GS_OP_BROADCAST: /* MPI's has one buffer, so out of place the root copies its own */
        GS_TRY(BLOCK(MPI_Bcast, root ? c->send : c->receive, count, type, c->peer, comm));
        return root && !in_place ? transport->device->ops->copy(transport->device, GS_LANE_COMM,
                                                                c->receive, c->send, piece)
                                 : GS_OK;
    case GS_OP_ALL_GATHER:
        return BLOCK(MPI_Allgather, send, count, type, c->receive, count, type, comm);
    case GS_OP_REDUCE:
        return BLOCK(MPI_Reduce, send, root ? c->receive : NULL, count, type, op_of(c), c->peer,
                     comm);
    case GS_OP_REDUCE_SCATTER: /* in place, it leaves the result at the start of the buffer */
        return BLOCK(MPI_Reduce_scatter_block, send, in_place ? c->send : c->receive, count, type,
                     op_of(c), comm);
    case GS_OP_ALL_TO_ALL:
        return BLOCK(MPI_Alltoall, send, count, type, c->receive, count, type, comm);
    case GS_OP_GATHER:
        return BLOCK(MPI_Gather, send, count, type, c->receive, count, type, c->peer, comm);
    case GS_OP_SCATTER:
        return BLOCK(MPI_Scatter, c->send, count, type,
                     in_place && root ? MPI_IN_PLACE : c->receive, count, type, c->peer, comm);
    default:
        return BLOCK(MPI_Allreduce, send, c->receive, count, type, op_of(c), comm);
    }
}

/* A send is always followed by its receive. */
static gs_status make_calls(gs_transport *transport, const gs_call *calls, int count)
{
    MPI_Comm comm = *(MPI_Comm *)transport->context;
    for (const gs_call *c = calls; c < calls + count; c++) {
        if (c->kind == GS_OP_SEND)
            GS_TRY(BLOCK(MPI_Sendrecv, c->send, (int)c->count, type_of(c), c->peer, GS_TAG_TIMED,
                         c[1].receive, (int)c[1].count, type_of(c), c[1].peer, GS_TAG_TIMED, comm,
                         MPI_STATUS_IGNORE));
        else if (c->kind != GS_OP_RECEIVE)
            GS_TRY(collective(transport, c, comm));
    }
    return GS_OK;
}

static gs_status has_ended(gs_transport *transport, gs_transfer_state *state)
{
    (void)transport;
    *state = GS_TRANSFER_DONE;
    return GS_OK;
}

static void close_transport(gs_transport *transport)
{
    MPI_Comm *comm = transport->context;
    if (*comm != transport->world->all)
        MPI_Comm_free(comm);
    free(comm);
}

gs_status gs_mpi_collectives_open(gs_transport *transport, gs_world *world, gs_device *device,
                                  gs_group group)
{
    static const gs_transport_ops ops = {
        .call = make_calls, .poll = has_ended, .close = close_transport};
    MPI_Comm chosen = world->all;
    if (group.size < world->size)
        GS_TRY(BLOCK(MPI_Comm_split, world->all, group.first, group.self, &chosen));
    gs_unwatch();
    MPI_Comm *comm = malloc(sizeof(MPI_Comm));
    if (!comm)
        return GS_NO_MEMORY();
    *comm = chosen;
    *transport = (gs_transport){.ops = &ops, .world = world, .device = device, .context = comm};
    return GS_OK;
}
