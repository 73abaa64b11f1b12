#include "run/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "run/launching.h"

enum { MAX_WARMUPS = 25, MAX_ITERATIONS = 10000, BRIEF_ITERATIONS = 7, LANE_EVERY = 4 };

static const double WARMUP_S = 0.2; /* clocks rise from idle in about this time */
/* What `--noise auto` allows, and the same at a GPU's power limit, whose swings reach so far. */
static const double NOISE = 0.01, SWINGING_NOISE = 0.08;
static const double LEAST_WANDER = 0.02; /* two launches on a GPU differ by about this */
static const double READING_GAP_S = 0.1; /* NVML's sensors change no faster */
static const double MARK_GAP_S = 0.01;   /* a longer iteration has its reasons read at both ends */

static gs_status line_up(gs_executor *executor, gs_lanes lanes)
{
    /* Left alone, C would grow or fade with every iteration, and the data changes the speed. */
    if (lanes != GS_COMM_ONLY && !gs_scalar_is(executor->program.plan->problem.beta, 0))
        GS_TRY(gs_program_reset_c(&executor->program));
    return gs_world_barrier(executor->session->world);
}

static gs_status start_lanes(gs_executor *executor, gs_lanes lanes, int lead_in)
{
    GS_TRY(line_up(executor, lanes));
    return gs_executor_start(executor, lanes, lead_in);
}

gs_status gs_iterate(gs_executor *executor, gs_lanes lanes, double times[GS_TIMES])
{
    GS_TRY(start_lanes(executor, lanes, 0));
    return gs_executor_finish(executor, times);
}

static gs_status start_executor(void *executor)
{
    return start_lanes(executor, GS_ALL_LANES, ((gs_executor *)executor)->lead_in);
}

static gs_status finish_executor(void *executor, double times[GS_TIMES])
{
    return gs_executor_finish(executor, times);
}

static double preempted_executor(void *executor)
{
    return gs_executor_preempted_s(executor);
}

typedef struct {
    const gs_timed *timed;
    const gs_timing *timing;
    const gs_observer *observer;
    bool local;               /* the local GEMM, which stops after a few iterations or a swing */
    gs_samples *compute_lane; /* or NULL; the timed work is then an executor */
    gs_heating heating;
    double start_s;    /* of the timed iterations, on the heating's clock */
    int64_t next_look; /* the count at which the interval is next worked out */
} loop;

static gs_status iterate(const loop *l, int64_t done, double *seconds)
{
    double times[GS_TIMES];
    l->observer->report(l->observer->context, "warming up", done);
    GS_TRY(l->timed->start(l->timed->context));
    GS_TRY(l->timed->finish(l->timed->context, times));
    *seconds = times[GS_TIME_TOTAL];
    return GS_OK;
}

static gs_status warm_up(loop *l)
{
    const gs_timing *timing = l->timing;
    bool automatic = timing->warmup == GS_AUTO;
    int64_t most = automatic ? MAX_WARMUPS : timing->warmup, done = 0;
    double seconds = 0;
    if (most > 0) { /* the first loads kernels and connects peers, for who knows how long */
        GS_TRY(iterate(l, done++, &seconds));
        GS_TRY(gs_world_max(l->timed->session->world, &seconds, 1));
    }
    GS_TRY(
        gs_heating_begin(&l->heating, l->timed->session, l->timed->computes, timing->max_time_s));
    /* Clocks that are up already need no time to rise. */
    for (bool was_hot = false;;) {
        bool brief = was_hot || seconds > timing->max_time_s / 4 ||
                     l->heating.elapsed_s >= fmin(WARMUP_S, timing->max_time_s / 4);
        bool cold =
            automatic && seconds < GS_HEATING_S && gs_heating_is_cold(&l->heating, l->local);
        if (!cold && (done >= most || (automatic && brief)))
            return GS_OK;
        GS_TRY(iterate(l, done++, &seconds));
        GS_TRY(gs_heating_note(&l->heating, &seconds));
        if (done == 2) {
            gs_heating_credit(&l->heating, seconds);
            was_hot = l->heating.heat_s > GS_SWING_S;
            if (l->timed->executor)
                GS_TRY(gs_choose_launching(l->timed->executor, timing, seconds));
        }
    }
}

static double either_reasons(double a, double b)
{
    return isnan(a) || isnan(b) ? NAN : (double)((uint64_t)a | (uint64_t)b);
}

void gs_readings_add(gs_readings *r, gs_reading now)
{
    r->sum.clock_hz += now.clock_hz;
    r->sum.power_w += now.power_w;
    r->sum.temperature_c =
        r->count ? fmax(r->sum.temperature_c, now.temperature_c) : now.temperature_c;
    r->sum.throttle_reasons = either_reasons(r->sum.throttle_reasons, now.throttle_reasons);
    r->count++;
}

gs_reading gs_readings_summary(gs_readings r)
{
    if (r.count == 0)
        return (gs_reading){NAN, NAN, NAN, NAN};
    r.sum.clock_hz /= r.count;
    r.sum.power_w /= r.count;
    return r.sum;
}

