#include "microbench/bench.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "comm/watchdog.h"
#include "device/arena.h"
#include "device/resources.h"

/* This is well within a stream's queue, even where a library call launches several kernels. */
enum { MAX_LAUNCHES = 256 };

static const double BURST_S = 5e-3; /* a pair of events costs a thousandth of this */
static const double LEAST_HOLD_S = 50e-6, MAX_HOLD_S = 10e-3;

gs_status gs_bench_allocate(gs_bench *bench, int64_t bytes, bool on_host, void *memory)
{
    assert(bench->buffer_count < GS_BENCH_BUFFERS);
    /* Pinning more than there is gets the process killed, not refused. */
    int64_t room =
        on_host ? gs_limit_memory() / 2 / bench->trial->session->world->node_size : bytes;
    if (bytes > room)
        return GS_FAIL(GS_ERR_INPUT,
                       "it needs %s of host memory per rank, and may pin %s; lower -n",
                       gs_format_bytes(bytes).text, gs_format_bytes(room).text);
    void *made;
    GS_TRY(on_host ? bench->device->ops->allocate(bench->device, bytes, true, &made)
                   : gs_arena_take(bench->device, bytes, &made));
    bench->buffers[bench->buffer_count].memory = made;
    bench->buffers[bench->buffer_count++].on_host = on_host;
    memcpy(memory, &made, sizeof made);
    return GS_OK;
}

/* The host's own work depends on nobody, and may take any time. */
static void watch(const gs_bench *bench)
{
    if (bench->device->kind == GS_DEVICE_CUDA)
        gs_watch("waiting for the GPU to run a kernel");
}

gs_status gs_bench_wait(gs_bench *bench)
{
    watch(bench);
    gs_status status = bench->device->ops->finish(bench->device, GS_LANE_COMPUTE);
    gs_unwatch();
    return status;
}

gs_status gs_bench_open(gs_bench *bench, const gs_kernel_site *site)
{
    gs_device *device = bench->device;
    bench->state = calloc(1, bench->c.kernel->state_size);
    if (!bench->state)
        return GS_NO_MEMORY();
    GS_TRY(device->ops->event_create(&bench->begin));
    GS_TRY(device->ops->event_create(&bench->end));
    bench->flush_bytes = gs_bench_flush_bytes(&bench->c, site);
    if (bench->flush_bytes > 0) {
        GS_TRY(gs_bench_allocate(bench, bench->flush_bytes, false, &bench->flush));
        /* Pages that were never written are all one page of zeros. */
        GS_TRY(device->ops->set_bytes(device, bench->flush, 1, bench->flush_bytes));
    }
    GS_TRY(bench->c.kernel->load(bench));
    bench->repeats = 1;
    double seconds;
    GS_TRY(gs_bench_start(bench));
    return gs_bench_finish(bench, &seconds);
}

void gs_bench_close(gs_bench *bench)
{
    gs_device *device = bench->device;
    watch(bench); /* freeing waits for the GPU */
    if (bench->state && bench->c.kernel->unload)
        bench->c.kernel->unload(bench);
    for (int i = 0; i < bench->buffer_count; i++) {
        if (bench->buffers[i].on_host)
            device->ops->release(device, true, bench->buffers[i].memory);
        else
            gs_arena_give_back(device, bench->buffers[i].memory);
    }
    gs_unwatch();
    if (bench->begin)
        device->ops->event_free(bench->begin);
    if (bench->end)
        device->ops->event_free(bench->end);
    free(bench->state);
}

/* The GPU is held back until the host has queued the whole burst. A short kernel would otherwise
 * end before the next is launched, and the host's speed would be timed. */
gs_status gs_bench_start(gs_bench *bench)
{
    gs_device *device = bench->device;
    watch(bench);
    if (device->suite->hold && !bench->cost.waits)
        GS_TRY(device->suite->hold(device, fmin(LEAST_HOLD_S + 2 * bench->queued_s, MAX_HOLD_S)));
    double start = gs_now();
    GS_TRY(device->ops->event_record(device, GS_LANE_COMPUTE, bench->begin));
    for (int i = 0; i < bench->repeats; i++)
        GS_TRY(bench->c.kernel->call(bench));
    GS_TRY(device->ops->event_record(device, GS_LANE_COMPUTE, bench->end));
    bench->queued_s = gs_now() - start;
    return GS_OK;
}

gs_status gs_bench_finish(gs_bench *bench, double *seconds)
{
    GS_TRY(gs_bench_wait(bench));
    return bench->device->ops->event_seconds(bench->begin, bench->end, seconds);
}

gs_status gs_bench_pace(gs_bench *bench, double target_s, double *burst_s)
{
    bench->repeats = 1;
    GS_TRY(gs_bench_start(bench));
    GS_TRY(gs_bench_finish(bench, burst_s));
    GS_TRY(gs_world_max(bench->trial->session->world, burst_s, 1));
    double most = (double)gs_max(1, MAX_LAUNCHES / bench->cost.launches);
    bench->repeats = (int)fmax(1, fmin(most, target_s / *burst_s));
    bench->queued_s *= bench->repeats;
    *burst_s *= bench->repeats;
    return GS_OK;
}

gs_status gs_bench_check(gs_bench *bench, double *error, double *tolerance)
{
    *error = *tolerance = 0;
    watch(bench);
    gs_status status = bench->c.kernel->check(bench, error, tolerance);
    gs_unwatch();
    return status;
}

static gs_status start_together(void *context)
{
    gs_bench *bench = context;
    if (bench->flush) {
        GS_TRY(bench->device->suite->flush(bench->device, bench->flush, bench->flush_bytes));
        GS_TRY(gs_bench_wait(bench));
    }
    GS_TRY(gs_world_barrier(bench->trial->session->world));
    return gs_bench_start(bench);
}

static gs_status finish(void *bench, double times[GS_TIMES])
{
    memset(times, 0, GS_TIMES * sizeof *times);
    return gs_bench_finish(bench, &times[GS_TIME_TOTAL]);
}

static double preempted(void *bench)
{
    (void)bench;
    return gs_thread_times_of(getpid()).waited_s;
}

gs_status gs_bench_measure(gs_bench *bench, gs_samples *samples)
{
    const gs_trial *trial = bench->trial;
    double burst_s;
    if (bench->c.cache == GS_WARM)
        GS_TRY(gs_bench_pace(bench, BURST_S, &burst_s));
    const gs_timed timed = {
        trial->session,     bench, start_together, finish, preempted, .computes = true,
        .independent = true};
    return gs_measure_timed(&timed, &trial->request->timing, trial->observer, samples);
}
