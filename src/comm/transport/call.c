#include "comm/transport/call.h"

const gs_call_shape gs_call_shapes[GS_OP_KINDS] = {
    [GS_OP_BROADCAST] = {.from_root = true},
    [GS_OP_ALL_GATHER] = {.receives_pieces = true},
    [GS_OP_REDUCE] = {.to_root = true, .reduces = true},
    [GS_OP_REDUCE_SCATTER] = {.sends_pieces = true, .reduces = true},
    [GS_OP_ALL_TO_ALL] = {.sends_pieces = true, .receives_pieces = true},
    [GS_OP_ALL_REDUCE] = {.reduces = true},
    [GS_OP_GATHER] = {.receives_pieces = true, .to_root = true},
    [GS_OP_SCATTER] = {.sends_pieces = true, .from_root = true},
};

int64_t gs_call_piece_bytes(const gs_call *call)
{
    return call->count * gs_datatypes[call->type].size;
}

void gs_call_place(gs_call *call, char *send, char *receive)
{
    const gs_call_shape *shape = &gs_call_shapes[call->kind];
    int64_t own = send == receive ? call->group.self * gs_call_piece_bytes(call) : 0;
    call->send = send + (shape->receives_pieces ? own : 0);
    call->receive = receive + (shape->sends_pieces ? own : 0);
}

gs_call gs_call_of(const gs_op *op, void *const *buffers)
{
    const gs_type_info *type = &gs_types[op->type];
    gs_call call = {op->kind, op->group, op->peer, GS_DATA_U8, .count = op->count * type->size};
    static const gs_datatype reals[GS_TYPE_COUNT] = {
        [GS_F64] = GS_DATA_F64,  [GS_F32] = GS_DATA_F32,   [GS_TF32] = GS_DATA_F32,
        [GS_F16] = GS_DATA_F16,  [GS_BF16] = GS_DATA_BF16, [GS_FP8] = GS_DATA_E4M3,
        [GS_CF32] = GS_DATA_F32, [GS_CF64] = GS_DATA_F64};
    if (gs_call_shapes[op->kind].reduces) {
        call.type = reals[op->type];
        call.count = op->count * type->parts;
    }
    char *data = (char *)buffers[op->buffer] + op->offset * type->size;
    gs_call_place(&call, data, data);
    return call;
}
