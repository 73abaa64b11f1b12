#include "run/links/link_timing.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "run/check/observed_paths.h"

enum { PROBES = 3, PACING_OPERATIONS = 10, MAX_SAMPLES = 10000, TAIL_ITERATIONS = 200 };

/* An event between two of NCCL's kernels costs microseconds, which only longer iterations can bear
 * without reading slower than in nccl-tests. */
static const double LEAST_MARKED_S = 1e-3;
/* In a burst of this length the start, which its length is meant to hide, no longer counts. */
static const double SETTLED_BURST_S = 0.1;

typedef struct {
    const gs_trial *trial;
    gs_bursts *bursts;
    int64_t iters;
    double *each; /* of the burst under way */
    gs_samples samples;
    double *tail; /* on rank 0: each single iteration's time on its slowest rank */
    int64_t tail_count;
} timer;

/* A size has two cases, in place and out of it, and --max-time is for both. */
static double budget_of(const gs_timing *timing)
{
    return timing->max_time_s / 2;
}

static double operations_in_iteration(const gs_link_method *method)
{
    return (double)gs_max(1, method->aggregated) * (double)gs_max(1, method->graph_launches);
}

/*
 * By default a burst is as long as nccl-tests' unless the link is so slow that the bursts of an
 * interval would outlast --max-time.
 */
static int64_t iters_for(const gs_link_method *method, const gs_timing *timing, double operation_s)
{
    if (method->iters > 0)
        return method->iters;
    double all_s =
        fmax(timing->max_time_s, GS_LEAST_FOR_INTERVAL * fmin(timing->max_time_s, SETTLED_BURST_S));
    double burst_s = all_s / (double)gs_max(GS_LEAST_FOR_INTERVAL, timing->iterations);
    return (int64_t)fmax(
        1, fmin(GS_USUAL_ITERS, burst_s / (operation_s * operations_in_iteration(method))));
}

/* Whoever sets the length of a burst expects it to run once if it is long, as in nccl-tests. */
static int64_t least_samples(const gs_link_method *method, const gs_timing *timing)
{
    if (timing->iterations != GS_AUTO)
        return timing->iterations;
    return method->iters > 0 ? 1 : GS_LEAST_FOR_INTERVAL;
}

double gs_link_seconds(const gs_link_case *link, const gs_timing *timing, double operation_s)
{
    const gs_link_method *method = &link->method;
    /* A faster link than was guessed gets longer bursts, which take one iteration more at most. */
    int64_t iters = iters_for(method, timing, operation_s) + (method->iters == 0);
    double burst_s = (double)iters * operations_in_iteration(method) * operation_s;
    double bursts = (double)(least_samples(method, timing) + gs_max(0, timing->warmup));
    double singles = (double)(method->warmups + PROBES + 1 + 2 * gs_max(1, method->checks));
    return bursts * burst_s + singles * operation_s + 3 * budget_of(timing) +
           fmin(PACING_OPERATIONS * operation_s, SETTLED_BURST_S) +
           TAIL_ITERATIONS * fmin(operation_s, LEAST_MARKED_S);
}

/* Warms up, and finds how long one operation takes. The first connects the ranks, and any may be
 * disturbed, so where the length of the bursts depends on it, the shortest of a few counts. */
static gs_status probe(const timer *t, double *operation_s)
{
    const gs_link_method *method = &t->bursts->link->method;
    const gs_timing *timing = &t->trial->request->timing;
    if (method->warmups > 0)
        GS_TRY(gs_burst_plain(t->bursts, method->warmups, &(double){0}));
    *operation_s = INFINITY;
    for (int i = 0; i < PROBES; i++) {
        double seconds;
        GS_TRY(gs_burst_plain(t->bursts, 1, &seconds));
        GS_TRY(gs_world_max(t->trial->session->world, &seconds, 1));
        *operation_s = fmin(*operation_s, seconds);
        bool connected = i > 0 || method->warmups > 0;
        if (connected && (method->iters > 0 || *operation_s < LEAST_MARKED_S ||
                          *operation_s > budget_of(timing)))
            break;
    }
    /* A lone operation includes the start, which on a shared GPU takes whole time slices. */
    if (!t->bursts->transport->ops->stream_ordered || *operation_s < LEAST_MARKED_S ||
        *operation_s * PACING_OPERATIONS > SETTLED_BURST_S)
        return GS_OK;
    GS_TRY(gs_burst_plain(t->bursts, PACING_OPERATIONS, operation_s));
    return gs_world_max(t->trial->session->world, operation_s, 1);
}

