#include "plan/choose.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/cost.h"

enum {
    GRIDS_TRIED = 2,  /* of each algorithm, among those that fit */
    PANELS_TRIED = 4, /* on each grid, halving from the deepest that fits */
    SHALLOWEST = 16,
    MOST_ROUNDS = 8192, /* keeps planning quick, and a plan small */
    MOST_GRIDS = 256,   /* no rank count up to GS_MAX_RANKS has more divisors */
};

#define IMPOSSIBLE INT64_MAX

/* Times closer than this are a tie: the earlier algorithm wins, and within one the leaner choice.
 */
static const double TIE = 1.005;

typedef struct {
    const gs_problem *problem;
    const gs_machine *machine;
    const gs_choice *wish;
    int ranks;
} search;

typedef struct {
    gs_choice choice;
    double seconds;
    int64_t memory;
} candidate;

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
    return GS_OK;
}

static int by_seconds(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return b->choice.grid.side[GS_AXIS_P] - a->choice.grid.side[GS_AXIS_P];
}

/* The grids open to one algorithm, the most promising first. */
static int list_grids(const search *s, const gs_algorithm *algorithm, candidate list[MOST_GRIDS])
{
    int count = 0;
    if (!allows(s->wish, algorithm))
        return 0;
    if (grid_given(s->wish))
        list[count++].choice.grid = s->wish->grid;
    for (int p = 1; !grid_given(s->wish) && p * p <= s->ranks; p++) {
        if (s->ranks % p != 0)
            continue;
        list[count++].choice.grid = (gs_grid){{p, s->ranks / p, 1}};
        if (p * p != s->ranks)
            list[count++].choice.grid = (gs_grid){{s->ranks / p, p, 1}};
    }
    for (int i = 0; i < count; i++) {
        list[i].choice.algorithm = algorithm;
        list[i].seconds = gs_cost_rough(s->problem, s->machine, &list[i].choice);
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

static int64_t layer_depth(const search *s, const gs_choice *choice)
{
    return gs_max(1, gs_choice_block(choice, s->problem, GS_SUMMED, 0).size *
                         gs_problem_inner(s->problem, GS_SUMMED));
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

/* Lists the depths to try, deepest first. */
static int list_panels(const search *s, const gs_choice *choice, int64_t list[64])
{
    int count = 0;
    if (s->wish->panel > 0) {
        list[count++] = s->wish->panel;
        return count;
    }
    int64_t layer = layer_depth(s, choice);
    bool pools = gs_choice_parts(choice, GS_ROWS) > 1 || gs_choice_parts(choice, GS_COLUMNS) > 1;
    bool restages = s->problem->operand[GS_A].type == GS_FP8 && s->machine->fp8_quantum > 0;
    /* Without panel buffers to bound or transfers to overlap, one call is best. */
    if (!pools || layer <= 2 * s->machine->grain)
        list[count++] = layer;
    if (!pools && !restages)
        return count;
    int64_t rounds = layer * gs_min(256, 2 * (int64_t)gs_choice_parts(choice, GS_SUMMED) - 1);
    int64_t least = gs_max(SHALLOWEST, gs_power_of_two_below(rounds / (MOST_ROUNDS / 2)));
    int64_t depth = gs_power_of_two_below(gs_max(layer / 4, gs_min(layer - 1, s->machine->grain)));
    for (depth = gs_max(least, gs_min(depth, s->machine->deepest)); depth >= least; depth /= 2)
        list[count++] = aligned_depth(choice, depth);
    return count;
}

/* A choice may have too many steps. That rules out the choice, and leaves its reason in gs_error.
 */
static int64_t memory_of(const search *s, const gs_choice *choice)
{
    int64_t bytes;
    return gs_choice_memory(s->problem, s->machine, choice, &bytes) == GS_OK ? bytes : IMPOSSIBLE;
}

/* Rank 0 has the largest blocks, and the last rank waits longest for its first panel. */
static gs_status predict(const search *s, candidate *c)
{
    c->seconds = 0;
    for (int rank = 0; rank < s->ranks; rank += (int)gs_max(1, s->ranks - 1)) {
        gs_plan plan;
        double seconds = 0;
        GS_TRY(gs_plan_make(s->problem, s->machine, &c->choice, rank, &plan));
        gs_status status = gs_cost_of_plan(&plan, s->machine, &seconds);
        gs_plan_free(&plan);
        GS_TRY(status);
        c->seconds = fmax(c->seconds, seconds);
    }
    return GS_OK;
}

static bool better(const candidate *c, const candidate *best)
{
    if (c->choice.algorithm != best->choice.algorithm)
        return c->seconds * TIE < best->seconds;
    if (c->memory == best->memory)
        return c->seconds < best->seconds;
    return c->memory < best->memory ? c->seconds < best->seconds * TIE
                                    : c->seconds * TIE < best->seconds;
}

/* Tries the panels of one grid; `fitted` says whether any fit. */
static gs_status try_grid(const search *s, candidate c, candidate *best, bool *fitted)
{
    int64_t panels[64];
    int count = list_panels(s, &c.choice, panels), tried = 0;
    for (int i = 0; i < count && tried < PANELS_TRIED; i++) {
        c.choice.panel = panels[i];
        c.memory = memory_of(s, &c.choice);
        if (c.memory == IMPOSSIBLE || c.memory > s->machine->memory)
            continue;
        tried++;
        GS_TRY(predict(s, &c));
        if (!best->choice.algorithm || better(&c, best))
            *best = c;
    }
    *fitted = tried > 0;
    return GS_OK;
}

gs_status gs_choose(const gs_problem *problem, const gs_machine *machine, const gs_choice *wish,
                    int ranks, gs_choice *choice)
{
    GS_TRY(gs_wish_check(wish, ranks));
    const search s = {problem, machine, wish, ranks};
    candidate best = {0}, grids[MOST_GRIDS];
    for (int a = 0; a < gs_algorithm_count; a++) {
        int count = list_grids(&s, gs_algorithms[a], grids);
        for (int i = 0, tried = 0; i < count && tried < GRIDS_TRIED; i++) {
            /* The rough cost adds compute and transfers, so no plan takes under half of it. */
            if (best.choice.algorithm && grids[i].seconds > 2 * best.seconds)
                break;
            bool fitted;
            GS_TRY(try_grid(&s, grids[i], &best, &fitted));
            tried += fitted;
        }
    }
    *choice = best.choice;
    return GS_OK;
}

gs_status gs_choose_leanest(const gs_problem *problem, const gs_machine *machine,
                            const gs_choice *wish, int ranks, int64_t *bytes)
{
    const search s = {problem, machine, wish, ranks};
    candidate grids[MOST_GRIDS];
    *bytes = IMPOSSIBLE;
    bool fits = false;
    for (int a = 0; a < gs_algorithm_count; a++) {
        int count = list_grids(&s, gs_algorithms[a], grids);
        for (int i = 0; i < count && !fits; i++) {
            /* In between, memory only grows with depth; one panel may need the fewest buffers. */
            int64_t panels[64];
            int ends[] = {0, list_panels(&s, &grids[i].choice, panels) - 1};
            for (int e = 0; e < GS_COUNT(ends); e++) {
                grids[i].choice.panel = panels[ends[e]];
                *bytes = gs_min(*bytes, memory_of(&s, &grids[i].choice));
            }
            fits = *bytes != IMPOSSIBLE && *bytes <= machine->memory;
        }
    }
    return *bytes == IMPOSSIBLE ? GS_ERR_INPUT : GS_OK;
}
