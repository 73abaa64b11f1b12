/* Lists the grids that `auto` chooses among, within what the user requested. */
#ifndef GS_PLAN_SELECT_CANDIDATES_H
#define GS_PLAN_SELECT_CANDIDATES_H

#include "plan/algorithm.h"

enum { GS_MAX_GRIDS = 256 }; /* no rank count up to GS_MAX_RANKS has more divisors */

typedef struct {
    gs_plan_params params;
    double seconds;
} gs_candidate;

/* Fails where no plan could satisfy the request on that many ranks, whatever the problem. */
gs_status gs_requested_check(const gs_plan_params *requested, int ranks);

/*
 * List one algorithm's grids, mapped to the nodes, the most promising first, and return their
 * number. The first function gives the requested grid, or else every PxQ. The second gives the best
 * PxQxL for each L, and none if a grid was requested.
 */
int gs_list_grids(const gs_search *s, const gs_algorithm *algorithm,
                  gs_candidate list[GS_MAX_GRIDS]);
int gs_list_layered_grids(const gs_search *s, const gs_algorithm *algorithm,
                          gs_candidate list[GS_MAX_GRIDS]);

#endif
