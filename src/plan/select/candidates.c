#include "plan/select/candidates.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/select/node_mapping.h"

enum {
    SHALLOWEST = 16,
    MAX_ROUNDS = 8192, /* keeps planning quick, and a plan small */
};

static bool grid_given(const gs_plan_params *requested)
{
    return requested->grid.side[GS_AXIS_P] > 0;
}

static bool allows(const gs_plan_params *requested, const gs_algorithm *algorithm)
{
    return (!requested->algorithm || requested->algorithm == algorithm) &&
           (algorithm->layered || requested->grid.side[GS_AXIS_L] <= 1);
}

gs_status gs_requested_check(const gs_plan_params *requested, int ranks)
{
    if (grid_given(requested) && gs_grid_ranks(requested->grid) != ranks)
        return GS_FAIL(
            GS_ERR_INPUT,
            "the grid %s needs %d ranks, and there are %d; match them, or use --grid auto",
            gs_grid_format(requested->grid).text, gs_grid_ranks(requested->grid), ranks);
    if (requested->algorithm && !allows(requested, requested->algorithm))
        return GS_FAIL(GS_ERR_INPUT, "%s takes a PxQ grid, not %s", requested->algorithm->name,
                       gs_grid_format(requested->grid).text);
    int side = (int)lround(sqrt(ranks));
    bool square = grid_given(requested)
                      ? requested->grid.side[GS_AXIS_P] == requested->grid.side[GS_AXIS_Q]
                      : side * side == ranks;
    if (requested->algorithm && requested->algorithm->rotates && !square)
        return GS_FAIL(GS_ERR_INPUT,
                       "%s takes a square grid: 4, 9, 16 ... ranks, or a --grid such as 2x2x2",
                       requested->algorithm->name);
    return GS_OK;
}

static int by_seconds(const void *left, const void *right)
{
    const gs_candidate *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return b->params.grid.side[GS_AXIS_P] - a->params.grid.side[GS_AXIS_P];
}

static gs_candidate seated(const gs_search *s, const gs_algorithm *algorithm, int p, int q, int l)
{
    gs_candidate c = {.params = {.algorithm = algorithm, .grid = {.side = {p, q, l}}}};
    c.seconds = gs_map_nodes(s->problem, s->machine, &c.params);
    return c;
}

