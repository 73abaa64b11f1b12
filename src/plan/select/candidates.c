#include "plan/select/candidates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "plan/select/node_mapping.h"
#include "plan/select/pattern_rules.h"

/* Returns the grid that the request leaves on that many ranks; all 0 if `auto` is to choose. */
static gs_grid fixed_grid(const gs_plan_params *requested, int ranks)
{
    return gs_grid_on(requested->pattern ? gs_pattern_grid(requested->pattern) : requested->grid,
                      ranks);
}

static bool is_given(gs_grid grid)
{
    return grid.side[GS_AXIS_P] > 0;
}

static bool allows(const gs_plan_params *requested, int ranks, const gs_algorithm *algorithm)
{
    return (!requested->algorithm || requested->algorithm == algorithm) &&
           gs_pattern_allows(requested, ranks, algorithm) &&
           (!algorithm->square || requested->overlap != GS_OVERLAP_OFF) &&
           (algorithm->layered || fixed_grid(requested, ranks).side[GS_AXIS_L] <= 1);
}

gs_status gs_requested_check(const gs_plan_params *requested, int ranks)
{
    const gs_grid asked = requested->grid, grid = fixed_grid(requested, ranks);
    GS_TRY(gs_pattern_check_request(requested, ranks));
    if (is_given(asked) && gs_grid_ranks(gs_grid_on(asked, ranks)) != ranks)
        return GS_FAIL(
            GS_ERR_INPUT,
            "the grid %s needs %s%d ranks, and there are %d; match them, or use --grid auto",
            gs_grid_format(asked).text, asked.rest ? "a multiple of " : "", gs_grid_ranks(asked),
            ranks);
    if (requested->overlap == GS_OVERLAP_OFF &&
        (requested->panel > 0 || (requested->algorithm && requested->algorithm->square)))
        return GS_FAIL(GS_ERR_INPUT,
                       "--overlap off makes one GEMM of the whole k, so it takes no %s",
                       requested->panel > 0 ? "--panel" : "--algorithm cannon");
    if (requested->algorithm && !allows(requested, ranks, requested->algorithm))
        return GS_FAIL(GS_ERR_INPUT, "%s takes a PxQ grid, not %s", requested->algorithm->name,
                       gs_grid_format(requested->grid).text);
    int side = (int)lround(sqrt(ranks));
    bool square =
        is_given(grid) ? grid.side[GS_AXIS_P] == grid.side[GS_AXIS_Q] : side * side == ranks;
    if (requested->algorithm && requested->algorithm->square && !square)
        return GS_FAIL(GS_ERR_INPUT,
                       "%s takes a square grid: 4, 9, 16 ... ranks, or a --grid such as 2x2x2",
                       requested->algorithm->name);
    return GS_OK;
}

static bool lacks_batch(const gs_search *s)
{
    return gs_problem_size(s->problem, GS_BATCH) == 1 &&
           fixed_grid(s->requested, s->ranks).side[GS_AXIS_B] > 1;
}

gs_status gs_batch_split_check(const gs_search *s)
{
    if (!lacks_batch(s))
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT,
                   "the fourth side of the grid %s splits a batch, and this case has none; use a "
                   "PxQ or PxQxL grid",
                   gs_grid_format(s->requested->grid).text);
}

static int by_seconds(const void *left, const void *right)
{
    const gs_candidate *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    const int *first = a->params.grid.side, *second = b->params.grid.side;
    const int axis = first[GS_AXIS_B] != second[GS_AXIS_B] ? GS_AXIS_B : GS_AXIS_P;
    return second[axis] - first[axis];
}

static gs_candidate mapped(const gs_search *s, const gs_algorithm *algorithm, gs_grid grid)
{
    const gs_plan_params *requested = s->requested;
    gs_candidate c = {
        .params = {.algorithm = algorithm,
                   .grid = grid,
                   .pattern = requested->pattern,
                   .overlap = requested->overlap == GS_OVERLAP_OFF ? GS_OVERLAP_OFF : GS_OVERLAP_ON,
                   .reduce_type = requested->reduce_type,
                   .stages = requested->stages}};
    c.seconds = gs_map_nodes(s->problem, s->machine, &c.params);
    return c;
}

