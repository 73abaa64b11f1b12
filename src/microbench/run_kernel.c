#include "microbench/run_kernel.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "microbench/sustain.h"
#include "run/check/verdict.h"

/* Marks each rank's throttled samples, and counts the iterations in which any rank was. It uses up
 * the samples' reasons. */
static gs_status keep_throttling(const gs_trial *trial, gs_samples *samples)
{
    gs_row *row = &trial->result->row;
    double *marks = samples->reasons, seen[GS_THROTTLE_BITS] = {0}, readable = 0;
    for (int64_t i = 0; i < samples->count; i++) {
        if (isnan(marks[i]))
            continue;
        for (int bit = 0; bit < GS_THROTTLE_BITS; bit++)
            seen[bit] = fmax(seen[bit], (double)((uint64_t)marks[i] >> bit & 1));
        marks[i] = marks[i] != 0;
        readable = 1;
    }
    GS_TRY(gs_world_max(trial->session->world, &readable, 1));
    if (readable == 0)
        return GS_OK;
    GS_TRY(gs_trial_keep(trial, (gs_dataset){"throttled", "1", samples->count, marks}, NULL));
    GS_TRY(gs_world_max(trial->session->world, seen, GS_THROTTLE_BITS));
    for (int bit = 0; bit < GS_THROTTLE_BITS; bit++)
        if (seen[bit] > 0)
            GS_ROW_JOIN(row, throttled_by, ",", "%s", gs_throttle_name(bit).text);
    GS_TRY(gs_trial_largest(trial, marks, (int)samples->count));
    double count = 0;
    for (int64_t i = 0; i < samples->count; i++)
        count += marks[i];
    row->throttled_samples = isnan(count) ? GS_UNKNOWN : (int64_t)count;
    return GS_OK;
}

/* No device waits for another here. Each iteration's slowest would make a time that no device had,
 * and that grows with their number; so take all the samples of the one with the largest median.
 * `slowest` comes with this rank's own times, sorted. */
static gs_status follow_slowest_device(const gs_world *world, gs_samples *samples)
{
    double mine = gs_interval_of(samples->slowest, samples->count).median, largest = mine;
    GS_TRY(gs_world_max(world, &largest, 1));
    int64_t rank = mine == largest ? world->rank : world->size;
    GS_TRY(gs_world_least(world, &rank));
    if (rank != world->rank)
        memset(samples->slowest, 0, (size_t)samples->count * sizeof *samples->slowest);
    return gs_world_max(world, samples->slowest, (int)samples->count);
}

static gs_status keep_samples(const gs_bench *bench, gs_samples *samples)
{
    const gs_trial *trial = bench->trial;
    gs_row *row = &trial->result->row;
    GS_TRY(follow_slowest_device(trial->session->world, samples));
    if (!bench->c.kernel->sustained) { /* each sample is of a burst of calls */
        row->repeats = bench->repeats;
        for (int64_t i = 0; i < samples->count; i++) {
            samples->times[GS_TIME_TOTAL][i] /= bench->repeats;
            samples->slowest[i] /= bench->repeats;
        }
        samples->energy_j /= bench->repeats;
        GS_TRY(gs_trial_keep_preemption(trial, "preempted_share", samples));
    }
    GS_TRY(gs_trial_keep_samples(trial, samples));
    GS_TRY(keep_throttling(trial, samples));
    const gs_reading *read = &samples->telemetry;
    double worst[] = {-read->clock_hz, read->power_w, read->temperature_c};
    GS_TRY(gs_trial_largest(trial, worst, GS_COUNT(worst)));
    row->lowest_clock_hz = -worst[0];
    row->highest_power_w = worst[1];
    row->highest_temperature_c = worst[2];
    row->bandwidth = (double)bench->cost.bytes / row->time_s;
    if (bench->cost.flops > 0)
        row->tflops = bench->cost.flops / row->time_s * 1e-12;
    return GS_OK;
}

/* Checks one more call of the timed path, after poisoning, so that a stale result cannot pass. */
static gs_status check_once(gs_bench *bench, double *error, double *tolerance)
{
    double seconds;
    bench->trial->observer->report(bench->trial->observer->context, "verifying", GS_AUTO);
    GS_TRY(bench->c.kernel->poison(bench));
    bench->repeats = 1;
    GS_TRY(gs_bench_start(bench));
    GS_TRY(gs_bench_finish(bench, &seconds));
    return gs_bench_check(bench, error, tolerance);
}

static gs_status run_loaded(gs_bench *bench)
{
    const gs_kernel *kernel = bench->c.kernel;
    gs_samples samples = {0};
    double error = 0, tolerance = 0;
    if (kernel->uses_library)
        GS_TRY(gs_trial_keep_tuning(bench->trial, bench->tuned_by));
    gs_status status = kernel->sustained ? gs_sustain(bench, &samples, &error, &tolerance)
                                         : gs_bench_measure(bench, &samples);
    if (status == GS_OK)
        status = keep_samples(bench, &samples);
    gs_samples_free(&samples);
    GS_TRY(status);
    if (bench->trial->request->verify) {
        if (!kernel->sustained)
            GS_TRY(check_once(bench, &error, &tolerance));
        GS_TRY(gs_trial_judge(bench->trial, GS_OWN_RESULTS, error, tolerance));
    }
    return kernel->conclude ? kernel->conclude(bench) : GS_OK;
}

static void give_up(gs_row *row, gs_status status)
{
    row->status = status == GS_ERR_INPUT ? GS_ROW_SKIPPED : GS_ROW_FAILED;
    GS_ROW_SET(row, note, gs_error());
}

gs_status gs_kernel_run(const gs_trial *trial, const gs_kernel_case *c)
{
    gs_session *session = trial->session;
    gs_row *row = &trial->result->row;
    const gs_kernel_site site = gs_kernel_site_of(session);
    int tile = gs_kernel_row(trial, c);
    gs_bench bench = {trial, *c, .device = &session->device, .seed = trial->request->seed,
                      .tile = tile};
    gs_status status = gs_kernel_fit(c, &site, &bench.cost);
    if (status != GS_OK) {
        give_up(row, status);
        return GS_OK;
    }
    row->bytes = bench.cost.bytes;
    row->memory_bytes = bench.cost.memory;
    if (bench.cost.flops > 0)
        row->intensity = bench.cost.flops / (double)bench.cost.bytes;

    trial->observer->report(trial->observer->context, "setting up", GS_AUTO);
    status = gs_world_agree(session->world, gs_bench_open(&bench, &site));
    if (status == GS_OK) {
        status = run_loaded(&bench);
    } else if (session->world->failure_shared) {
        give_up(row, status);
        status = gs_world_agree(session->world, GS_OK);
    }
    gs_bench_close(&bench);
    return status;
}
