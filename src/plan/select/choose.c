#include "plan/select/choose.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "base/text.h"
#include "plan/model/cost.h"
#include "plan/select/carriers.h"

enum {
    GRIDS_TRIED = 2,       /* of each algorithm, among those that fit */
    TILED_GRIDS_TRIED = 4, /* its plans are short, and its rough cost is rougher */
    PANELS_TRIED = 6,      /* on each grid, halving from the deepest that fits while that pays */
};

/* After so many simulated steps on one algorithm's grids, no further plan of it is tried. */
enum { MAX_STEPS = 90000 };
enum { MAX_STEPS_REFINED = 600 }; /* the details of a longer plan are a small part of it */

typedef struct {
    gs_selection selection; /* its `chosen` is the best so far */
    /* The best so far on the present grid. Stages matter far more to a plan that leaves k whole, so
     * that one is refined apart from those that cut it. */
    gs_contender on_grid[2];
    int64_t steps; /* simulated for the present list of grids */
} search_state;

const char *const gs_loss_reasons[GS_LOSSES] = {
    [GS_LOST_SLOWER] = "a higher score",
    [GS_LOST_TRIED_LATER] = "a tie, which the plan tried first wins",
    [GS_LOST_MORE_LAYERS] = "a tie, which fewer layers win",
    [GS_LOST_MORE_ROUNDS] = "a tie, within 2%, which fewer rounds of transfers win",
    [GS_LOST_MORE_MEMORY] = "a tie, which less memory wins",
    [GS_LOST_ROUGHLY] = "its rough cost is over 1.5 times the best score",
    [GS_LOST_REPEATS] = "on this grid it is allgather",
    [GS_LOST_NO_ROOM] = "it has no plan that fits the memory and the options"};

/* Times closer than this are a tie: the earlier algorithm or the flatter grid wins, and else the
 * leaner. */
static const double TIE = 1.005;
/* Each further round is one more wait for peers, which the model takes to be never late, and one
 * more pass over C, which a faster network would not hide. */
static const double FURTHER_ROUND = 1.02;
/* Neither shallower panels nor the error of a rough cost make up for this much. */
static const double HOPELESS = 1.5;

static bool fits(const gs_search *s, int64_t bytes)
{
    return bytes != GS_IMPOSSIBLE && bytes <= s->machine->memory;
}

/*
 * A network that nobody has measured may be far slower than the typical one, as sockets are beside
 * InfiniBand, or far faster, as NVLink between nodes is. So a candidate may lose 1% on the typical
 * one to gain 20% on either. The host's typical rate is only a guess, so there it may lose 4%.
 */
static const double OTHER_NETWORKS[] = {1.0 / 32, 8}, OTHER_WEIGHT = 0.05, GUESSED_WEIGHT = 0.2;

static gs_status predict(const gs_search *s, gs_contender *c, int64_t *steps)
{
    bool hedges = !s->machine->network_known && gs_grid_spans_nodes(c->params.grid);
    const int count = 1 + (hedges ? GS_COUNT(OTHER_NETWORKS) : 0);
    gs_machine machines[] = {*s->machine, *s->machine, *s->machine};
    for (int i = 1; i < count; i++)
        machines[i].network.between.rate *= OTHER_NETWORKS[i - 1];
    gs_cost costs[GS_COUNT(machines)];
    GS_TRY(gs_cost_of_params(s->problem, machines, count, &c->params, costs));
    *steps += count * costs[0].steps;
    c->steps = costs[0].steps;
    c->score_s = c->time_s = costs[0].total;
    for (int i = 1; i < count && c->time_s > 0; i++)
        c->score_s *=
            pow(costs[i].total / c->time_s, s->machine->file ? OTHER_WEIGHT : GUESSED_WEIGHT);
    return GS_OK;
}

/* Whether `c` beats `best`. `*tie_rule` is what settles it where the higher score wins or they are
 * equal. */
