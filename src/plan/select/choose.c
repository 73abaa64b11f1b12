#include "plan/select/choose.h"

#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "plan/model/cost.h"

enum {
    GRIDS_TRIED = 2,  /* of each algorithm, among those that fit */
    PANELS_TRIED = 6, /* on each grid, halving from the deepest that fits while that pays */
};

/* Of the plans that are played for one algorithm's grids. Past that, no further one is. */
enum { MAX_STEPS = 60000 };

/* The best so far, and the steps played for the present list of grids. */
typedef struct {
    gs_candidate best;
    int64_t steps;
} standing;

/* Times closer than this are a tie: the earlier algorithm or the flatter grid wins, and else the
 * leaner. */
static const double TIE = 1.005;
/* Neither shallower panels nor the error of a rough cost make up for this much. */
static const double HOPELESS = 1.5;

static bool fits(const gs_search *s, int64_t bytes)
{
    return bytes != GS_IMPOSSIBLE && bytes <= s->machine->memory;
}

/* A network that nobody has measured may be far slower than the typical one, as sockets are beside
 * InfiniBand. So a choice may lose 1% on the typical one to gain 20% on that. */
static const double SLOW_NETWORK = 32, SLOW_WEIGHT = 0.05;

static gs_status predict(const gs_search *s, gs_candidate *c, int64_t *steps)
{
    gs_machine machines[] = {*s->machine, *s->machine};
    machines[1].network.between.rate /= SLOW_NETWORK;
    bool hedges = !s->machine->network_known && c->params.grid.node[GS_AXIS_P] > 0;
    gs_cost costs[GS_COUNT(machines)];
    GS_TRY(gs_cost_of_choice(s->problem, machines, 1 + hedges, &c->params, costs));
    *steps += costs[0].steps;
    c->seconds = costs[0].total;
    if (hedges && c->seconds > 0)
        c->seconds *= pow(costs[1].total / costs[0].total, SLOW_WEIGHT);
    return GS_OK;
}

static bool better(const gs_candidate *c, const gs_candidate *best)
{
    if (c->params.algorithm != best->params.algorithm ||
        c->params.grid.side[GS_AXIS_L] > best->params.grid.side[GS_AXIS_L])
        return c->seconds * TIE < best->seconds;
    if (c->memory == best->memory)
        return c->seconds < best->seconds;
    return c->memory < best->memory ? c->seconds < best->seconds * TIE
                                    : c->seconds * TIE < best->seconds;
}

/* Tries the panels of one way on one grid, and notes whether any fit, and whether the deepest did.
 */
static gs_status try_way(const gs_search *s, const gs_plan_params *way, standing *so_far, bool *any,
                         bool *deepest)
{
    int64_t panels[GS_MAX_DEPTHS];
    int count = gs_list_panels(s, way, panels), tried = 0;
    double least = INFINITY;
    for (int i = 0; i < count && tried < PANELS_TRIED && so_far->steps < MAX_STEPS; i++) {
        gs_candidate c = {.params = *way};
        c.params.panel = panels[i];
        c.memory = gs_fit_tiles(s, &c.params);
        if (!fits(s, c.memory))
            continue;
        tried++;
        *any = true;
        *deepest = *deepest || i == 0;
        GS_TRY(predict(s, &c, &so_far->steps));
        if (!so_far->best.params.algorithm || better(&c, &so_far->best))
            so_far->best = c;
        bool hopeless =
            s->problem->tensors && tried > 2 && c.seconds > HOPELESS * so_far->best.seconds;
        if (c.params.tiles == 1 && (hopeless || c.seconds > TIE * least))
            break;
        least = fmin(least, c.seconds);
    }

    return GS_OK;
}

