/* Resolves `auto`: the algorithm, grid and panel that the cost model prefers and memory allows. */
#ifndef GS_PLAN_SELECT_CHOOSE_H
#define GS_PLAN_SELECT_CHOOSE_H

#include "plan/select/candidates.h"

/* Whether the machine's memory holds some choice within the wish. */
bool gs_choose_any_fits(const gs_problem *problem, const gs_machine *machine,
                        const gs_plan_params *requested, int ranks);

/* The least memory that a choice within the wish needs; it may stop at one that fits. Fails,
 * with the reason, where none has a plan. */
gs_status gs_choose_leanest(const gs_problem *problem, const gs_machine *machine,
                            const gs_plan_params *requested, int ranks, int64_t *bytes);

/* `choice->algorithm` is NULL if nothing fits. Panels get shallower before that is the answer. */
gs_status gs_choose(const gs_problem *problem, const gs_machine *machine,
                    const gs_plan_params *requested, int ranks, gs_plan_params *params);

#endif
