/* The time of multiplies, packs and sums. */
#ifndef GS_PLAN_MODEL_COST_LOCAL_H
#define GS_PLAN_MODEL_COST_LOCAL_H

#include "plan/algorithm.h"

/* These two are at the typical rates. The second is of rank 0's whole product as one GEMM. */
double gs_local_seconds(const gs_plan *plan, const gs_step *step, const gs_machine *machine);
double gs_local_deep_seconds(const gs_problem *problem, const gs_plan_params *params,
                             const gs_machine *machine);

/* Where a plan with panels of that depth lies among the measured ones. Its `factor` is 1. */
gs_speed gs_local_shape(const gs_problem *problem, const gs_plan_params *params, int64_t depth);

/* What the typical times of such a plan are to be multiplied by on this machine. */
double gs_local_factor(const gs_problem *problem, const gs_plan_params *params, int64_t depth,
                       const gs_machine *machine);

#endif
