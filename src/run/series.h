/* Statistics of timings that are still in the order in which they were taken. */
#ifndef GS_RUN_SERIES_H
#define GS_RUN_SERIES_H

#include "base/status.h"
#include "record/stats.h"

gs_status gs_interval_of_unsorted(const double *values, int64_t count, gs_interval *interval);

/* The method of batch means, for samples that resemble their neighbours: the reach of Student's 95%
 * interval over the medians of 16 consecutive batches, as a share of their mean. 0 with fewer
 * samples than that. */
gs_status gs_batch_reach(const double *values, int64_t count, double *reach);

#endif