/* The grids with that many layers and parts of the batch, whose other sides are `least` or more. */
static int list_in_layers(const gs_search *s, const gs_algorithm *algorithm, int layers, int parts,
                          int least, gs_candidate *list)
{
    int count = 0, ranks = s->ranks / layers / parts;
    for (int p = least; p * p <= ranks; p++) {
        if (ranks % p != 0 || (algorithm->square && p * p != ranks))
            continue;
        list[count++] = mapped(s, algorithm, (gs_grid){.side = {p, ranks / p, layers, parts}});
        if (p * p != ranks)
            list[count++] = mapped(s, algorithm, (gs_grid){.side = {ranks / p, p, layers, parts}});
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

/* Lists the grids, best first, that cut the batch into `parts`. */
typedef int (*grid_lister)(const gs_search *s, const gs_algorithm *algorithm, int parts,
                           gs_candidate *list);

static int list_flat(const gs_search *s, const gs_algorithm *algorithm, int parts,
                     gs_candidate *list)
{
    return list_in_layers(s, algorithm, 1, parts, 1, list);
}

static int list_layered(const gs_search *s, const gs_algorithm *algorithm, int parts,
                        gs_candidate *list)
{
    int count = 0;
    /* With a side of 1, the panel pipeline would be a stationary algorithm. */
    const int least = algorithm->schedule->sends_slices ? 1 : 2, ranks = s->ranks / parts;
    for (int layers = 2; least * least * layers <= ranks; layers++) {
        gs_candidate in_layers[GS_MAX_GRIDS];
        if (ranks % layers == 0 &&
            list_in_layers(s, algorithm, layers, parts, least, in_layers) > 0)
            list[count++] = in_layers[0];
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

/*
 * Lists all grids that keep the batch whole, and the best for each split of it. Two splits may
 * leave ranks idle: the first with a part for each product, and that over all ranks, which sends
 * nothing.
 */
static int list_over_batch(const gs_search *s, const gs_algorithm *algorithm, grid_lister lister,
                           gs_candidate *list)
{
    const int64_t batch = gs_problem_size(s->problem, GS_BATCH);
    int count = lister(s, algorithm, 1, list);
    for (int parts = 2, fewer = 1; parts <= s->ranks && batch > 1; parts++) {
        if (s->ranks % parts != 0 || (fewer >= batch && parts < s->ranks))
            continue;
        fewer = parts;
        gs_candidate split[GS_MAX_GRIDS];
        if (lister(s, algorithm, parts, split) > 0)
            list[count++] = split[0];
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

int gs_list_grids(const gs_search *s, const gs_algorithm *algorithm,
                  gs_candidate list[GS_MAX_GRIDS])
{
    /* On one rank, all that sets tiled apart is idle. */
    if (!allows(s->requested, s->ranks, algorithm) ||
        (algorithm == &gs_tiled && s->ranks == 1 && !s->requested->algorithm &&
         !s->requested->pattern))
        return 0;
    const gs_grid grid = fixed_grid(s->requested, s->ranks);
    if (!is_given(grid))
        return list_over_batch(s, algorithm, list_flat, list);
    if (gs_grid_ranks(grid) != s->ranks || lacks_batch(s))
        return 0;
    gs_grid sides = {0}; /* without the nodes that an earlier plan had */
    memcpy(sides.side, grid.side, sizeof sides.side);
    list[0] = mapped(s, algorithm, sides);
    return !algorithm->square || grid.side[GS_AXIS_P] == grid.side[GS_AXIS_Q];
}

int gs_list_layered_grids(const gs_search *s, const gs_algorithm *algorithm,
                          gs_candidate list[GS_MAX_GRIDS])
{
    if (!allows(s->requested, s->ranks, algorithm) || !algorithm->layered ||
        is_given(fixed_grid(s->requested, s->ranks)))
        return 0;
    return list_over_batch(s, algorithm, list_layered, list);
}