static gs_status try_grid(const gs_search *s, const gs_plan_params *params, standing *so_far,
                          bool *any)
{
    gs_plan_params ways[GS_MAX_WAYS];
    int count = gs_list_ways(s, *params, ways);
    bool suffices[GS_MAX_WAYS] = {false};
    *any = false;
    for (int i = 0; i < count; i++) {
        /* Needless copies pay only by giving the GEMM better matrices, as copying all does. */
        bool needless = false;
        for (int j = 0; j < i && ways[i].copies != GS_COPY_ALL; j++)
            needless |= suffices[j] && (ways[j].copies & ~ways[i].copies) == 0 &&
                        (ways[j].strategy == GS_FUSED) == (ways[i].strategy == GS_FUSED) &&
                        ways[j].reduces_once == ways[i].reduces_once;
        if (!needless)
            GS_TRY(try_way(s, &ways[i], so_far, any, &suffices[i]));
    }
    return GS_OK;
}

static gs_status try_grids(const gs_search *s, const gs_candidate *grids, int count,
                           standing *so_far)
{
    so_far->steps = 0;
    for (int i = 0, tried = 0; i < count && tried < GRIDS_TRIED && so_far->steps < MAX_STEPS; i++) {
        if (so_far->best.params.algorithm && grids[i].seconds > HOPELESS * so_far->best.seconds)
            break;
        if (gs_plan_params_owned_bytes(&grids[i].params, s->problem) > s->machine->memory)
            continue;
        if (so_far->best.params.algorithm && !s->requested->algorithm &&
            gs_plan_params_repeats_another(&grids[i].params))
            continue;
        bool fitted;
        GS_TRY(try_grid(s, &grids[i].params, so_far, &fitted));
        tried += fitted;
    }
    return GS_OK;
}

gs_status gs_choose(const gs_problem *problem, const gs_machine *machine,
                    const gs_plan_params *requested, int ranks, gs_plan_params *params)
{
    GS_TRY(gs_requested_check(requested, ranks));
    const gs_search s = {problem, machine, requested, ranks};
    standing so_far = {0};
    gs_candidate grids[GS_MAX_GRIDS];
    for (int a = 0; a < gs_algorithm_count; a++)
        GS_TRY(try_grids(&s, grids, gs_list_grids(&s, gs_algorithms[a], grids), &so_far));
    for (int a = 0; a < gs_algorithm_count; a++)
        GS_TRY(try_grids(&s, grids, gs_list_layered_grids(&s, gs_algorithms[a], grids), &so_far));
    *params = so_far.best.params;
    return GS_OK;
}

typedef struct {
    int64_t bytes;
    /* Why the first choice tried has no plan. It is the least demanding of those in the wish, so
     * its reason is the wish's, where a later one's may be only its own. */
    char reason[GS_MESSAGE_MAX];
} leanest;

static void lean_on_grid(const gs_search *s, const gs_plan_params *params, leanest *least)
{
    gs_plan_params ways[GS_MAX_WAYS];
    for (int i = gs_list_ways(s, *params, ways) - 1; i >= 0; i--) {
        int64_t panels[GS_MAX_DEPTHS];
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
    gs_candidate grids[GS_MAX_GRIDS];
    for (int a = 0; a < gs_algorithm_count; a++) {
        int count = gs_list_grids(s, gs_algorithms[a], grids);
        for (int i = 0; i < count && !fits(s, least->bytes); i++)
            if (gs_plan_params_owned_bytes(&grids[i].params, s->problem) < least->bytes)
                lean_on_grid(s, &grids[i].params, least);
    }
}

bool gs_choose_any_fits(const gs_problem *problem, const gs_machine *machine,
                        const gs_plan_params *requested, int ranks)
{
    leanest least = {.bytes = gs_min(machine->memory, GS_IMPOSSIBLE - 1) + 1};
    const gs_search s = {problem, machine, requested, ranks};
    find_leanest(&s, &least);
    return fits(&s, least.bytes);
}

gs_status gs_choose_leanest(const gs_problem *problem, const gs_machine *machine,
                            const gs_plan_params *requested, int ranks, int64_t *bytes)
{
    leanest least = {.bytes = GS_IMPOSSIBLE};
    find_leanest(&(gs_search){problem, machine, requested, ranks}, &least);
    *bytes = least.bytes;
    return least.bytes == GS_IMPOSSIBLE ? GS_FAIL(GS_ERR_INPUT, "%s", least.reason) : GS_OK;
}
