#include "microbench/sustain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/scoped.h"

enum { MAX_SAMPLES = 1000, LEAST_SAMPLES = 10, LEAST_FOR_DRIFT = 4 };

static const double SAMPLE_S = 0.2; /* a check takes about a hundredth of this on a GPU */
static const double BURST_S = 0.02; /* the sensors can be read within it */

enum { ELAPSED, RATE, CLOCK, POWER, TEMPERATURE, REASONS, MEMORY, ERROR, LINES };
static const struct {
    const char *name, *units;
} lines[LINES] = {{"timeline_elapsed_s", "s"},        {"timeline_tflops", "TFLOP/s"},
                  {"timeline_clock_hz", "Hz"},        {"timeline_power_w", "W"},
                  {"timeline_temperature_c", "degC"}, {"timeline_throttle_reasons", "bits"},
                  {"timeline_memory_bytes", "B"},     {"timeline_error", "1"}};

typedef struct {
    gs_bench *bench;
    const gs_telemetry *telemetry;
    int64_t count;
    double start, span_s, burst_s;
    double calls, busy_s; /* so far */
    double tolerance;
    gs_readings sensors;
    double line[LINES][MAX_SAMPLES];
} run;

static void read_sensors(run *r, int64_t i)
{
    gs_reading now = gs_telemetry_read(r->telemetry);
    gs_readings_add(&r->sensors, now);
    r->line[CLOCK][i] = now.clock_hz;
    r->line[POWER][i] = now.power_w;
    r->line[TEMPERATURE][i] = now.temperature_c;
    r->line[REASONS][i] = now.throttle_reasons;
    r->line[MEMORY][i] = gs_telemetry_memory_used(r->telemetry);
}

/* Ranks keep to their own clocks, so that a slow one gives the others no rest. */
static gs_status take_sample(run *r, int64_t i, double *call_s)
{
    gs_bench *bench = r->bench;
    bool verifies = bench->trial->request->verify, read = false;
    double end = r->start + (double)(i + 1) * r->span_s, busy = 0, calls = 0;
    if (verifies)
        GS_TRY(bench->c.kernel->poison(bench));
    while (!read || gs_now() + r->burst_s / 2 < end) {
        double seconds;
        GS_TRY(gs_bench_start(bench));
        if (!read && gs_now() + r->burst_s >= end - r->span_s / 2) {
            read_sensors(r, i); /* under load, and far from the pause for the check */
            read = true;
        }
        GS_TRY(gs_bench_finish(bench, &seconds));
        busy += seconds;
        calls += bench->repeats;
    }
    *call_s = busy / calls;
    r->calls += calls;
    r->busy_s += busy;
    r->line[ELAPSED][i] = gs_now() - r->start;
    r->line[RATE][i] = bench->cost.flops / *call_s * 1e-12;
    r->line[ERROR][i] = NAN;
    return verifies ? gs_bench_check(bench, &r->line[ERROR][i], &r->tolerance) : GS_OK;
}

/* Both are the worst of any device. It takes this rank's times in order, and leaves them sorted. */
static gs_status set_spread_and_drift(const gs_trial *trial, double *times, int64_t count)
{
    int64_t quarter = count / 4, tail = count / 20;
    double worst[] = {NAN, NAN};
    if (count >= LEAST_FOR_DRIFT)
        worst[0] = 1 - gs_sort_for_median(times, quarter) /
                           gs_sort_for_median(times + count - quarter, quarter);
    double median = gs_sort_for_median(times, count);
    if (count > 1)
        worst[1] = (times[count - 1 - tail] - times[tail]) / median;
    GS_TRY(gs_trial_largest(trial, worst, GS_COUNT(worst)));
    trial->result->row.drift = -worst[0];
    trial->result->row.spread = worst[1];
    return GS_OK;
}

static gs_status keep_lines(run *r, double joules, double elapsed)
{
    const gs_trial *trial = r->bench->trial;
    for (int line = 0; line < LINES; line++)
        GS_TRY(gs_trial_keep(
            trial, (gs_dataset){lines[line].name, lines[line].units, r->count, r->line[line]},
            NULL));
    bool counted = elapsed >= GS_ENERGY_WINDOW_S && joules > 0 &&
                   !trial->session->transport_settings.gpus_shared;
    double per_watt = counted ? r->calls * r->bench->cost.flops * 1e-9 / joules : NAN, used = NAN;
    GS_TRY(gs_trial_keep(trial, (gs_dataset){"gflops_per_watt", "GFLOP/J", 0, &per_watt}, NULL));
    for (int64_t i = 0; i < r->count; i++)
        used = fmax(used, r->line[MEMORY][i]);
    double worst[] = {-per_watt, used};
    GS_TRY(gs_trial_largest(trial, worst, GS_COUNT(worst)));
    trial->result->row.gflops_per_watt = -worst[0];
    trial->result->row.memory_used_bytes = isnan(worst[1]) ? GS_UNKNOWN : (int64_t)worst[1];
    return GS_OK;
}

static gs_status sustain(run *r, gs_samples *samples)
{
    const gs_trial *trial = r->bench->trial;
    const gs_world *world = trial->session->world;
    double duration = r->bench->c.duration_s, span = fmin(SAMPLE_S, duration / LEAST_SAMPLES);
    GS_TRY(gs_bench_pace(r->bench, fmin(BURST_S, span / 4), &r->burst_s));
    double most = (double)gs_min(MAX_SAMPLES, GS_MAX_SAMPLES / LINES / world->size);
    r->count = (int64_t)fmax(1, fmin(most, round(duration / fmax(span, 2 * r->burst_s))));
    r->span_s = duration / (double)r->count;
    size_t size = (size_t)r->count * sizeof(double);
    double *times = samples->times[GS_TIME_TOTAL] = malloc(size);
    samples->slowest = malloc(size);
    samples->reasons = malloc(size);
    if (!times || !samples->slowest || !samples->reasons)
        return GS_NO_MEMORY();

    GS_TRY(gs_world_barrier(world));
    double joules = gs_telemetry_energy(r->telemetry);
    r->start = gs_now();
    for (int64_t i = 0; i < r->count; i++) {
        trial->observer->report(trial->observer->context, "sustaining", i);
        GS_TRY(take_sample(r, i, &times[i]));
    }
    double elapsed = gs_now() - r->start;
    joules = gs_telemetry_energy(r->telemetry) - joules;

    samples->count = r->count;
    samples->energy_j = gs_energy_counts(r->busy_s, elapsed) ? joules / r->calls : NAN;
    samples->telemetry = gs_readings_summary(r->sensors);
    memcpy(samples->reasons, r->line[REASONS], size);
    memcpy(samples->slowest, times, size);
    GS_TRY(set_spread_and_drift(trial, samples->slowest, r->count));
    return keep_lines(r, joules, elapsed);
}

gs_status gs_sustain(gs_bench *bench, gs_samples *samples, double *error, double *tolerance)
{
    GS_AUTO_FREE run *r = calloc(1, sizeof *r);
    if (!r)
        return GS_NO_MEMORY();
    r->bench = bench;
    r->telemetry = &bench->trial->session->telemetry;
    gs_status status = sustain(r, samples);
    *error = 0;
    for (int64_t i = 0; i < r->count; i++)
        *error = fmax(*error, r->line[ERROR][i]);
    *tolerance = r->tolerance;
    return status;
}
