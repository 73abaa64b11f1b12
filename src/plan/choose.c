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
    MOST_WAYS = 10,
    MOST_GRIDS = 256, /* no rank count up to GS_MAX_RANKS has more divisors */
};

#define IMPOSSIBLE INT64_MAX

/* Times closer than this are a tie: the earlier algorithm wins, and within one the leaner choice.
 */
static const double TIE = 1.005;
/* Shallower panels do not make up for this much. */
static const double HOPELESS = 1.5;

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
        list[i].choice = (gs_choice){.algorithm = algorithm, .grid = list[i].choice.grid};
        list[i].seconds = gs_cost_rough(s->problem, s->machine, &list[i].choice);
    }
    qsort(list, (size_t)count, sizeof *list, by_seconds);
    return count;
}

static int64_t layer_depth(const search *s, const gs_choice *choice)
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
    bool restages = choice->copies & GS_COPY_INPUTS ||
                    (choice->strategy != GS_FUSED && s->problem->operand[GS_A].type == GS_FP8 &&
                     s->machine->fp8_quantum > 0);
    /* Without panel buffers to bound or transfers to overlap, one call is best. */
    if (!pools || layer <= 2 * s->machine->grain)
        list[count++] = layer;
    if (!pools && !restages)
        return count;
    int64_t rounds =
        layer * gs_min(GS_MOST_TILES, 2 * (int64_t)gs_choice_parts(choice, GS_SUMMED) - 1);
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
        c->choice.strategy = plan.strategy;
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

/* Cuts the columns into as few tiles as fit, or else into those that need the least memory. */
static int64_t fit_tiles(const search *s, gs_choice *choice)
{
    choice->tiles = 1;
    int64_t memory = memory_of(s, choice);
    gs_choice more = *choice;
    while (s->problem->tensors && memory != IMPOSSIBLE && memory > s->machine->memory &&
           more.tiles < GS_MOST_TILES) {
        more.tiles *= 2;
        int64_t less = memory_of(s, &more);
        if (less < memory) {
            memory = less;
            *choice = more;
        }
    }
    return memory;
}

/* Lists the ways to multiply locally, those with fewer copies first. A GEMM's plan finds its own.
 */
static int list_ways(const search *s, gs_choice choice, gs_choice list[MOST_WAYS])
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
    return count;
}

/* Tries the panels of one way on one grid; `fitted` says whether any fit. */
static gs_status try_way(const search *s, const gs_choice *way, candidate *best, bool *fitted)
{
    int64_t panels[64];
    int count = list_panels(s, way, panels), tried = 0;
    for (int i = 0; i < count && tried < PANELS_TRIED; i++) {
        candidate c = {.choice = *way};
        c.choice.panel = panels[i];
        c.memory = fit_tiles(s, &c.choice);
        if (c.memory == IMPOSSIBLE || c.memory > s->machine->memory)
            continue;
        tried++;
        GS_TRY(predict(s, &c));
        if (!best->choice.algorithm || better(&c, best))
            *best = c;
        if (s->problem->tensors && c.choice.tiles == 1 && c.seconds > HOPELESS * best->seconds)
            break;
    }
    *fitted = tried > 0;
    return GS_OK;
}

static gs_status try_grid(const search *s, const gs_choice *choice, candidate *best, bool *any)
{
    gs_choice ways[MOST_WAYS];
    int count = list_ways(s, *choice, ways);
    bool fitted[MOST_WAYS] = {false};
    *any = false;
    for (int i = 0; i < count; i++) {
        /* More copies than needed pay only by giving the GEMM better matrices, as copying all does.
         */
        bool needless = false;
        for (int j = 0; j < i && ways[i].copies != GS_COPY_ALL; j++)
            needless |= fitted[j] && (ways[j].copies & ~ways[i].copies) == 0 &&
                        (ways[j].strategy == GS_FUSED) == (ways[i].strategy == GS_FUSED);
        if (!needless)
            GS_TRY(try_way(s, &ways[i], best, &fitted[i]));
        *any = *any || fitted[i];
    }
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
            GS_TRY(try_grid(&s, &grids[i].choice, &best, &fitted));
            tried += fitted;
        }
    }
    *choice = best.choice;
    return GS_OK;
}

static int64_t leanest_on_grid(const search *s, const gs_choice *choice)
{
    gs_choice ways[MOST_WAYS];
    int64_t least = IMPOSSIBLE;
    for (int i = list_ways(s, *choice, ways) - 1; i >= 0; i--) {
        /* In between, a GEMM's memory only grows with depth; one panel may need the fewest buffers.
         */
        int64_t panels[64];
        int count = list_panels(s, &ways[i], panels);
        for (int p = 0; p < count; p++) {
            ways[i].panel = panels[p];
            if (s->problem->tensors || p == 0 || p == count - 1)
                least = gs_min(least, fit_tiles(s, &ways[i]));
        }
    }
    return least;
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
            *bytes = gs_min(*bytes, leanest_on_grid(&s, &grids[i].choice));
            fits = *bytes != IMPOSSIBLE && *bytes <= machine->memory;
        }
    }
    return *bytes == IMPOSSIBLE ? GS_ERR_INPUT : GS_OK;
}
