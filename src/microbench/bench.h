/* A kernels case on the device: what its kernel's functions work with, and how it is timed. */
#ifndef GS_MICROBENCH_BENCH_H
#define GS_MICROBENCH_BENCH_H

#include "microbench/kernel.h"

enum { GS_BENCH_BUFFERS = 4 };

struct gs_bench {
    const gs_trial *trial;
    gs_kernel_case c;
    gs_kernel_cost cost;
    gs_device *device;
    uint64_t seed;
    int tile;           /* with GS_AUTO settled */
    gs_source tuned_by; /* of the library's kernels */
    void *state;        /* the kernel's own; it starts as zeros */

    int buffer_count;
    struct {
        void *memory;
        bool on_host;
    } buffers[GS_BENCH_BUFFERS];
    void *flush;
    int64_t flush_bytes;

    gs_event *begin, *end;
    int repeats;     /* calls between the two events */
    double queued_s; /* what the host took to queue them the last time */
};

/* Not collective. Loads the case and calls it once. Close it after a failure too. */
gs_status gs_bench_open(gs_bench *bench, const gs_kernel_site *site);
void gs_bench_close(gs_bench *bench);

/* For a kernel's `load`. The memory lasts until the bench is closed. */
gs_status gs_bench_allocate(gs_bench *bench, int64_t bytes, bool on_host, void *memory);

/* Waits, with a deadline, until the device has done all that is queued. */
gs_status gs_bench_wait(gs_bench *bench);

/* Collective. Sets `repeats` so that a burst lasts about `target_s`, and says how long it will. */
gs_status gs_bench_pace(gs_bench *bench, double target_s, double *burst_s);

/* A burst of `repeats` calls; not collective. A GPU is still at work between the two. */
gs_status gs_bench_start(gs_bench *bench);
gs_status gs_bench_finish(gs_bench *bench, double *seconds);

/* The kernel's check, with a deadline. */
gs_status gs_bench_check(gs_bench *bench, double *error, double *tolerance);

/* Collective. Times bursts until their median is steady. */
gs_status gs_bench_measure(gs_bench *bench, gs_samples *samples);

#endif