static bool better(const gs_contender *c, const gs_contender *best, gs_loss *tie_rule)
{
    bool other_algorithm = c->params.algorithm != best->params.algorithm;
    bool more_layers = c->params.grid.side[GS_AXIS_L] > best->params.grid.side[GS_AXIS_L];
    *tie_rule = GS_LOST_MORE_ROUNDS;
    if (!other_algorithm && c->rounds != best->rounds)
        return c->rounds > best->rounds ? c->score_s * FURTHER_ROUND < best->score_s
                                        : c->score_s < best->score_s * FURTHER_ROUND;
    *tie_rule = more_layers ? GS_LOST_MORE_LAYERS : GS_LOST_TRIED_LATER;
    if (other_algorithm || more_layers)
        return c->score_s * TIE < best->score_s;
    if (c->memory == best->memory)
        return c->score_s < best->score_s;
    *tie_rule = GS_LOST_MORE_MEMORY;
    return c->memory < best->memory ? c->score_s < best->score_s * TIE
                                    : c->score_s * TIE < best->score_s;
}

static void keep_rival(gs_selection *selection, const gs_contender *loser)
{
    const gs_plan_params *params = &loser->params;
    if (loser->loss >= GS_LOST_ROUGHLY && params->algorithm == selection->chosen.params.algorithm)
        return;
    int i = 0;
    for (; i < selection->rival_count; i++) {
        const gs_contender *kept = &selection->rivals[i];
        bool same_place = loser->loss >= GS_LOST_ROUGHLY || kept->loss >= GS_LOST_ROUGHLY ||
                          gs_grids_have_same_sides(kept->params.grid, params->grid);
        if (kept->params.algorithm == params->algorithm && same_place)
            break;
    }
    if (i == selection->rival_count && i < GS_MAX_RIVALS)
        selection->rivals[selection->rival_count++] = *loser;
    else if (i < selection->rival_count && loser->score_s < selection->rivals[i].score_s)
        selection->rivals[i] = *loser;
}

static void pass_over(search_state *so_far, const gs_candidate *grid, gs_loss loss)
{
    keep_rival(&so_far->selection,
               &(gs_contender){.params = grid->params, .score_s = INFINITY, .loss = loss});
}

static bool same_but_for_details(const gs_plan_params *a, const gs_plan_params *b)
{
    return a->algorithm == b->algorithm && a->panel == b->panel && a->strategy == b->strategy &&
           a->overlap == b->overlap && gs_grids_have_same_sides(a->grid, b->grid);
}

/* A plan that lost may win once it is refined, and is then no rival of itself. */
static void drop_rivals_like_chosen(gs_selection *selection)
{
    for (int i = selection->rival_count - 1; i >= 0; i--)
        if (same_but_for_details(&selection->rivals[i].params, &selection->chosen.params))
            selection->rivals[i] = selection->rivals[--selection->rival_count];
}

static void compete(gs_selection *selection, gs_contender c)
{
    gs_contender *best = &selection->chosen, loser = *best;
    if (!best->params.algorithm) {
        *best = c;
        return;
    }
    gs_loss tie_rule;
    *(better(&c, best, &tie_rule) ? best : &loser) = c;
    loser.loss = loser.score_s > best->score_s ? GS_LOST_SLOWER : tie_rule;
    loser.lost_to = best->params;
    drop_rivals_like_chosen(selection);
    if (!same_but_for_details(&loser.params, &best->params))
        keep_rival(selection, &loser);
}

static gs_status weigh(const gs_search *s, gs_contender *c, search_state *so_far)
{
    const int64_t depth = gs_plan_params_size(&c->params, s->problem, GS_CONTRACTED);
    const int *side = c->params.grid.side;
    const bool staged = c->params.algorithm->schedule->list_stages;
    const bool cuts_k = staged && c->params.panel < depth;
    if (staged)
        c->rounds = (cuts_k ? gs_ceil_div(depth, c->params.panel) : 1) +
                    (side[GS_AXIS_L] > 1 && side[GS_AXIS_P] * side[GS_AXIS_Q] > 1);
    GS_TRY(predict(s, c, &so_far->steps));
    compete(&so_far->selection, *c);
    gs_contender *best = &so_far->on_grid[cuts_k];
    /* A plan without overlap has nothing to refine. Under a pattern its only rival still does. */
    bool is_baseline = c->params.pattern != GS_NO_PATTERN && c->params.overlap == GS_OVERLAP_OFF;
    const bool wins =
        c->rounds == best->rounds ? c->score_s < best->score_s : better(c, best, &(gs_loss){0});
    if (wins && !is_baseline)
        *best = *c;
    return GS_OK;
}

