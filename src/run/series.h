/* Statistics of timings that are still in the order in which they were taken. */
#ifndef GS_RUN_SERIES_H
#define GS_RUN_SERIES_H

#include "base/status.h"
#include "record/stats.h"

/* Returns the median, or NaN for no values, and leaves the values sorted. */
double gs_sort_for_median(double *values, int64_t count);

/* Leaves the values in their order. */
gs_status gs_interval_of_unsorted(const double *values, int64_t count, gs_interval *interval);

/*
 * The method of batch means, for samples that are correlated with their neighbours. It uses the
 * medians of 16 consecutive batches. With fewer than 16 samples, each is a batch.
 */
typedef struct {
    double trimmed; /* the mean of the medians, without an eighth of them at each end */
    /*
     * Half the width of Student's 95% interval, as a share of the mean; 0 with fewer than 16
     * batches.
     */
    double reach;
} gs_batch_mean;
gs_status gs_batch_mean_of(const double *values, int64_t count, gs_batch_mean *result);

#endif
