/* Settles how a case will run on a number of ranks, or says what would fit instead. */
#ifndef GS_PLAN_SELECT_RESOLVE_H
#define GS_PLAN_SELECT_RESOLVE_H

#include "plan/algorithm.h"
#include "plan/problem/case.h"

typedef struct {
    gs_problem given;   /* as the user wrote it, after weak scaling: for rows and messages */
    gs_problem problem; /* the same, simplified: for planning */
    gs_choice choice;
    int64_t depth;                  /* of the deepest multiply */
    int64_t memory, bytes_received; /* the most on any rank */

} gs_fit;

/* GS_ERR_INPUT where the case cannot run on these ranks. Every rank gets the same answer. */
gs_status gs_fit_case(const gs_case *spec, const gs_choice *wish, const gs_machine *machine,
                      int ranks, gs_fit *fit);

#endif
