/* Resolves `auto`: the algorithm, grid and panel that the cost model prefers and memory allows. */
#ifndef GS_PLAN_SELECT_CHOOSE_H
#define GS_PLAN_SELECT_CHOOSE_H

#include "plan/select/candidates.h"

/*
 * Why `auto` rejected a candidate; gs_loss_reasons has the text for each. Candidates with
 * GS_LOST_ROUGHLY or a later reason were rejected without being simulated.
 */
typedef enum {
    GS_LOST_SLOWER,
    GS_LOST_TRIED_LATER,
    GS_LOST_MORE_LAYERS,
    GS_LOST_MORE_ROUNDS,
    GS_LOST_MORE_MEMORY,
    GS_LOST_ROUGHLY,
    GS_LOST_REPEATS,
    GS_LOST_NO_ROOM,
} gs_loss;
enum { GS_LOSSES = GS_LOST_NO_ROOM + 1, GS_MAX_RIVALS = 32 };
extern const char *const gs_loss_reasons[GS_LOSSES];

/*
 * A candidate that `auto` considered. If it was not simulated, only the algorithm, the grid and
 * `loss` have a meaning.
 */
typedef struct {
    gs_plan_params params;
    int64_t memory, steps;
    double time_s; /* as predicted */
    /*
     * Candidates are ranked by this: `time_s`, weighted by the times on a slower and a faster
     * network if the real one was not measured.
     */
    double score_s;
    /* Of transfers in the tiled schedule: one for each panel, and one more if it both gathers and
     * reduces. 0 for the other schedules. */
    int64_t rounds;
    gs_loss loss;
    gs_plan_params lost_to; /* the candidate that beat it, which may itself have lost later */
} gs_contender;

/*
 * The outcome of a search, for `plan --explain`. `rivals` holds the best rejected candidate on each
 * grid of each algorithm, sorted by score. After them comes one grid for each algorithm of which no
 * plan was simulated.
 */
typedef struct {
    gs_contender chosen, rivals[GS_MAX_RIVALS];
    int rival_count;
} gs_selection;

/* Whether the machine's memory holds some plan that `requested` allows. */
bool gs_choose_any_fits(const gs_problem *problem, const gs_machine *machine,
                        const gs_plan_params *requested, int ranks);

/* Finds the least memory that a plan allowed by `requested` needs, but may stop at one that fits.
 * Fails, with the reason, where there is no such plan. */
gs_status gs_choose_leanest(const gs_problem *problem, const gs_machine *machine,
                            const gs_plan_params *requested, int ranks, int64_t *bytes);

/* Fills in what `requested` leaves to `auto`. `params->algorithm` is NULL if nothing fits, even
 * with the shallowest panel. `selection` may be NULL. */
gs_status gs_choose(const gs_problem *problem, const gs_machine *machine,
                    const gs_plan_params *requested, int ranks, gs_plan_params *params,
                    gs_selection *selection);

#endif
