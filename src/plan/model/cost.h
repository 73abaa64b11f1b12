/* The model of time. It plays a rank's two lanes, as if no peer were ever late. */
#ifndef GS_PLAN_MODEL_COST_H
#define GS_PLAN_MODEL_COST_H

#include "plan/algorithm.h"

typedef struct {
    double total;
    double lane[GS_LANES]; /* each one alone */
    int rank;              /* whose total that is */
    int64_t steps;         /* that it took to find this out */
} gs_cost;

gs_status gs_cost_of_plan(const gs_plan *plan, const gs_plan_params *params,
                          const gs_machine *machine, gs_cost *cost);

/* Of the slowest rank, on each of `count` machines that differ in their rates alone. It settles the
 * choice's strategy. */
gs_status gs_cost_of_choice(const gs_problem *problem, const gs_machine *machines, int count,
                            gs_plan_params *params, gs_cost *costs);

#endif
