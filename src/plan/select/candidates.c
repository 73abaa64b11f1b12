#include "plan/select/candidates.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/select/node_mapping.h"

enum {
    SHALLOWEST = 16,
    MOST_ROUNDS = 8192, /* keeps planning quick, and a plan small */
};

static bool grid_given(const gs_choice *wish)
{
    return wish->grid.side[GS_AXIS_P] > 0;
}

static bool allows(const gs_choice *wish, const gs_algorithm *algorithm)
{
    return (!wish->algorithm || wish->algorithm == algorithm) &&
           (algorithm->layered || wish->grid.side[GS_AXIS_L] <= 1);
}

gs_status gs_wish_check(const gs_choice *wish, int ranks)
{
    if (grid_given(wish) && gs_grid_ranks(wish->grid) != ranks)
        return GS_FAIL(
            GS_ERR_INPUT,
            "the grid %s needs %d ranks, and there are %d; match them, or use --grid auto",
            gs_grid_format(wish->grid).text, gs_grid_ranks(wish->grid), ranks);
    if (wish->algorithm && !allows(wish, wish->algorithm))
        return GS_FAIL(GS_ERR_INPUT, "%s takes a PxQ grid, not %s", wish->algorithm->name,
                       gs_grid_format(wish->grid).text);
    int side = (int)lround(sqrt(ranks));
    bool square = grid_given(wish) ? wish->grid.side[GS_AXIS_P] == wish->grid.side[GS_AXIS_Q]
                                   : side * side == ranks;
    if (wish->algorithm && wish->algorithm->rotates && !square)
        return GS_FAIL(GS_ERR_INPUT,
                       "%s takes a square grid: 4, 9, 16 ... ranks, or a --grid such as 2x2x2",
                       wish->algorithm->name);
    return GS_OK;
}

static int by_seconds(const void *left, const void *right)
{
    const gs_candidate *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return b->choice.grid.side[GS_AXIS_P] - a->choice.grid.side[GS_AXIS_P];
}

static gs_candidate seated(const gs_search *s, const gs_algorithm *algorithm, int p, int q, int l)
{
    gs_candidate c = {.choice = {.algorithm = algorithm, .grid = {.side = {p, q, l}}}};
    c.seconds = gs_seat(s->problem, s->machine, &c.choice);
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
                  gs_candidate list[GS_MOST_GRIDS])
{
    if (!allows(s->wish, algorithm))
        return 0;
    if (!grid_given(s->wish))
        return list_in_layers(s, algorithm, 1, 1, list);
    const int *side = s->wish->grid.side;
    list[0] = seated(s, algorithm, side[GS_AXIS_P], side[GS_AXIS_Q], side[GS_AXIS_L]);
    return !algorithm->rotates || side[GS_AXIS_P] == side[GS_AXIS_Q];
}

