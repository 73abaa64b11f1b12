#include "plan/model/cost_transfer.h"

#include <math.h>

#include "base/sizes.h"
#include "plan/model/link_curves.h"

/* A broadcast is passed on in parts of about this size. */
static const double RING_PART = 4 << 20, DIRECT_PART = 1 << 18;
enum { DIRECT_AT_ONCE = 16 };

/*
 * Ranks that share a GPU wait for each other's time slices in every call of NCCL, once for each
 * other member. A broadcast between two ranks is streamed, and waits half as long. The other
 * operations send and receive in step, which slows their bytes, and most of all point to point.
 */
static const double TURN_S = 0.6e-3, IN_STEP = 2, POINT_TO_POINT = 6;
/* There each communicator has a thread for its sockets, and two move this much more than one. */
static const double TWO_THREADS = 1.4;

/*
 * Copy engines start later than kernels, since each end signals the other first, and disturb
 * multiplies less. On a shared GPU they outrun the sockets that the typical rate there stands for,
 * but each transfer makes the GPU switch to every rank, twice.
 */
static const double SWITCHES_S = 0.25e-3;
static const double COPY_START_S = 20e-6, COPY_INTERFERENCE = 0.3, COPY_OVER_SOCKETS = 40;
/* A kernel serves all its peers at once, but each peer's copy is queued and signalled apart. */
static const double COPY_PEER_S = 3e-6;

/* What the operations of one group ask for. */
typedef struct {
    double size, here, nodes; /* members; those on a node; the nodes that they are on */
    double crowd;             /* such groups that use a node's network at once */
    double within, between, hops_within, hops_between, moved;
} share;

static double op_bytes(const gs_op *op)
{
    return (double)op->count * gs_types[op->type].size;
}

/* Where the ranks do not divide into whole nodes, a node holds several of the grid's blocks. */
static share spread_of(gs_group group, gs_nodes nodes)
{
    share s = {.size = group.size, .here = group.size, .nodes = 1};
    if (group.run == 0)
        return s;
    double here = group.run * (nodes.round_robin ? 1 : fmax(1, (double)nodes.ranks / group.jump));
    s.here = fmin(here, s.size - group.run);
    s.nodes = ceil(s.size / s.here);
    s.crowd = here < s.size ? nodes.ranks / here : 1;
    return s;
}

static void pass_round(share *s, bool direct)
{
    double depth = direct ? ceil(log2(s->size)) : s->size - 1;
    s->hops_between = direct ? ceil(log2(s->nodes)) : s->nodes - 1;
    s->hops_within = depth - s->hops_between;
}

/* A broadcast enters each node once. Where every member is a root, none gets its own part. */
static void broadcast(share *s, double bytes, int roots, bool direct)
{
    double part = direct ? DIRECT_PART : RING_PART;
    s->moved = roots < s->size ? bytes : bytes * (s->size - 1) / s->size;
    s->within = s->moved + fmin(bytes, part * fmax(0, s->size - s->nodes - 1));
    s->between = s->moved + fmin(bytes, part * fmax(0, s->nodes - 2));
    pass_round(s, direct);
}

/* Each member has a piece for every other, or from it. */
static void exchange(share *s, double piece, bool direct)
{
    s->moved = s->within = s->between = piece * (s->size - 1);
    pass_round(s, false);
    if (!direct)
        return;
    s->within = piece * (s->here - 1);
    s->between = piece * s->here * (s->size - s->here);
    s->hops_between = ceil((s->size - s->here) / DIRECT_AT_ONCE);
    s->hops_within = s->nodes > 1 ? 0 : ceil((s->size - 1) / DIRECT_AT_ONCE);
}

/*
 * An all-reduce moves the bytes of a reduce-scatter and an all-gather. Where hops matter, NCCL
 * takes a tree of nodes for it, with a chain on each.
 */
static void all_reduce(share *s, double bytes, bool direct)
{
    exchange(s, 2 * bytes / s->size, direct);
    s->hops_within = 2 * (direct ? s->hops_within : s->here - 1);
    s->hops_between = 2 * (direct ? s->hops_between : ceil(log2(s->nodes)));
}

/*
 * Sends and receives. NCCL spreads a ring over the ports of all its members on a node, but a send
 * has only its own. Where some of a rank's stay on its node, only one member's leave it.
 */
static void send_and_receive(share *s, const gs_op *ops, int count, bool direct)
{
    double sent = 0, received = 0;
    int crossing = 0;
    for (int i = 0; i < count; i++) {
        *(ops[i].kind == GS_OP_SEND ? &sent : &received) += op_bytes(&ops[i]);
        crossing += !gs_op_stays_on_node(&ops[i]);
    }
    /* These stand for broadcasts, whose root sends to one member after the other. */
    if (sent == 0 && ops->group.run == 0)
        sent = received / count * (s->size - 1);
    if (crossing == 0)
        s->nodes = 1;
    s->moved = s->within = fmax(sent, received);
    s->between = direct && crossing < count ? s->moved : s->moved * s->here;
    *(s->nodes > 1 ? &s->hops_between : &s->hops_within) = 1;
}

