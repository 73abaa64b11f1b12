/* Settles how a case will run on a number of ranks, or says what would fit instead. */
#ifndef GS_PLAN_SELECT_RESOLVE_H
#define GS_PLAN_SELECT_RESOLVE_H

#include "plan/problem/case.h"
#include "plan/select/choose.h"

typedef struct {
    gs_problem given;   /* as the user wrote it, after weak scaling: for rows and messages */
    gs_problem problem; /* `given` after gs_problem_simplified: for planning */
    gs_plan_params params;
    int64_t depth;                  /* of the deepest multiply */
    int64_t memory, bytes_received; /* the most on any rank */
} gs_resolved_case;

/*
 * Fails with GS_ERR_INPUT where the case cannot run on these ranks. It is not collective, but every
 * rank gets the same answer.
 */
gs_status gs_case_resolve(const gs_case *spec, const gs_plan_params *requested,
                          const gs_machine *machine, int ranks, gs_resolved_case *resolved);

#endif
