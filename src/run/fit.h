/* Turns -n auto and -n 80% into sizes. */
#ifndef GS_RUN_FIT_H
#define GS_RUN_FIT_H

#include "run/request.h"

/* Parses "auto" or a percentage into a request's `share`, which is 0 for any other text. */
gs_status gs_fit_parse(const char *text, double *share);

/* Returns how many of the requests leave sizes to be fitted. */
int gs_fit_count(const gs_request *requests, int count);

/* Returns the ranks to fit to, where the smallest job has `ranks`: those, or a replay's. */
int gs_fit_ranks(const gs_request *requests, int count, int ranks);

/*
 * Sets the sizes that were left open, for `memory` bytes a rank: those of strong scaling on `ranks`
 * ranks, and those of weak scaling on their --weak-base. Nothing else but the case itself counts,
 * so that all launches of a series get the same size, whatever their schedules and networks.
 */
gs_status gs_fit(gs_request *requests, int count, gs_device_kind device, int64_t memory, int ranks);

/* Where no rank's memory is known: `of_gpu`, or on the host a share of this node's. It is logged.
 */
int64_t gs_fit_assume(gs_device_kind device, int64_t of_gpu, int64_t ranks_per_node);

#endif
