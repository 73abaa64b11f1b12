/*
 * Lists the candidates that `auto` chooses among, within what the user requested: grids, ways to
 * multiply, panels and tiles. Each gs_list_* function returns the length of its list.
 */
#ifndef GS_PLAN_SELECT_CANDIDATES_H
#define GS_PLAN_SELECT_CANDIDATES_H

#include "plan/algorithm.h"

enum {
    GS_MAX_GRIDS = 256, /* no rank count up to GS_MAX_RANKS has more divisors */
    GS_MAX_WAYS = 20,
    GS_MAX_DEPTHS = 64,
};

/* Stands for the memory of a candidate that has no plan. */
#define GS_IMPOSSIBLE INT64_MAX

typedef struct {
    const gs_problem *problem;
    const gs_machine *machine;
    const gs_plan_params *requested;
    int ranks;
} gs_search;

typedef struct {
    gs_plan_params params;
    double seconds;
    int64_t memory;
} gs_candidate;

/* Fails where no plan could satisfy the request on that many ranks, whatever the problem. */
gs_status gs_requested_check(const gs_plan_params *requested, int ranks);

/*
 * List one algorithm's grids, mapped to the nodes, the most promising first. The first function
 * gives the requested grid, or else every PxQ. The second gives the best PxQxL for each L, and none
 * if a grid was requested.
 */
int gs_list_grids(const gs_search *s, const gs_algorithm *algorithm,
                  gs_candidate list[GS_MAX_GRIDS]);
int gs_list_layered_grids(const gs_search *s, const gs_algorithm *algorithm,
                          gs_candidate list[GS_MAX_GRIDS]);

/*
 * Lists the ways to multiply locally, as variants of `params`. Strategies that accept more layouts
 * come later, and so do more copies within a strategy. A GEMM's plan finds its own strategy. Where
 * C could be reduced tile by tile, every way comes again with `reduces_once`.
 */
int gs_list_ways(const gs_search *s, gs_plan_params params, gs_plan_params list[GS_MAX_WAYS]);

/* Lists the panel depths to try, deepest first. */
int gs_list_panels(const gs_search *s, const gs_plan_params *params, int64_t list[GS_MAX_DEPTHS]);

/*
 * Cuts the columns into as few tiles as fit in memory, or else into those that need the least
 * memory, and returns that memory. After GS_IMPOSSIBLE, gs_error has the reason.
 */
int64_t gs_fit_tiles(const gs_search *s, gs_plan_params *params);

#endif