/* What the groups of one transfer have in common. NCCL runs their kernels side by side. */
typedef struct {
    gs_lane lane;
    bool side_by_side, leaves_node;
    double per_cta; /* the most of any group */
} transfer;

/* Adds the waits, and returns the factor by which the bytes are slowed. */
static double take_turns(gs_comm_volume *volume, const transfer *t, const gs_op *ops, int count,
                         const gs_machine *machine)
{
    if (!machine->shared_gpu || machine->network.direct)
        return 1;
    bool streams = ops->kind == GS_OP_BROADCAST && ops->group.size == 2 && count == 1;
    volume->launch_s += TURN_S * machine->nodes.ranks * (streams ? 0.5 : ops->group.size - 1);
    const double in_step = gs_op_is_point_to_point(ops) ? POINT_TO_POINT : IN_STEP;
    return (streams ? 1 : in_step) / (t->side_by_side ? TWO_THREADS : 1);
}

/* Returns the most peers that the operations of one group send to, or receive from. */
static int count_peers(const gs_op *ops, int count)
{
    if (!gs_op_is_point_to_point(ops))
        return ops->group.size - 1;
    int peers[2] = {0}, last[2] = {-1, -1};
    for (const gs_op *op = ops; op < ops + count; op++) {
        const bool sends = op->kind == GS_OP_SEND;
        peers[sends] += op->peer != last[sends];
        last[sends] = op->peer;
    }
    return (int)gs_max(peers[0], peers[1]);
}

/*
 * NCCL halves the channels of a peer on another node until gs_ctas_for_sends fits its CTAs. With
 * its own number of them, the published runs have four on two nodes, and one beyond 64 ranks.
 */
static int channels_of_peer(const share *s, int ctas, const gs_machine *machine)
{
    if (ctas <= 0)
        return s->nodes == 2 ? 4 : s->size > 64 ? 1 : 2;
    int channels = gs_machine_peer_channels(machine);
    while (channels > 1 && gs_ctas_for_sends(channels, (int)s->size) > ctas)
        channels /= 2;
    return channels;
}

/*
 * NCCL gives each peer only a few of its channels, so sends to one peer do not fill a link. Those
 * to several add up, as far as the rate of an all-to-all.
 */
static gs_slowdown slowdown_of_sends(const share *s, int peers, int ctas, const gs_machine *machine)
{
    const bool between = s->nodes > 1;
    const double here = between ? 1 : s->size; /* each rank sends through its own port */
    gs_slowdown one = gs_curve_slowdown(
        machine, (gs_curve_query){GS_CURVE_SEND_RECEIVE, s->moved / peers, s->size, here, between,
                                  channels_of_peer(s, ctas, machine)});
    if (peers == 1)
        return one;
    gs_slowdown all = gs_curve_slowdown(
        machine, (gs_curve_query){GS_CURVE_ALL_TO_ALL, s->moved / peers * (peers + 1), peers + 1,
                                  between ? 1 : peers + 1, between, 0});
    one.factor = fmin(one.factor, fmax(one.factor / peers, all.factor));
    return one;
}

static gs_slowdown slowdown_of_collective(const share *s, gs_op_kind kind, double bytes,
                                          const gs_machine *machine)
{
    gs_curve_query query = {GS_CURVE_BROADCAST, bytes, s->size, s->here, s->nodes > 1, 0};
    if (kind == GS_OP_ALL_REDUCE) {
        query.operation = GS_CURVE_ALL_REDUCE;
    } else if (kind != GS_OP_BROADCAST && kind != GS_OP_REDUCE) {
        query.operation =
            kind == GS_OP_REDUCE_SCATTER ? GS_CURVE_REDUCE_SCATTER : GS_CURVE_ALL_GATHER;
        query.bytes *= s->size;
    }
    return gs_curve_slowdown(machine, query);
}

/* The curves are of NCCL's kernels on GPUs of their own, and between nodes of the network. */
static gs_slowdown slowdown_of(const share *s, gs_lane lane, const gs_op *ops, int count,
                               double bytes, const gs_machine *machine)
{
    const gs_machine_file *file = machine->file;
    gs_slowdown slowdown = {.factor = 1};
    if (!file || machine->shared_gpu || s->moved == 0 || (s->nodes > 1 && machine->in_domain))
        return slowdown;
    const bool sends = gs_op_is_point_to_point(ops);
    const int peers = count_peers(ops, count);
    if (lane == GS_LANE_COMM && !machine->network.direct)
        slowdown = sends ? slowdown_of_sends(s, peers, ops->ctas, machine)
                         : slowdown_of_collective(s, ops->kind, bytes, machine);
    /* Without a switch, only the links to these peers carry anything. */
    if (s->nodes == 1 && file->pair_peak > 0)
        slowdown =
            (gs_slowdown){fmax(slowdown.factor, file->intra.peak / (file->pair_peak * peers)),
                          file->intra.sustained};
    return slowdown;
}