static gs_status keep_tail(timer *t)
{
    const gs_world *world = t->trial->session->world;
    GS_TRY(gs_world_max(world, t->each, (int)t->iters));
    for (int64_t i = 0; i < t->iters && world->rank == 0; i++) {
        GS_TRY(gs_grow(&t->tail, t->tail_count, sizeof *t->tail));
        t->tail[t->tail_count++] = t->each[i];
    }
    return GS_OK;
}

/* Joins the ranks' `seconds`. `elapsed` becomes the largest, so that all ranks stop together. */
static gs_status join_ranks(const gs_world *world, gs_average average, double *seconds,
                            double *elapsed)
{
    double mine = *seconds, sum = mine;
    GS_TRY(gs_world_sum(world, &sum, 1));
    /* The sum may round differently on each rank, and all must come to the same decisions. */
    double largest[GS_AVERAGES + 1] = {[GS_OF_RANK_0] = world->rank == 0 ? mine : 0,
                                       [GS_MEAN] = sum / world->size,
                                       [GS_LEAST] = -mine,
                                       [GS_LARGEST] = mine,
                                       [GS_AVERAGES] = *elapsed};
    GS_TRY(gs_world_max(world, largest, GS_COUNT(largest)));
    *seconds = fabs(largest[average]);
    *elapsed = largest[GS_AVERAGES];
    return GS_OK;
}

static bool has_enough(timer *t, double elapsed)
{
    const gs_timing *timing = &t->trial->request->timing;
    gs_samples *samples = &t->samples;
    int64_t count = samples->count;
    if (count < least_samples(&t->bursts->link->method, timing))
        return false;
    if (timing->iterations != GS_AUTO || elapsed >= budget_of(timing) ||
        count >= gs_min(MAX_SAMPLES, GS_MAX_SAMPLES / t->trial->session->world->size))
        return true;
    if (count < GS_LEAST_FOR_INTERVAL || (count > 64 && count % 32 != 0)) /* sorting takes time */
        return false;
    gs_sort(samples->slowest, count);
    gs_interval time = gs_interval_of(samples->slowest, count);
    double percent = timing->noise_percent < 0 ? 1 : timing->noise_percent;
    return fmax(time.high - time.median, time.median - time.low) <= percent / 100 * time.median;
}

static gs_status take_samples(timer *t, bool marked)
{
    const gs_session *session = t->trial->session;
    const gs_observer *observer = t->trial->observer;
    const gs_link_method *method = &t->bursts->link->method;
    const gs_telemetry *telemetry = &session->telemetry;
    double energy = gs_telemetry_energy(telemetry);
    double operations = (double)t->iters * operations_in_iteration(method);
    /* Those readings let a GPU fall idle, while nccl-tests times right after one operation. */
    int leading = t->bursts->transport->ops->stream_ordered;
    if (leading)
        GS_TRY(gs_burst_plain(t->bursts, leading, &(double){0}));
    double start = gs_now(), elapsed, busy = 0;
    do {
        observer->report(observer->context, "timing", t->samples.count);
        double mine;
        GS_TRY(gs_burst(t->bursts, t->iters, &mine, marked ? t->each : NULL));
        if (marked)
            GS_TRY(keep_tail(t));
        double joined = mine;
        elapsed = gs_now() - start;
        GS_TRY(join_ranks(session->world, method->average, &joined, &elapsed));
        GS_TRY(gs_samples_add(&t->samples, (double[GS_TIMES]){[GS_TIME_TOTAL] = mine}, joined));
        busy += joined * operations;
    } while (!has_enough(t, elapsed));

    energy = (gs_telemetry_energy(telemetry) - energy) /
             ((double)t->samples.count * operations + leading);
    t->samples.energy_j = gs_energy_counts(busy, elapsed) ? energy : NAN;
    t->samples.telemetry = gs_telemetry_read(telemetry);
    gs_sort(t->samples.slowest, t->samples.count);
    return GS_OK;
}

