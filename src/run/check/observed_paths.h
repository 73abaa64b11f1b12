/* Which links carried a case's data, and whether they are the ones that --interconnect asked for.
 */
#ifndef GS_RUN_CHECK_OBSERVED_PATHS_H
#define GS_RUN_CHECK_OBSERVED_PATHS_H

#include "comm/fabric/counters.h"
#include "run/trial.h"

#define GS_NVLINK_DOMAINS "nvlink_domain" /* among the texts that gs_observe_paths keeps */

/* Adds the least that so many runs of the plan move between this rank and its node, and beyond.
 * A level that they may or may not use gets one byte, which no counter can confirm. */
void gs_count_traffic(const gs_world *world, const gs_plan *plan, int64_t runs,
                      int64_t bytes[GS_LEVELS]);

/* Collective, after this rank has moved at least `bytes`. `before` was read ahead of that. */
gs_status gs_observe_paths(const gs_trial *trial, const int64_t bytes[GS_LEVELS],
                           const gs_counters *before);

#endif
