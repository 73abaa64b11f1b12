/* The choices that a user's wish leaves open: grids, ways to multiply, panels and tiles. */
#ifndef GS_PLAN_SELECT_CANDIDATES_H
#define GS_PLAN_SELECT_CANDIDATES_H

#include "plan/algorithm.h"

enum {
    GS_MAX_GRIDS = 256, /* no rank count up to GS_MAX_RANKS has more divisors */
    GS_MAX_WAYS = 20,
    GS_MAX_DEPTHS = 64,
};

/* The memory of a choice that has no plan. */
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

/* Fails where no choice could satisfy the wish on that many ranks, whatever the problem. */
gs_status gs_requested_check(const gs_plan_params *requested, int ranks);

/* The grids open to one algorithm, seated on the nodes, the most promising first: the one asked
 * for or every PxQ; and where none is asked for, the best PxQxL of each L. */
int gs_list_grids(const gs_search *s, const gs_algorithm *algorithm,
                  gs_candidate list[GS_MAX_GRIDS]);
int gs_list_layered_grids(const gs_search *s, const gs_algorithm *algorithm,
                          gs_candidate list[GS_MAX_GRIDS]);

/* The ways to multiply locally. Those that take more layouts come later, and within a strategy
 * those with more copies. A GEMM's plan finds its own. Where C could be
 * reduced tile by tile, all come again with it in one piece. */
int gs_list_ways(const gs_search *s, gs_plan_params params, gs_plan_params list[GS_MAX_WAYS]);

/* The depths to try, deepest first. */
int gs_list_panels(const gs_search *s, const gs_plan_params *params, int64_t list[GS_MAX_DEPTHS]);

/* Cuts the columns into as few tiles as fit, or else into those that need the least memory, and
 * returns that memory. GS_IMPOSSIBLE leaves its reason in gs_error. */
int64_t gs_fit_tiles(const gs_search *s, gs_plan_params *params);

#endif
