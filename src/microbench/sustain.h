/* A sustained run: one kernel for a set time, with a timeline of its speed, sensors and checks. */
#ifndef GS_MICROBENCH_SUSTAIN_H
#define GS_MICROBENCH_SUSTAIN_H

#include "microbench/bench.h"

/*
 * Collective. Runs the kernel for its duration; a sample is the mean time of a call over one
 * stretch of it. Stores the timelines, sets the columns of a sustained run, and gives this rank's
 * largest error.
 */
gs_status gs_sustain(gs_bench *bench, gs_samples *samples, double *error, double *tolerance);

#endif
