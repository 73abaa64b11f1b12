#include "comm/hops.h"

#include "base/sizes.h"

static int64_t piece_bytes(const gs_op *op)
{
    return op->count * gs_types[op->type].size;
}

gs_hops gs_hops_of(const gs_op *ops, int count, void *const *buffers, int64_t message_bytes)
{
    gs_hops hops = {ops, count, buffers, message_bytes, .shift = 1};
    for (int i = 0; i < count; i++)
        hops.longest = gs_max(hops.longest, piece_bytes(&ops[i]));
    return hops;
}

/* Many messages flow down a chain, which uses each link once. A few go down a binary tree, which
 * has fewer hops. */
static void broadcast(const gs_op *op, int64_t messages, gs_hop *hop)
{
    int size = op->group.size, fan = messages >= size ? 1 : GS_FAN_OUT;
    int place = (op->group.self - op->peer + size) % size;
    if (place > 0)
        hop->from = gs_group_rank(op->group, ((place - 1) / fan + op->peer) % size);
    for (int i = 0; i < fan && place * fan + 1 + i < size; i++)
        hop->to[i] = gs_group_rank(op->group, (place * fan + 1 + i + op->peer) % size);
    hop->forwards = place > 0;
}

/* The other collectives exchange directly: at each shift a member sends that far ahead, and
 * receives from that far behind. */
static void exchange(const gs_op *op, int shift, gs_hop *hop)
{
    int size = op->group.size, self = op->group.self;
    int ahead = (self + shift) % size, behind = (self - shift + size) % size;
    if (op->kind != GS_OP_REDUCE || self == op->peer)
        hop->from = gs_group_rank(op->group, behind);
    if (op->kind != GS_OP_REDUCE || ahead == op->peer)
        hop->to[0] = gs_group_rank(op->group, ahead);
    hop->adds =
        (op->kind == GS_OP_REDUCE || op->kind == GS_OP_REDUCE_SCATTER) && hop->from != GS_NOBODY;
    hop->adds_first = shift == 1;
    hop->adds_last = shift == size - 1;
    if (op->kind == GS_OP_ALL_TO_ALL) {
        hop->arrives_at += (size + behind) * piece_bytes(op);
        hop->leaves_from += ahead * piece_bytes(op);
    } else if (op->kind != GS_OP_REDUCE) {
        hop->arrives_at += (hop->adds ? self : behind) * piece_bytes(op);
        hop->leaves_from += (hop->adds ? ahead : self) * piece_bytes(op);
    }
}

/* Fills in the hop at the present place, and returns how many shifts its operation has. */
static int describe(const gs_hops *hops, gs_hop *hop)
{
    const gs_op *op = &hops->ops[hops->op];
    *hop = (gs_hop){.type = op->type,
                    .bytes = gs_min(hops->message_bytes, piece_bytes(op) - hops->offset),
                    .from = GS_NOBODY,
                    .to = {GS_NOBODY, GS_NOBODY}};
    if (hop->bytes <= 0)
        return 1;
    hop->arrives_at = hop->leaves_from =
        (char *)hops->buffers[op->buffer] + op->offset * gs_types[op->type].size + hops->offset;
    if (op->kind == GS_OP_SEND) {
        hop->to[0] = gs_group_rank(op->group, op->peer);
    } else if (op->kind == GS_OP_RECEIVE) {
        hop->from = gs_group_rank(op->group, op->peer);
    } else if (op->kind == GS_OP_BROADCAST) {
        broadcast(op, gs_ceil_div(piece_bytes(op), hops->message_bytes), hop);
    } else if (op->group.size > 1) {
        exchange(op, hops->shift, hop);
        return op->group.size - 1;
    }
    return 1;
}

bool gs_hops_next(gs_hops *hops, gs_hop *hop)
{
    while (hops->offset < hops->longest) {
        int shifts = describe(hops, hop);
        hops->shift = hops->shift % shifts + 1;
        if (hops->shift == 1)
            hops->op = (hops->op + 1) % hops->count;
        if (hops->shift == 1 && hops->op == 0)
            hops->offset += hops->message_bytes;
        if (hop->from != GS_NOBODY || hop->to[0] != GS_NOBODY)
            return true;
    }
    return false;
}
