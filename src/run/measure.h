/* The timing loop: warm-up, timed iterations until the median is steady, and each lane alone. */
#ifndef GS_RUN_MEASURE_H
#define GS_RUN_MEASURE_H

#include "run/executor.h"
#include "run/heat.h"
#include "run/series.h"

/* Samples of all ranks together, in one dataset: it keeps a gather well under 2 GiB. */
#define GS_MAX_SAMPLES ((int64_t)1 << 25)

typedef struct {
    int64_t iterations, warmup; /* or GS_AUTO */
    double noise_percent;       /* the interval's reach, of the median; or GS_AUTO */
    double max_time_s;
} gs_timing;

/* Called on every rank, between iterations and never inside one. `done` counts within the phase. */
typedef struct {
    void (*report)(void *context, const char *phase, int64_t done);
    void *context;
} gs_observer;

typedef struct {
    int64_t count;
    double *times[GS_TIMES]; /* this rank's, in order */
    double *slowest;         /* of each iteration's ranks, sorted; for kernels, see `independent` */
    bool swings;             /* the GPU was at its power limit */
    double wander; /* on a GPU: the least reach of the median's interval, as a share of it */
    double preempted_share; /* of the time, in which other work had this rank's core; or NaN */
    double energy_j;        /* this rank's GPU, per iteration; NaN if unknown */
    double ecc_errors;      /* the rise of its count, corrected or not */
    gs_reading telemetry;   /* means of clock and power, the highest temperature, all reasons */
    double *reasons;        /* for which each of this rank's was throttled, where they are marked */
} gs_samples;

typedef struct {
    gs_reading sum;
    int count;
} gs_readings;

void gs_readings_add(gs_readings *readings, gs_reading now);
/* As a gs_samples holds it. */
gs_reading gs_readings_summary(gs_readings readings);

/* The energy counter moves in steps of up to 0.1 s, and it counts between iterations too. */
#define GS_ENERGY_WINDOW_S 1.0
static inline bool gs_energy_counts(double busy_s, double elapsed_s)
{
    return busy_s >= GS_ENERGY_WINDOW_S && busy_s >= 0.9 * elapsed_s;
}

/* Work that is timed in iterations. A GPU is still at work between the two calls. */
typedef struct {
    gs_session *session;
    void *context;
    gs_status (*start)(void *context); /* collective: the ranks start at once */
    gs_status (*finish)(void *context, double times[GS_TIMES]);
    double (*preempted_s)(void *context); /* see gs_executor_preempted_s */
    bool computes; /* it is more than transfers, and so may bring a GPU to its power limit */
    /* No rank waits for another: `slowest` gets this rank's own times, it is the largest median
     * that has to be steady, and the throttle reasons are read for every sample. */
    bool independent;
} gs_timed;

/* All are collective. Free the samples after a failure too. At a GPU's power limit, `compute_lane`
 * gets iterations of that lane alone from among the case's; it may be NULL. */
gs_status gs_measure(gs_executor *executor, const gs_timing *timing, const gs_observer *observer,
                     gs_samples *samples, gs_samples *compute_lane);
/* The local GEMM: a few iterations, or a swing at the power limit. */
gs_status gs_measure_local(gs_executor *executor, const gs_timing *timing,
                           const gs_observer *observer, gs_samples *samples);
gs_status gs_measure_timed(const gs_timed *timed, const gs_timing *timing,
                           const gs_observer *observer, gs_samples *samples);
void gs_samples_free(gs_samples *samples);

/* One iteration that starts on all ranks at once. */
gs_status gs_iterate(gs_executor *executor, gs_lanes lanes, double times[GS_TIMES]);

typedef struct {
    double mine;    /* the median of this rank's times */
    double slowest; /* the median of each iteration's largest, as for a case's time */
} gs_medians;

/* One of the times, over a few iterations of the given lanes. */
gs_status gs_measure_briefly(gs_executor *executor, gs_lanes lanes, int which,
                             const gs_timing *timing, gs_medians *seconds);
/* The same, counting the samples that there are already. */
gs_status gs_measure_further(gs_executor *executor, gs_lanes lanes, int which,
                             const gs_timing *timing, gs_samples *samples, gs_medians *seconds);

#endif
