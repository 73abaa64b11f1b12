#include "plan/model/link_curves.h"

#include <math.h>

#include "plan/machines/known.h"

/*
 * The curves of sends on many nodes have two channels a peer, and 25 GB/s on dgx-h100. In their
 * source, four channels give 39.6 to 43.1 GB/s and one gives 15.2: this factor for each doubling.
 */
static const double DOUBLED_CHANNELS = 1.6;

/*
 * Within a node, the nearest curve is by ranks. Between nodes, it is by the ranks on each. Of two
 * that are as near, the larger job's counts.
 */
static const gs_curve *nearest_curve(const gs_machine_file *file, const gs_curve_query *query)
{
    const gs_curve *nearest = NULL;
    double least = INFINITY;
    for (const gs_curve *c = file->curves; c < file->curves + file->curve_count; c++) {
        if (c->operation != query->operation || (c->nodes > 1) != query->between ||
            (c->nodes > 1 && c->ranks <= file->gpus_per_domain))
            continue;
        double ratio = c->ranks / (c->nodes * query->here), distance = fmax(ratio, 1 / ratio);
        if (!nearest || distance < least || (distance == least && c->ranks > nearest->ranks)) {
            least = distance;
            nearest = c;
        }
    }
    return nearest;
}

static bool in_pieces(const gs_curve *curve)
{
    return curve->operation != GS_CURVE_SEND_RECEIVE && curve->operation != GS_CURVE_BROADCAST;
}

/* Returns the bytes on the busiest link for each byte of the message, as nccl-tests has them. */
static double bus_factor(const gs_curve *curve)
{
    if (!in_pieces(curve))
        return 1;
    return (curve->operation == GS_CURVE_ALL_REDUCE ? 2.0 : 1.0) * (curve->ranks - 1) /
           curve->ranks;
}

/* Returns the latencies in a curve's times. The model counts those apart, hop by hop. */
static double hop_seconds(const gs_curve *curve, const gs_machine_file *file)
{
    if (!gs_curve_is_ring(curve->operation))
        return curve->nodes > 1 ? file->port_latency_s : file->intra_latency_s;
    if (curve->operation == GS_CURVE_ALL_REDUCE)
        return 2 * (((double)curve->ranks / curve->nodes - 1) * file->intra_latency_s +
                    ceil(log2(curve->nodes)) * file->port_latency_s);
    return (curve->ranks - curve->nodes) * file->intra_latency_s +
           (curve->nodes - 1) * file->port_latency_s;
}

/*
 * Returns the seconds of each byte on the bus, without `fixed_s`. Time is linear in the size
 * between two points, and past either end the last rate holds.
 */
static double seconds_per_byte(const gs_curve *curve, double bytes, double fixed_s)
{
    const gs_curve_point *first = curve->points, *last = first + curve->count - 1, *above = first;
    bytes = fmin(fmax(bytes, first->bytes), last->bytes);
    while (above->bytes < bytes)
        above++;
    double seconds = above->bytes / above->bus_bandwidth;
    if (above > first) {
        const gs_curve_point *below = above - 1;
        double part = (above->bytes - bytes) / (above->bytes - below->bytes);
        seconds += part * (below->bytes / below->bus_bandwidth - seconds);
    }
    return fmax((seconds - fixed_s / bus_factor(curve)) / bytes, 1 / last->bus_bandwidth);
}

static gs_slowdown slowdown_of(const gs_curve *curve, const gs_machine_file *file,
                               const gs_curve_query *query, double launch_s)
{
    /* In a group of another size, what stays comparable is each member's piece. */
    double bytes = in_pieces(curve) ? query->bytes * curve->ranks / query->ranks : query->bytes;
    double per_byte = seconds_per_byte(curve, bytes, launch_s + hop_seconds(curve, file));
    if (!query->between)
        return (gs_slowdown){per_byte * file->intra.sustained, file->intra.sustained};
    if (query->channels > 0 && curve->nodes > 2)
        per_byte /= pow(DOUBLED_CHANNELS, log2(query->channels) - 1);
    /* A ring uses the ports of all its ranks. What a tree gains on two nodes does not last. */
    double ports = gs_curve_is_ring(curve->operation) ? (double)curve->ranks / curve->nodes : 1;
    return (gs_slowdown){fmax(1, per_byte * file->port.sustained * ports), file->port.sustained};
}

gs_slowdown gs_curve_slowdown(const gs_machine *machine, gs_curve_query query)
{
    const gs_machine_file *const files[] = {machine->file, gs_known_default()};
    for (int i = 0; i < GS_COUNT(files); i++) {
        const gs_curve *curve = nearest_curve(files[i], &query);
        gs_curve_query ring = query;
        ring.operation = GS_CURVE_ALL_GATHER;
        if (!curve && gs_curve_is_ring(query.operation))
            curve = nearest_curve(files[i], &ring);
        if (curve)
            return slowdown_of(curve, files[i], &query, machine->launch_s);
    }
    return (gs_slowdown){.factor = 1};
}
