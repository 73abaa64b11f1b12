/* Order statistics of timings. They assume nothing about the distribution. */
#ifndef GS_RECORD_STATS_H
#define GS_RECORD_STATS_H

#include <stdint.h>

/* Fewer samples than this give no 95% interval of their median. */
enum { GS_LEAST_FOR_INTERVAL = 6 };

typedef struct {
    double median, low, high; /* NaN where there are too few samples */
} gs_interval;

void gs_sort(double *values, int64_t count);

/*
 * Returns the median and its interval: the narrowest pair of samples, equally far from each end,
 * that holds the true median with a probability of 95% or more.
 */
gs_interval gs_interval_of(const double *sorted, int64_t count);

#endif