/* The bytes that one operation brings this rank. Adds the least that `runs` of them move. */
static int64_t count_traffic(const gs_bursts *bursts, int64_t runs, int64_t moved[GS_LEVELS])
{
    gs_link_case link = *bursts->link;
    link.library = true; /* whose all-reduce is one call */
    const gs_call whole = gs_link_call(&link, bursts->group, bursts->send, bursts->receive);
    gs_call calls[GS_MAX_LINK_CALLS];
    int64_t received = 0;
    for (int step = 0, count; (count = gs_link_step(&link, &whole, step, calls)) > 0; step++) {
        for (const gs_call *c = calls; c < calls + count; c++) {
            gs_op op = {c->kind, c->group, c->peer, .type = GS_FP8,
                        .count = gs_call_piece_bytes(c)};
            if (c->kind != GS_OP_RECEIVE || c->peer != c->group.self)
                received += gs_op_bytes_received(&op);
            /* Most members meet the root alone. */
            op.kind = c->kind == GS_OP_GATHER || c->kind == GS_OP_SCATTER ? GS_OP_REDUCE : c->kind;
            gs_count_operation(bursts->session->world, &op, runs, moved);
        }
    }
    return received;
}

static gs_status keep_traffic(const timer *t, const gs_counters *before)
{
    gs_row *row = &t->trial->result->row;
    int64_t moved[GS_LEVELS] = {0};
    double received = (double)count_traffic(t->bursts, row->iterations * row->repeats, moved);
    GS_TRY(gs_world_max(t->trial->session->world, &received, 1));
    row->bytes_received = (int64_t)received;
    return gs_observe_paths(t->trial, moved, before);
}

static gs_status measure(timer *t, double operation_s)
{
    const gs_link_method *method = &t->bursts->link->method;
    const gs_timing *timing = &t->trial->request->timing;
    gs_row *row = &t->trial->result->row;
    double iteration_s = operation_s * operations_in_iteration(method), unused;
    int64_t warmups = timing->warmup != GS_AUTO
                          ? timing->warmup
                          : iteration_s * (double)t->iters < budget_of(timing) / 4;
    for (int64_t i = 0; i < warmups; i++)
        GS_TRY(gs_burst(t->bursts, t->iters, &unused, NULL));

    bool has_tail = method->graph_launches == 0;
    bool marked =
        has_tail && (!t->bursts->transport->ops->stream_ordered ||
                     method->blocking != GS_BACK_TO_BACK || iteration_s >= LEAST_MARKED_S);
    gs_counters before;
    gs_counters_read(&before, "");
    GS_TRY(take_samples(t, marked));
    GS_TRY(gs_trial_keep_samples(t->trial, &t->samples));
    row->repeats = t->iters * (int64_t)operations_in_iteration(method);
    GS_TRY(keep_traffic(t, &before));

    for (int64_t done = 0; has_tail && !marked && done < TAIL_ITERATIONS; done += t->iters) {
        GS_TRY(gs_burst(t->bursts, t->iters, &unused, t->each));
        GS_TRY(keep_tail(t));
    }
    if (t->tail) {
        gs_sort(t->tail, t->tail_count);
        row->p99_s = t->tail[gs_ceil_div(99 * t->tail_count, 100) - 1];
        row->slowest_s = t->tail[t->tail_count - 1];
    }
    return GS_OK;
}

gs_status gs_link_time(const gs_trial *trial, gs_bursts *bursts)
{
    timer t = {.trial = trial, .bursts = bursts};
    double operation_s;
    trial->observer->report(trial->observer->context, "warming up", GS_AUTO);
    GS_TRY(probe(&t, &operation_s));
    t.iters = iters_for(&bursts->link->method, &trial->request->timing, operation_s);
    t.each = malloc((size_t)t.iters * sizeof *t.each);
    gs_status status = t.each ? measure(&t, operation_s) : GS_NO_MEMORY();
    gs_samples_free(&t.samples);
    free(t.each);
    free(t.tail);
    return status;
}
