/* The candidates for what carries a plan's transfers: copy engines, and the CTAs for each link. */
#ifndef GS_PLAN_SELECT_CARRIERS_H
#define GS_PLAN_SELECT_CARRIERS_H

#include "plan/algorithm.h"

enum { GS_MAX_CARRIERS = 6 };

/*
 * Lists the variants of `params` in their carriers, within what was requested, and returns their
 * number. There is always one, and the first is the likeliest to win.
 */
int gs_list_carriers(const gs_search *s, gs_plan_params params,
                     gs_plan_params list[GS_MAX_CARRIERS]);

#endif