gs_status gs_samples_add(gs_samples *samples, const double times[GS_TIMES], double slowest)
{
    for (int t = 0; t < GS_TIMES; t++) {
        GS_TRY(gs_grow(&samples->times[t], samples->count, sizeof(double)));
        samples->times[t][samples->count] = times[t];
    }
    GS_TRY(gs_grow(&samples->slowest, samples->count, sizeof(double)));
    samples->slowest[samples->count++] = slowest;
    return GS_OK;
}

/* How far a GPU's median may lie from the one over a long time, as a share of it. The clock
 * wanders, so neighbouring samples are alike, and their own interval would be far too narrow. */
static gs_status find_wander(const loop *l, gs_samples *samples)
{
    if (l->heating.scale == 0)
        return GS_OK;
    gs_batch_mean batches;
    GS_TRY(gs_batch_mean_of(samples->slowest, samples->count, &batches));
    samples->wander = batches.reach;
    return GS_OK;
}

static gs_status is_steady(const loop *l, gs_samples *samples, bool *steady)
{
    gs_interval time;
    GS_TRY(gs_interval_of_unsorted(samples->slowest, samples->count, &time));
    GS_TRY(find_wander(l, samples));
    double allowed = l->timing->noise_percent / 100;
    if (l->timing->noise_percent == GS_AUTO)
        allowed = l->heating.near_limit ? SWINGING_NOISE : NOISE;
    double excess =
        fmax(fmax(time.high - time.median, time.median - time.low), samples->wander * time.median) -
        allowed * time.median;
    if (l->timed->independent) {
        double largest = time.median;
        GS_TRY(gs_world_max(l->timed->session->world, &largest, 1));
        excess = time.median == largest ? excess : 0;
        GS_TRY(gs_world_max(l->timed->session->world, &excess, 1));
    }
    *steady = excess <= 0;
    return GS_OK;
}

static gs_status have_enough(loop *l, gs_samples *samples, bool *enough)
{
    const gs_timing *timing = l->timing;
    int64_t count = samples->count, most = timing->iterations;
    if (most == GS_AUTO)
        most = gs_min(MAX_ITERATIONS, GS_MAX_SAMPLES / l->timed->session->world->size);
    double elapsed = l->heating.elapsed_s - l->start_s;
    *enough = count >= most;
    if (*enough || gs_heating_is_short(&l->heating, l->start_s))
        return GS_OK;
    if (l->local) {
        *enough = count >= BRIEF_ITERATIONS || elapsed >= timing->max_time_s / 4;
        return GS_OK;
    }
    if (timing->iterations != GS_AUTO || count < GS_LEAST_FOR_INTERVAL)
        return GS_OK;
    *enough = elapsed >= timing->max_time_s;
    if (*enough || count < l->next_look)
        return GS_OK;
    l->next_look = count + count / 16; /* the device rests while the samples are sorted */
    return is_steady(l, samples, enough);
}

typedef struct {
    gs_readings all;
    double last;
} sensors;

/* The sensors are read while the GPU works through its queue. */
static gs_status iterate_and_read(const gs_timed *timed, sensors *read, gs_samples *samples,
                                  double times[GS_TIMES])
{
    const gs_telemetry *telemetry = &timed->session->telemetry;
    GS_TRY(timed->start(timed->context));
    if (telemetry->gpu && (read->all.count == 0 || gs_now() - read->last >= READING_GAP_S)) {
        gs_readings_add(&read->all, gs_telemetry_read(telemetry));
        read->last = gs_now();
    }
    if (!timed->independent)
        return timed->finish(timed->context, times);
    double reasons = gs_telemetry_throttling(telemetry), marked = gs_now();
    GS_TRY(timed->finish(timed->context, times));
    if (gs_now() - marked >= MARK_GAP_S)
        reasons = either_reasons(reasons, gs_telemetry_throttling(telemetry));
    read->all.sum.throttle_reasons = either_reasons(read->all.sum.throttle_reasons, reasons);
    GS_TRY(gs_grow(&samples->reasons, samples->count, sizeof reasons));
    samples->reasons[samples->count] = reasons;
    return GS_OK;
}

static gs_status sample_lanes(gs_executor *executor, gs_lanes lanes, gs_samples *samples,
                              double start, double *elapsed)
{
    double times[GS_TIMES];
    GS_TRY(start_lanes(executor, lanes, executor->lead_in));
    GS_TRY(gs_executor_finish(executor, times));
    double largest[] = {times[GS_TIME_TOTAL], gs_now() - start};
    GS_TRY(gs_world_max(executor->session->world, largest, GS_COUNT(largest)));
    *elapsed = largest[1];
    return gs_samples_add(samples, times, largest[0]);
}

/* A few short iterations of the compute lane would all fall into one part of a swing, so they are
 * spread among the case's own. */