static gs_status try_variants(const gs_search *s, const gs_plan_params *variants, int count,
                              int64_t memory, search_state *so_far)
{
    for (int i = 0; i < count && so_far->steps < MAX_STEPS; i++)
        GS_TRY(weigh(s, &(gs_contender){variants[i], .memory = memory}, so_far));
    return GS_OK;
}

/* Varies the stages and then the carriers of one of `on_grid`, neither of which changes memory. */
static gs_status refine(const gs_search *s, const gs_contender *best, search_state *so_far)
{
    if (!(best->score_s <= HOPELESS * so_far->selection.chosen.score_s) ||
        best->steps > MAX_STEPS_REFINED)
        return GS_OK;
    gs_plan_params stagings[GS_MAX_STAGINGS], carriers[GS_MAX_CARRIERS];
    const gs_schedule *schedule = best->params.algorithm->schedule;
    for (int round = 0; schedule->list_stages && round < GS_STAGING_ROUNDS; round++)
        GS_TRY(try_variants(s, stagings, schedule->list_stages(s, best->params, round, stagings),
                            best->memory, so_far));
    int count = gs_list_carriers(s, best->params, carriers);
    return try_variants(s, &carriers[1], count - 1, best->memory, so_far);
}

/* Tries the panels of one way on one grid. Notes whether any fit, and whether the deepest did. */
static gs_status try_way(const gs_search *s, const gs_plan_params *way, search_state *so_far,
                         bool *any, bool *deepest)
{
    const gs_schedule *schedule = way->algorithm->schedule;
    gs_plan_params carried[GS_MAX_CARRIERS];
    gs_list_carriers(s, *way, carried);
    int64_t panels[GS_MAX_DEPTHS];
    int count = schedule->list_panels(s, way, panels), tried = 0;
    double least = INFINITY;
    for (int i = 0; i < count && tried < PANELS_TRIED && so_far->steps < MAX_STEPS; i++) {
        gs_contender c = {.params = carried[0]};
        c.params.panel = panels[i];
        c.memory = schedule->fit(s, &c.params);
        if (!fits(s, c.memory))
            continue;
        tried++;
        *any = true;
        *deepest = *deepest || i == 0;
        GS_TRY(weigh(s, &c, so_far));
        bool hopeless = s->problem->tensors && tried > 2 &&
                        c.score_s > HOPELESS * so_far->selection.chosen.score_s;
        if (c.params.tiles <= 1 && (hopeless || c.score_s > TIE * least))
            break;
        least = fmin(least, c.score_s);
    }
    return GS_OK;
}

static gs_status try_grid(const gs_search *s, const gs_plan_params *params, search_state *so_far,
                          bool *any)
{
    gs_plan_params ways[GS_MAX_WAYS];
    int count = params->algorithm->schedule->list_ways(s, *params, ways);
    bool suffices[GS_MAX_WAYS] = {false};
    *any = false;
    so_far->on_grid[0] = so_far->on_grid[1] = (gs_contender){.score_s = INFINITY};
    for (int i = 0; i < count; i++) {
        /* Needless copies pay only by giving the GEMM better matrices, as copying all does. */
        bool needless = false;
        for (int j = 0; j < i && ways[i].copies != GS_COPY_ALL; j++)
            needless |= suffices[j] && ways[j].copies != ways[i].copies &&
                        (ways[j].copies & ~ways[i].copies) == 0 &&
                        (ways[j].strategy == GS_FUSED) == (ways[i].strategy == GS_FUSED) &&
                        ways[j].reduces_once == ways[i].reduces_once &&
                        ways[j].overlap == ways[i].overlap;
        if (!needless)
            GS_TRY(try_way(s, &ways[i], so_far, any, &suffices[i]));
    }
    for (int i = 0; *any && i < GS_COUNT(so_far->on_grid); i++)
        GS_TRY(refine(s, &so_far->on_grid[i], so_far));
    return GS_OK;
}

