/* A simple model of time, from the machine's typical rates. It only ranks choices. */
#ifndef GS_PLAN_COST_H
#define GS_PLAN_COST_H

#include "plan/algorithm.h"

/* From block sizes alone, without a plan: good enough to discard most grids. */
double gs_cost_rough(const gs_problem *problem, const gs_machine *machine, const gs_choice *choice);

/* Plays the plan's two lanes, as if no peer were ever late. */
gs_status gs_cost_of_plan(const gs_plan *plan, const gs_machine *machine, double *seconds);

#endif
