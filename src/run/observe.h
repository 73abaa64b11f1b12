/* Which links carried a case's data, and whether they are the ones that --interconnect asked for.
 */
#ifndef GS_RUN_OBSERVE_H
#define GS_RUN_OBSERVE_H

#include "comm/counters.h"
#include "run/trial.h"

/* Collective, after the timed iterations. `before` was read ahead of them. */
gs_status gs_observe_paths(const gs_trial *trial, const gs_executor *executor,
                           const gs_counters *before);

#endif