static gs_status try_grids(const gs_search *s, const gs_candidate *grids, int count,
                           search_state *so_far)
{
    const gs_contender *best = &so_far->selection.chosen;
    so_far->steps = 0;
    for (int i = 0, tried = 0; i < count && so_far->steps < MAX_STEPS; i++) {
        /* Rough costs flatter transfers, so a grid that needs none is tried whatever its place. */
        if (tried >= (grids->params.algorithm == &gs_tiled ? TILED_GRIDS_TRIED : GRIDS_TRIED) &&
            gs_plan_params_communicates(&grids[i].params))
            continue;
        if (best->params.algorithm && grids[i].seconds > HOPELESS * best->score_s) {
            pass_over(so_far, &grids[i], GS_LOST_ROUGHLY);
            break;
        }
        if (best->params.algorithm && !s->requested->algorithm &&
            gs_plan_params_repeats_another(&grids[i].params)) {
            pass_over(so_far, &grids[i], GS_LOST_REPEATS);
            continue;
        }
        bool fitted = false;
        if (gs_plan_params_owned_bytes(&grids[i].params, s->problem) <= s->machine->memory)
            GS_TRY(try_grid(s, &grids[i].params, so_far, &fitted));
        if (!fitted)
            pass_over(so_far, &grids[i], GS_LOST_NO_ROOM);
        tried += fitted;
    }
    return GS_OK;
}

static int by_score(const void *left, const void *right)
{
    const gs_contender *a = left, *b = right;
    return (a->score_s > b->score_s) - (a->score_s < b->score_s);
}

gs_status gs_choose(const gs_problem *problem, const gs_machine *machine,
                    const gs_plan_params *requested, int ranks, gs_plan_params *params,
                    gs_selection *selection)
{
    GS_TRY(gs_requested_check(requested, ranks));
    const gs_search s = {problem, machine, requested, ranks};
    GS_TRY(gs_batch_split_check(&s));
    search_state so_far = {0};
    gs_candidate grids[GS_MAX_GRIDS];
    for (int a = 0; a < gs_algorithm_count; a++)
        GS_TRY(try_grids(&s, grids, gs_list_grids(&s, gs_algorithms[a], grids), &so_far));
    for (int a = 0; a < gs_algorithm_count; a++)
        GS_TRY(try_grids(&s, grids, gs_list_layered_grids(&s, gs_algorithms[a], grids), &so_far));
    *params = so_far.selection.chosen.params;
    if (selection) {
        *selection = so_far.selection;
        qsort(selection->rivals, (size_t)selection->rival_count, sizeof(gs_contender), by_score);
    }
    return GS_OK;
}

typedef struct {
    int64_t bytes;
    /* Why the first candidate has no plan. It is the least demanding one, so its reason holds for
     * all that was requested, where a later one's reason may be only its own. */
    char reason[GS_MESSAGE_MAX];
} leanest;

static void lean_on_grid(const gs_search *s, const gs_plan_params *params, leanest *least)
{
    const gs_schedule *schedule = params->algorithm->schedule;
    gs_plan_params ways[GS_MAX_WAYS];
    for (int i = schedule->list_ways(s, *params, ways) - 1; i >= 0; i--) {
        int64_t panels[GS_MAX_DEPTHS];
        int count = schedule->list_panels(s, &ways[i], panels);
        for (int p = 0; p < count && !fits(s, least->bytes); p++) {
            /* In between, a GEMM's memory only grows with depth. */
            if (!s->problem->tensors && p > 0 && p < count - 1)
                continue;
            ways[i].panel = panels[p];
            int64_t bytes = schedule->fit(s, &ways[i]);
            if (bytes == GS_IMPOSSIBLE && !least->reason[0])
                gs_text_copy(least->reason, sizeof least->reason, gs_error());
            least->bytes = gs_min(least->bytes, bytes);
        }
    }
}

/* Lowers `least`, and stops at a candidate that fits in memory. */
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