static gs_status sample_compute_lane(const loop *l, int64_t count)
{
    bool spreads = l->compute_lane && l->heating.near_limit && l->timing->iterations == GS_AUTO &&
                   l->heating.iteration_s * BRIEF_ITERATIONS < GS_SWING_S;
    if (!spreads || count % LANE_EVERY != 0)
        return GS_OK;
    return sample_lanes(l->timed->context, GS_COMPUTE_ONLY, l->compute_lane, 0, &(double){0});
}

static gs_status run_loop(loop *l, gs_samples *samples)
{
    const gs_timed *timed = l->timed;
    const gs_telemetry *telemetry = &timed->session->telemetry;
    GS_TRY(warm_up(l));

    sensors read = {0};
    double preempted = timed->preempted_s(timed->context);
    double energy = gs_telemetry_energy(telemetry), busy = 0;
    l->start_s = l->heating.elapsed_s;
    for (bool enough = false; !enough;) {
        l->observer->report(l->observer->context, l->local ? "measuring the bounds" : "timing",
                            samples->count);
        double times[GS_TIMES];
        GS_TRY(iterate_and_read(timed, &read, samples, times));
        double slowest = times[GS_TIME_TOTAL];
        GS_TRY(gs_heating_note(&l->heating, &slowest));
        GS_TRY(gs_samples_add(samples, times, timed->independent ? times[GS_TIME_TOTAL] : slowest));
        busy += slowest;
        GS_TRY(have_enough(l, samples, &enough));
        GS_TRY(sample_compute_lane(l, samples->count));
    }
    gs_heating_end(&l->heating);
    samples->swings = l->heating.near_limit;

    double elapsed = l->heating.elapsed_s - l->start_s;
    double runs = 1 + (timed->executor ? timed->executor->lead_in : 0); /* for each sample */
    energy = gs_telemetry_energy(telemetry) - energy;
    bool alone = !l->compute_lane || l->compute_lane->count == 0;
    samples->energy_j = alone && gs_energy_counts(busy * runs, elapsed)
                            ? energy / (double)samples->count / runs
                            : NAN;
    samples->telemetry = gs_readings_summary(read.all);
    preempted = timed->preempted_s(timed->context) - preempted;
    samples->preempted_share = preempted < 0 ? 0 : preempted > elapsed ? 1 : preempted / elapsed;
    GS_TRY(find_wander(l, samples));
    if (l->heating.scale > 0) {
        samples->wander = fmax(samples->wander, LEAST_WANDER);
        GS_TRY(gs_world_max(timed->session->world, &samples->wander, 1));
    }
    gs_sort(samples->slowest, samples->count);
    return GS_OK;
}

gs_status gs_measure_timed(const gs_timed *timed, const gs_timing *timing,
                           const gs_observer *observer, gs_samples *samples)
{
    return run_loop(&(loop){timed, timing, observer, .local = false}, samples);
}

static gs_timed timed_of(gs_executor *executor)
{
    return (gs_timed){executor->session,   executor,
                      start_executor,      finish_executor,
                      preempted_executor,  .computes = executor->program.gemm_count > 0,
                      .executor = executor};
}

gs_status gs_measure(gs_executor *executor, const gs_timing *timing, const gs_observer *observer,
                     gs_samples *samples, gs_samples *compute_lane)
{
    const gs_timed timed = timed_of(executor);
    return run_loop(&(loop){&timed, timing, observer, .compute_lane = compute_lane}, samples);
}

gs_status gs_measure_local(gs_executor *executor, const gs_timing *timing,
                           const gs_observer *observer, gs_samples *samples)
{
    const gs_timed timed = timed_of(executor);
    return run_loop(&(loop){&timed, timing, observer, .local = true}, samples);
}

void gs_samples_free(gs_samples *samples)
{
    for (int t = 0; t < GS_TIMES; t++)
        free(samples->times[t]);
    free(samples->slowest);
    free(samples->reasons);
    *samples = (gs_samples){0};
}

gs_status gs_measure_further(gs_executor *executor, gs_lanes lanes, const gs_timing *timing,
                             gs_samples *samples, gs_medians *seconds)
{
    int64_t most = BRIEF_ITERATIONS;
    if (timing->iterations != GS_AUTO)
        most = gs_min(most, timing->iterations);
    for (double start = gs_now(); samples->count < most;) {
        double elapsed;
        GS_TRY(sample_lanes(executor, lanes, samples, start, &elapsed));
        if (elapsed >= timing->max_time_s / 4)
            break;
    }
    gs_interval mine, slowest;
    GS_TRY(gs_interval_of_unsorted(samples->times[GS_TIME_TOTAL], samples->count, &mine));
    GS_TRY(gs_interval_of_unsorted(samples->slowest, samples->count, &slowest));
    *seconds = (gs_medians){mine.median, slowest.median};
    return GS_OK;
}

gs_status gs_measure_briefly(gs_executor *executor, gs_lanes lanes, const gs_timing *timing,
                             gs_medians *seconds)
{
    gs_samples samples = {0};
    gs_status status = gs_measure_further(executor, lanes, timing, &samples, seconds);
    gs_samples_free(&samples);
    return status;
}