/* `links` is the number of GPUs' links that carry the bytes together. */
static void add_slowed(gs_slowed *sum, double bytes, gs_slowdown slowdown, int links)
{
    sum->bytes += bytes * slowdown.factor;
    if (slowdown.rate > 0)
        sum->seconds += bytes * slowdown.factor / (slowdown.rate * links);
}

static void add_group(gs_comm_volume *volume, transfer *t, const gs_op *ops, int count,
                      const gs_machine *machine)
{
    const gs_lane lane = t->lane;
    gs_group group = ops[0].group;
    share s = spread_of(group, machine->nodes);
    double bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += op_bytes(&ops[i]);
    gs_op_kind kind = ops[0].kind;
    if (kind == GS_OP_BROADCAST || kind == GS_OP_REDUCE)
        broadcast(&s, bytes, count, machine->network.direct);
    else if (kind == GS_OP_ALL_REDUCE)
        all_reduce(&s, bytes, machine->network.direct);
    else if (gs_op_is_point_to_point(ops))
        send_and_receive(&s, ops, count, machine->network.direct);
    else
        exchange(&s, bytes, machine->network.direct);

    double slowed = machine->shared_gpu ? 1 / COPY_OVER_SOCKETS : 1;
    if (lane != GS_LANE_COPY)
        slowed = take_turns(volume, t, ops, count, machine);
    else
        volume->launch_s += COPY_PEER_S * count_peers(ops, count);
    if (ops->ctas != 0)
        t->per_cta = fmax(t->per_cta, s.moved / gs_ctas_taken(ops->ctas));
    const gs_slowdown slowdown = slowdown_of(&s, lane, ops, count, bytes, machine);
    if (s.nodes == 1 && t->side_by_side && t->leaves_node) {
        volume->within += slowed * s.within;
    } else if (s.nodes == 1) {
        volume->local += slowed * s.within;
        add_slowed(&volume->slowed_local, s.within, slowdown, 1);
    } else {
        volume->within += s.here > 1 ? slowed * s.within : 0;
        volume->between += slowed * s.between * s.crowd;
        add_slowed(&volume->slowed_between, s.between * s.crowd, slowdown, machine->nodes.ranks);
    }
    volume->hops_within += s.hops_within;
    volume->hops_between += s.hops_between;
    volume->moved += s.moved * (lane == GS_LANE_COPY ? COPY_INTERFERENCE : 1);
}

void gs_comm_volume_add_transfer(gs_comm_volume *volume, gs_lane lane, const gs_op *ops, int count,
                                 const gs_machine *machine)
{
    volume->launch_s += machine->launch_s;
    if (lane == GS_LANE_COPY)
        volume->launch_s += machine->shared_gpu ? SWITCHES_S * machine->nodes.ranks : COPY_START_S;
    transfer t = {lane, .side_by_side = lane == GS_LANE_COMM && !machine->network.direct &&
                                        gs_ops_together(ops, count) < count};
    for (int i = 0; t.side_by_side && i < count; i++)
        t.leaves_node |=
            gs_op_is_point_to_point(&ops[i]) ? !gs_op_stays_on_node(&ops[i]) : ops[i].group.run > 0;
    for (int first = 0, together = 0; first < count; first += together) {
        together = gs_ops_together(&ops[first], count - first);
        add_group(volume, &t, &ops[first], together, machine);
    }
    volume->per_cta += t.per_cta;
}

gs_comm_volume gs_comm_volume_of_plan(const gs_plan *plan, const gs_machine *machine)
{
    gs_comm_volume volume = {0};
    gs_lane lane = GS_LANE_COPY;
    for (const gs_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        lane = step->kind == GS_STEP_TRANSFER && step->lane == GS_LANE_COMM ? GS_LANE_COMM : lane;
    for (const gs_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        if (step->kind == GS_STEP_TRANSFER && step->lane == lane)
            gs_comm_volume_add_transfer(&volume, step->lane, &plan->ops[step->first_op],
                                        step->op_count, machine);
    return volume;
}

/*
 * A link that is faster than the measured one keeps its curve's shape. On a slower one, NCCL's own
 * costs stay as they were, and soon hide behind the time of the bytes.
 */
static double link_seconds(double bytes, gs_slowed slowed, double rate)
{
    if (slowed.seconds == 0)
        return bytes / rate;
    /* A switch that adds up an all-reduce makes it shorter than its bytes. */
    double saved_s = fmax(0, bytes / slowed.bytes - 1) * slowed.seconds;
    return fmax(bytes / rate - saved_s, fmin(slowed.seconds, slowed.bytes / rate));
}

double gs_comm_volume_seconds(const gs_comm_volume *volume, const gs_network *network)
{
    double local = link_seconds(volume->local, volume->slowed_local, network->within.rate),
           within = volume->within / network->within.rate;
    double between = link_seconds(volume->between, volume->slowed_between, network->between.rate);
    double links = network->direct ? fmax(local + within, between) : local + fmax(within, between);
    return fmax(links, network->cta_rate > 0 ? volume->per_cta / network->cta_rate : 0) +
           volume->hops_within * network->within.latency_s +
           volume->hops_between * network->between.latency_s + volume->launch_s;
}