int gs_list_layered_grids(const gs_search *s, const gs_algorithm *algorithm,
                          gs_candidate list[GS_MOST_GRIDS])
{
    if (!allows(s->wish, algorithm) || !algorithm->layered || grid_given(s->wish))
        return 0;
    int count = 0;
    for (int layers = 2; 4 * layers <= s->ranks; layers++) {
        gs_candidate in_layers[GS_MOST_GRIDS];
        /* With a side of 1 it would be a stationary algorithm. */
        if (s->ranks % layers == 0 && list_in_layers(s, algorithm, layers, 2, in_layers) > 0)
            list[count++] = in_layers[0];
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

static int64_t layer_depth(const gs_search *s, const gs_choice *choice)
{
    return gs_max(1, gs_choice_size(choice, s->problem, GS_SUMMED));
}

/* Rounds a depth down so that panels stay aligned and, where it matters, slices equal. */
static int64_t aligned_depth(const gs_choice *choice, int64_t depth)
{
    int64_t members = 1;
    if (choice->algorithm->equal_slices)
        members = gs_lcm(gs_choice_parts(choice, GS_ROWS), gs_choice_parts(choice, GS_COLUMNS));
    for (int64_t alignment = 128; alignment >= SHALLOWEST; alignment /= 2) {
        int64_t unit = gs_lcm(alignment, members);
        if (unit <= depth)
            return depth / unit * unit;
    }
    /* Slices of one element or none would leave most of the group owning nothing. */
    return depth < members ? members : depth / members * members;
}

int gs_list_panels(const gs_search *s, const gs_choice *choice, int64_t list[GS_MOST_DEPTHS])
{
    int count = 0;
    if (s->wish->panel > 0) {
        list[count++] = s->wish->panel;
        return count;
    }
    int64_t layer = layer_depth(s, choice);
    bool pools = gs_choice_parts(choice, GS_ROWS) > 1 || gs_choice_parts(choice, GS_COLUMNS) > 1;
    bool restages = choice->copies & GS_COPY_INPUTS ||
                    (choice->strategy != GS_FUSED && s->problem->operand[GS_A].type == GS_FP8 &&
                     s->machine->fp8_quantum > 0);
    /* Without panel buffers to bound or transfers to overlap, one call is best. It may be so
     * too where transfers cost more to start than they last. */
    if (!pools || layer <= s->machine->deepest)
        list[count++] = layer;
    if (!pools && !restages)
        return count;
    int64_t rounds =
        layer * gs_min(GS_MOST_TILES, 2 * (int64_t)gs_choice_parts(choice, GS_SUMMED) - 1);
    int64_t least = gs_max(SHALLOWEST, gs_power_of_two_below(rounds / (MOST_ROUNDS / 2)));
    int64_t depth = gs_power_of_two_below(layer - 1);
    for (depth = gs_max(least, gs_min(depth, s->machine->deepest)); depth >= least; depth /= 2)
        list[count++] = aligned_depth(choice, depth);
    return count;
}

static int64_t memory_of(const gs_search *s, const gs_choice *choice)
{
    int64_t bytes;
    return gs_choice_memory(s->problem, s->machine, choice, &bytes) == GS_OK ? bytes
                                                                             : GS_IMPOSSIBLE;
}

int64_t gs_fit_tiles(const gs_search *s, gs_choice *choice)
{
    choice->tiles = 1;
    int64_t memory = memory_of(s, choice);
    gs_choice more = *choice;
    int64_t most = gs_min(GS_MOST_TILES, gs_choice_size(choice, s->problem, GS_COLUMNS));
    while (s->problem->tensors && memory != GS_IMPOSSIBLE && memory > s->machine->memory &&
           more.tiles < most) {
        more.tiles *= 2;
        int64_t less = memory_of(s, &more);
        if (less < memory) {
            memory = less;
            *choice = more;
        }
    }
    return memory;
}

int gs_list_ways(const gs_search *s, gs_choice choice, gs_choice list[GS_MOST_WAYS])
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
        list[count++] = choice;
    for (choice.strategy = GS_GEMM; s->problem->tensors && choice.strategy <= GS_FUSED;
         choice.strategy++) {
        for (int i = 0; i < GS_COUNT(copies); i++) {
            choice.copies = copies[i];
            /* Where k is folded, even the fused kernel reads copies. */
            bool suits = choice.strategy == GS_FUSED
                             ? copies[i] == 0 || copies[i] == GS_COPY_INPUTS
                             : (copies[i] == 0) == (choice.strategy == GS_GEMM);
            if (suits && (!s->wish->strategy || s->wish->strategy == choice.strategy))
                list[count++] = choice;
        }
    }
    if (gs_choice_parts(&choice, GS_SUMMED) == 1 ||
        (choice.algorithm->layered && gs_choice_parts(&choice, GS_COLUMNS) > 1))
        return count;
    for (int i = 0; i < count; i++) {
        list[count + i] = list[i];
        list[count + i].reduces_once = true;
    }
    return 2 * count;
}
