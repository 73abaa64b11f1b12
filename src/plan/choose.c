#include "plan/choose.h"

#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "plan/cost.h"

enum {
    GRIDS_TRIED = 2,  /* of each algorithm, among those that fit */
    PANELS_TRIED = 4, /* on each grid, halving from the deepest that fits */
};

/* Times closer than this are a tie: the earlier algorithm wins, and within one the leaner. */
static const double TIE = 1.005;
/* Shallower panels do not make up for this much. */
static const double HOPELESS = 1.5;

static bool fits(const gs_search *s, int64_t bytes)
{
    return bytes != GS_IMPOSSIBLE && bytes <= s->machine->memory;
}

/* Rank 0 has the largest blocks, and the last rank waits longest for its first panel. */
static gs_status predict(const gs_search *s, gs_candidate *c)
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

static bool better(const gs_candidate *c, const gs_candidate *best)
{
    if (c->choice.algorithm != best->choice.algorithm)
        return c->seconds * TIE < best->seconds;
    if (c->memory == best->memory)
        return c->seconds < best->seconds;
    return c->memory < best->memory ? c->seconds < best->seconds * TIE
                                    : c->seconds * TIE < best->seconds;
}

/* Tries the panels of one way on one grid, and notes whether any fit, and whether the deepest did.
 */
static gs_status try_way(const gs_search *s, const gs_choice *way, gs_candidate *best, bool *any,
                         bool *deepest)
{
    int64_t panels[GS_MOST_DEPTHS];
    int count = gs_list_panels(s, way, panels), tried = 0;
    for (int i = 0; i < count && tried < PANELS_TRIED; i++) {
        gs_candidate c = {.choice = *way};
        c.choice.panel = panels[i];
        c.memory = gs_fit_tiles(s, &c.choice);
        if (!fits(s, c.memory))
            continue;
        tried++;
        *any = true;
        *deepest = *deepest || i == 0;
        GS_TRY(predict(s, &c));
        if (!best->choice.algorithm || better(&c, best))
            *best = c;
        if (s->problem->tensors && c.choice.tiles == 1 && c.seconds > HOPELESS * best->seconds)
            break;
    }

    return GS_OK;
}

static gs_status try_grid(const gs_search *s, const gs_choice *choice, gs_candidate *best,
                          bool *any)
{
    gs_choice ways[GS_MOST_WAYS];
    int count = gs_list_ways(s, *choice, ways);
    bool suffices[GS_MOST_WAYS] = {false};
    *any = false;
    for (int i = 0; i < count; i++) {
        /* Needless copies pay only by giving the GEMM better matrices, as copying all does. */
        bool needless = false;
        for (int j = 0; j < i && ways[i].copies != GS_COPY_ALL; j++)
            needless |= suffices[j] && (ways[j].copies & ~ways[i].copies) == 0 &&
                        (ways[j].strategy == GS_FUSED) == (ways[i].strategy == GS_FUSED);
        if (!needless)
            GS_TRY(try_way(s, &ways[i], best, any, &suffices[i]));
    }
    return GS_OK;
}

gs_status gs_choose(const gs_problem *problem, const gs_machine *machine, const gs_choice *wish,
                    int ranks, gs_choice *choice)
{
    GS_TRY(gs_wish_check(wish, ranks));
    const gs_search s = {problem, machine, wish, ranks};
    gs_candidate best = {0}, grids[GS_MOST_GRIDS];
    for (int a = 0; a < gs_algorithm_count; a++) {
        int count = gs_list_grids(&s, gs_algorithms[a], grids);
        for (int i = 0, tried = 0; i < count && tried < GRIDS_TRIED; i++) {
            /* The rough cost adds compute and transfers, so no plan takes under half of it. */
            if (best.choice.algorithm && grids[i].seconds > 2 * best.seconds)
                break;
            if (gs_choice_owned_bytes(&grids[i].choice, problem) > machine->memory)
                continue;
            bool fitted;
            GS_TRY(try_grid(&s, &grids[i].choice, &best, &fitted));
            tried += fitted;
        }
    }
    *choice = best.choice;
    return GS_OK;
}

typedef struct {
    int64_t bytes;
    /* Why the first choice tried has no plan. It is the least demanding of those in the wish, so
     * its reason is the wish's, where a later one's may be only its own. */
    char reason[GS_MESSAGE_MAX];
} leanest;

static void lean_on_grid(const gs_search *s, const gs_choice *choice, leanest *least)
{
    gs_choice ways[GS_MOST_WAYS];
    for (int i = gs_list_ways(s, *choice, ways) - 1; i >= 0; i--) {
        int64_t panels[GS_MOST_DEPTHS];
        int count = gs_list_panels(s, &ways[i], panels);
        for (int p = 0; p < count && !fits(s, least->bytes); p++) {
            /* In between, a GEMM's memory only grows with depth. */
            if (!s->problem->tensors && p > 0 && p < count - 1)
                continue;
            ways[i].panel = panels[p];
            int64_t bytes = gs_fit_tiles(s, &ways[i]);
            if (bytes == GS_IMPOSSIBLE && !least->reason[0])
                gs_text_copy(least->reason, sizeof least->reason, gs_error());
            least->bytes = gs_min(least->bytes, bytes);
        }
    }
}

/* Brings `least` down, and stops at a choice that fits. */
static void find_leanest(const gs_search *s, leanest *least)
{
    gs_candidate grids[GS_MOST_GRIDS];
    for (int a = 0; a < gs_algorithm_count; a++) {
        int count = gs_list_grids(s, gs_algorithms[a], grids);
        for (int i = 0; i < count && !fits(s, least->bytes); i++)
            if (gs_choice_owned_bytes(&grids[i].choice, s->problem) < least->bytes)
                lean_on_grid(s, &grids[i].choice, least);
    }
}

bool gs_choose_any_fits(const gs_problem *problem, const gs_machine *machine, const gs_choice *wish,
                        int ranks)
{
    leanest least = {.bytes = gs_min(machine->memory, GS_IMPOSSIBLE - 1) + 1};
    const gs_search s = {problem, machine, wish, ranks};
    find_leanest(&s, &least);
    return fits(&s, least.bytes);
}

gs_status gs_choose_leanest(const gs_problem *problem, const gs_machine *machine,
                            const gs_choice *wish, int ranks, int64_t *bytes)
{
    leanest least = {.bytes = GS_IMPOSSIBLE};
    find_leanest(&(gs_search){problem, machine, wish, ranks}, &least);
    *bytes = least.bytes;
    return least.bytes == GS_IMPOSSIBLE ? GS_FAIL(GS_ERR_INPUT, "%s", least.reason) : GS_OK;
}
