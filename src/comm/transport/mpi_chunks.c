#include "comm/transport/mpi_chunks.h"

#include "base/sizes.h"

gs_hops gs_hops_of(const gs_call *calls, int count, int64_t message_bytes)
{
    gs_hops hops = {calls, count, message_bytes, .shift = 1};
    for (int i = 0; i < count; i++)
        hops.longest = gs_max(hops.longest, gs_call_piece_bytes(&calls[i]));
    return hops;
}

/* Many messages flow down a chain, which uses each link once. A few go down a binary tree, which
 * has fewer hops. */
static void broadcast(const gs_call *call, int64_t messages, gs_hop *hop)
{
    int size = call->group.size, fan = messages >= size ? 1 : GS_FAN_OUT;
    int place = (call->group.self - call->peer + size) % size;
    if (place > 0)
        hop->from = gs_group_rank(call->group, ((place - 1) / fan + call->peer) % size);
    for (int i = 0; i < fan && place * fan + 1 + i < size; i++)
        hop->to[i] = gs_group_rank(call->group, (place * fan + 1 + i + call->peer) % size);
    hop->forwards = place > 0;
    if (hop->forwards)
        hop->leaves_from = hop->arrives_at;
}

/* The other collectives exchange directly: at each shift a member sends that far ahead, and
 * receives from that far behind. */
static void exchange(const gs_call *call, int shift, gs_hop *hop)
{
    const gs_call_shape *shape = &gs_call_shapes[call->kind];
    int size = call->group.size, self = call->group.self;
    int ahead = (self + shift) % size, behind = (self - shift + size) % size;
    if ((!shape->to_root || self == call->peer) && (!shape->from_root || behind == call->peer))
        hop->from = gs_group_rank(call->group, behind);
    if ((!shape->to_root || ahead == call->peer) && (!shape->from_root || self == call->peer))
        hop->to[0] = gs_group_rank(call->group, ahead);
    hop->adds = shape->reduces && hop->from != GS_NOBODY;
    hop->adds_first = shift == 1;
    hop->adds_last = shift == size - 1;
    if (shape->receives_pieces)
        hop->arrives_at += behind * gs_call_piece_bytes(call);
    if (shape->sends_pieces)
        hop->leaves_from += ahead * gs_call_piece_bytes(call);
}

static void keep_own(const gs_call *call, gs_hop *hop)
{
    const gs_call_shape *shape = &gs_call_shapes[call->kind];
    if ((shape->from_root || shape->to_root) && call->group.self != call->peer)
        return;
    int64_t own = call->group.self * gs_call_piece_bytes(call);
    hop->own_from = hop->leaves_from + (shape->sends_pieces ? own : 0);
    hop->own_to = hop->arrives_at + (shape->receives_pieces ? own : 0);
}

/* Fills in the hop at the present place, and returns how many shifts its operation has. */
static int describe(const gs_hops *hops, gs_hop *hop)
{
    const gs_call *call = &hops->calls[hops->call];
    *hop = (gs_hop){.call = call,
                    .bytes = gs_min(hops->message_bytes, gs_call_piece_bytes(call) - hops->offset),
                    .from = GS_NOBODY,
                    .to = {GS_NOBODY, GS_NOBODY}};
    if (hop->bytes <= 0)
        return 1;
    hop->arrives_at = call->receive + hops->offset;
    hop->leaves_from = call->send + hops->offset;
    if (hops->shift == 1 && call->kind != GS_OP_SEND && call->kind != GS_OP_RECEIVE)
        keep_own(call, hop);
    if (call->kind == GS_OP_SEND) {
        hop->to[0] = gs_group_rank(call->group, call->peer);
    } else if (call->kind == GS_OP_RECEIVE) {
        hop->from = gs_group_rank(call->group, call->peer);
    } else if (call->kind == GS_OP_BROADCAST) {
        broadcast(call, gs_ceil_div(gs_call_piece_bytes(call), hops->message_bytes), hop);
    } else if (call->group.size > 1) {
        exchange(call, hops->shift, hop);
        return call->group.size - 1;
    }
    return 1;
}

bool gs_hops_next(gs_hops *hops, gs_hop *hop)
{
    while (hops->offset < hops->longest) {
        int shifts = describe(hops, hop);
        hops->shift = hops->shift % shifts + 1;
        if (hops->shift == 1)
            hops->call = (hops->call + 1) % hops->count;
        if (hops->shift == 1 && hops->call == 0)
            hops->offset += hops->message_bytes;
        if (hop->from != GS_NOBODY || hop->to[0] != GS_NOBODY)
            return true;
    }
    return false;
}
