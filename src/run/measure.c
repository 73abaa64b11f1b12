#include "run/measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

enum { MOST_WARMUPS = 25, MOST_ITERATIONS = 10000, BRIEF_ITERATIONS = 7 };

static const double WARMUP_S = 0.2;      /* a GPU's clocks settle under load in about this time */
static const double READING_GAP_S = 0.1; /* NVML's sensors change no faster */
static const double MARK_GAP_S = 0.01;   /* a longer iteration has its reasons read at both ends */

static gs_status line_up(gs_executor *executor, gs_lanes lanes)
{
    /* Left alone, C would grow or fade with every iteration, and the data changes the speed. */
    if (lanes != GS_COMM_ONLY && !gs_scalar_is(executor->program.plan->problem.beta, 0))
        GS_TRY(gs_program_reset_c(&executor->program));
    return gs_world_barrier(executor->session->world);
}

gs_status gs_iterate(gs_executor *executor, gs_lanes lanes, double times[GS_TIMES])
{
    GS_TRY(line_up(executor, lanes));
    GS_TRY(gs_executor_start(executor, lanes));
    return gs_executor_finish(executor, times);
}

static gs_status start_executor(void *executor)
{
    GS_TRY(line_up(executor, GS_BOTH_LANES));
    return gs_executor_start(executor, GS_BOTH_LANES);
}

static gs_status finish_executor(void *executor, double times[GS_TIMES])
{
    return gs_executor_finish(executor, times);
}

static gs_timed timed_of(gs_executor *executor)
{
    return (gs_timed){executor->session, executor, start_executor, finish_executor, false};
}

/* The largest of the ranks' `seconds`, and of their times since `start`: all then stop together. */
static gs_status compare_ranks(const gs_session *session, double start, double *seconds,
                               double *elapsed)
{
    double largest[] = {*seconds, gs_now() - start};
    GS_TRY(gs_world_max(session->world, largest, GS_COUNT(largest)));
    *seconds = largest[0];
    *elapsed = largest[1];
    return GS_OK;
}

static gs_status warm_up(const gs_timed *timed, const gs_timing *timing,
                         const gs_observer *observer)
{
    bool automatic = timing->warmup == GS_AUTO;
    double start = 0;
    for (int64_t done = 0; done < (automatic ? MOST_WARMUPS : timing->warmup); done++) {
        double times[GS_TIMES], elapsed;
        observer->report(observer->context, "warming up", done);
        GS_TRY(timed->start(timed->context));
        GS_TRY(timed->finish(timed->context, times));
        if (done == 0) /* it loads kernels and connects peers, which is no load on the device */
            start = gs_now();
        GS_TRY(compare_ranks(timed->session, start, &times[GS_TIME_TOTAL], &elapsed));
        bool costly = times[GS_TIME_TOTAL] > timing->max_time_s / 4;
        if (automatic && (costly || elapsed >= fmin(WARMUP_S, timing->max_time_s / 4)))
            break;
    }
    return GS_OK;
}