/* The grids of `layers` whose other sides are `least` or more. */
static int list_in_layers(const gs_search *s, const gs_algorithm *algorithm, int layers, int least,
                          gs_candidate *list)
{
    int count = 0, ranks = s->ranks / layers;
    for (int p = least; p * p <= ranks; p++) {
        if (ranks % p != 0 || (algorithm->rotates && p * p != ranks))
            continue;
        list[count++] = seated(s, algorithm, p, ranks / p, layers);
        if (p * p != ranks)
            list[count++] = seated(s, algorithm, ranks / p, p, layers);
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

int gs_list_grids(const gs_search *s, const gs_algorithm *algorithm,
                  gs_candidate list[GS_MAX_GRIDS])
{
    if (!allows(s->requested, algorithm))
        return 0;
    if (!grid_given(s->requested))
        return list_in_layers(s, algorithm, 1, 1, list);
    const int *side = s->requested->grid.side;
    list[0] = seated(s, algorithm, side[GS_AXIS_P], side[GS_AXIS_Q], side[GS_AXIS_L]);
    return !algorithm->rotates || side[GS_AXIS_P] == side[GS_AXIS_Q];
}

int gs_list_layered_grids(const gs_search *s, const gs_algorithm *algorithm,
                          gs_candidate list[GS_MAX_GRIDS])
{
    if (!allows(s->requested, algorithm) || !algorithm->layered || grid_given(s->requested))
        return 0;
    int count = 0;
    for (int layers = 2; 4 * layers <= s->ranks; layers++) {
        gs_candidate in_layers[GS_MAX_GRIDS];
        /* With a side of 1 it would be a stationary algorithm. */
        if (s->ranks % layers == 0 && list_in_layers(s, algorithm, layers, 2, in_layers) > 0)
            list[count++] = in_layers[0];
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

static int64_t layer_depth(const gs_search *s, const gs_plan_params *params)
{
    return gs_max(1, gs_plan_params_size(params, s->problem, GS_CONTRACTED));
}

/* Rounds a depth down so that panels stay aligned and, where it matters, slices equal. */
static int64_t aligned_depth(const gs_plan_params *params, int64_t depth)
{
    int64_t members = 1;
    if (params->algorithm->equal_slices)
        members =
            gs_lcm(gs_plan_params_parts(params, GS_ROWS), gs_plan_params_parts(params, GS_COLUMNS));
    for (int64_t alignment = 128; alignment >= SHALLOWEST; alignment /= 2) {
        int64_t unit = gs_lcm(alignment, members);
        if (unit <= depth)
            return depth / unit * unit;
    }
    /* Slices of one element or none would leave most of the group owning nothing. */
    return depth < members ? members : depth / members * members;
}

int gs_list_panels(const gs_search *s, const gs_plan_params *params, int64_t list[GS_MAX_DEPTHS])
{
    int count = 0;
    if (s->requested->panel > 0) {
        list[count++] = s->requested->panel;
        return count;
    }
    int64_t layer = layer_depth(s, params);
    bool pools =
        gs_plan_params_parts(params, GS_ROWS) > 1 || gs_plan_params_parts(params, GS_COLUMNS) > 1;
    bool restages = params->copies & GS_COPY_INPUTS ||
                    (params->strategy != GS_FUSED && s->problem->operand[GS_A].type == GS_FP8 &&
                     s->machine->fp8_pad_multiple > 0);
    /* Without panel buffers to bound or transfers to overlap, one call is best. It may be so
     * too where transfers cost more to start than they last. */
    if (!pools || layer <= s->machine->deepest)
        list[count++] = layer;
    if (!pools && !restages)
        return count;
    int64_t rounds =
        layer * gs_min(GS_MAX_TILES, 2 * (int64_t)gs_plan_params_parts(params, GS_CONTRACTED) - 1);
    int64_t least = gs_max(SHALLOWEST, gs_power_of_two_below(rounds / (MAX_ROUNDS / 2)));
    int64_t depth = gs_power_of_two_below(layer - 1);
    for (depth = gs_max(least, gs_min(depth, s->machine->deepest)); depth >= least; depth /= 2)
        list[count++] = aligned_depth(params, depth);
    return count;
}

static int64_t memory_of(const gs_search *s, const gs_plan_params *params)
{
    int64_t bytes;
    return gs_plan_params_memory(s->problem, s->machine, params, &bytes) == GS_OK ? bytes
                                                                                  : GS_IMPOSSIBLE;
}

int64_t gs_fit_tiles(const gs_search *s, gs_plan_params *params)
{
    params->tiles = 1;
    int64_t memory = memory_of(s, params);
    gs_plan_params more = *params;
    int64_t most = gs_min(GS_MAX_TILES, gs_plan_params_size(params, s->problem, GS_COLUMNS));
    while (s->problem->tensors && memory != GS_IMPOSSIBLE && memory > s->machine->memory &&
           more.tiles < most) {
        more.tiles *= 2;
        int64_t less = memory_of(s, &more);
        if (less < memory) {
            memory = less;
            *params = more;
        }
    }
    return memory;
}

int gs_list_ways(const gs_search *s, gs_plan_params params, gs_plan_params list[GS_MAX_WAYS])
{
    static const unsigned copies[] = {0,
                                      GS_COPY_A,
                                      GS_COPY_B,
                                      GS_COPY_C,
                                      GS_COPY_INPUTS,
                                      GS_COPY_A | GS_COPY_C,
                                      GS_COPY_B | GS_COPY_C,
                                      GS_COPY_ALL};
    int count = 0;
    if (!s->problem->tensors)
        list[count++] = params;
    for (params.strategy = GS_GEMM; s->problem->tensors && params.strategy <= GS_FUSED;
         params.strategy++) {
        for (int i = 0; i < GS_COUNT(copies); i++) {
            params.copies = copies[i];
            /* Where k is folded, even the fused kernel reads copies. */
            bool suits = params.strategy == GS_FUSED
                             ? copies[i] == 0 || copies[i] == GS_COPY_INPUTS
                             : (copies[i] == 0) == (params.strategy == GS_GEMM);
            if (suits && (!s->requested->strategy || s->requested->strategy == params.strategy))
                list[count++] = params;
        }
    }
    if (gs_plan_params_parts(&params, GS_CONTRACTED) == 1 ||
        (params.algorithm->layered && gs_plan_params_parts(&params, GS_COLUMNS) > 1))
        return count;
    for (int i = 0; i < count; i++) {
        list[count + i] = list[i];
        list[count + i].reduces_once = true;
    }
    return 2 * count;
}