gs_status gs_warm_up(gs_executor *executor, const gs_timing *timing, const gs_observer *observer)
{
    const gs_timed timed = timed_of(executor);
    return warm_up(&timed, timing, observer);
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

static gs_status add_sample(gs_samples *samples, const double times[GS_TIMES], double slowest)
{
    for (int t = 0; t < GS_TIMES; t++) {
        GS_TRY(gs_grow(&samples->times[t], samples->count, sizeof(double)));
        samples->times[t][samples->count] = times[t];
    }
    GS_TRY(gs_grow(&samples->slowest, samples->count, sizeof(double)));
    samples->slowest[samples->count++] = slowest;
    return GS_OK;
}

/* Moves the newest of the slowest times to its place among the others. */
static void sort_newest(gs_samples *samples)
{
    double *sorted = samples->slowest, newest = sorted[samples->count - 1];
    int64_t at = samples->count - 1;
    for (; at > 0 && sorted[at - 1] > newest; at--)
        sorted[at] = sorted[at - 1];
    sorted[at] = newest;
}

static gs_status have_enough(const gs_timed *timed, const gs_timing *timing, gs_samples *samples,
                             double elapsed, bool *enough)
{
    const gs_world *world = timed->session->world;
    if (timing->iterations != GS_AUTO) {
        *enough = samples->count >= timing->iterations;
        return GS_OK;
    }
    sort_newest(samples);
    if (samples->count < GS_LEAST_FOR_INTERVAL)
        return GS_OK;
    gs_interval time = gs_interval_of(samples->slowest, samples->count);
    double excess = fmax(time.high - time.median, time.median - time.low) -
                    timing->noise_percent / 100 * time.median;
    if (timed->apart) {
        double largest = time.median;
        GS_TRY(gs_world_max(world, &largest, 1));
        excess = time.median == largest ? excess : 0;
        GS_TRY(gs_world_max(world, &excess, 1));
    }
    *enough = excess <= 0 || elapsed >= timing->max_time_s ||
              samples->count >= gs_min(MOST_ITERATIONS, GS_MAX_SAMPLES / world->size);
    return GS_OK;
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
    if (!timed->apart)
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

gs_status gs_measure_timed(const gs_timed *timed, const gs_timing *timing,
                           const gs_observer *observer, gs_samples *samples)
{
    const gs_session *session = timed->session;
    samples->ecc_errors = -gs_telemetry_ecc_errors(&session->telemetry);
    GS_TRY(warm_up(timed, timing, observer));

    sensors read = {0};
    double energy = gs_telemetry_energy(&session->telemetry), start = gs_now(), busy = 0;
    double elapsed;
    for (bool enough = false; !enough;) {
        observer->report(observer->context, "timing", samples->count);
        double times[GS_TIMES];
        GS_TRY(iterate_and_read(timed, &read, samples, times));
        double slowest = times[GS_TIME_TOTAL];
        GS_TRY(compare_ranks(session, start, &slowest, &elapsed));
        GS_TRY(add_sample(samples, times, timed->apart ? times[GS_TIME_TOTAL] : slowest));
        busy += slowest;
        GS_TRY(have_enough(timed, timing, samples, elapsed, &enough));
    }

    energy = gs_telemetry_energy(&session->telemetry) - energy;
    samples->energy_j = gs_energy_counts(busy, elapsed) ? energy / (double)samples->count : NAN;
    samples->ecc_errors += gs_telemetry_ecc_errors(&session->telemetry);
    samples->telemetry = gs_readings_summary(read.all);
    gs_sort(samples->slowest, samples->count);
    return GS_OK;
}

gs_status gs_measure(gs_executor *executor, const gs_timing *timing, const gs_observer *observer,
                     gs_samples *samples)
{
    const gs_timed timed = timed_of(executor);
    return gs_measure_timed(&timed, timing, observer, samples);
}

void gs_samples_free(gs_samples *samples)
{
    for (int t = 0; t < GS_TIMES; t++)
        free(samples->times[t]);
    free(samples->slowest);
    free(samples->reasons);
    *samples = (gs_samples){0};
}

gs_status gs_measure_briefly(gs_executor *executor, gs_lanes lanes, int which,
                             const gs_timing *timing, gs_medians *seconds)
{
    int64_t most = BRIEF_ITERATIONS, count = 0;
    if (timing->iterations != GS_AUTO)
        most = gs_min(most, timing->iterations);
    double mine[BRIEF_ITERATIONS], slowest[BRIEF_ITERATIONS], start = gs_now(), elapsed;
    do {
        double times[GS_TIMES];
        GS_TRY(gs_iterate(executor, lanes, times));
        slowest[count] = mine[count] = times[which];
        GS_TRY(compare_ranks(executor->session, start, &slowest[count++], &elapsed));
    } while (count < most && elapsed < timing->max_time_s / 4);
    gs_sort(mine, count);
    gs_sort(slowest, count);
    *seconds =
        (gs_medians){gs_interval_of(mine, count).median, gs_interval_of(slowest, count).median};
    return GS_OK;
}
