/* Resolves `auto`: the algorithm, grid and panel that the cost model prefers and memory allows. */
#ifndef GS_PLAN_SELECT_CHOOSE_H
#define GS_PLAN_SELECT_CHOOSE_H

#include "plan/select/candidates.h"

/* The rule by which a candidate dropped out. From GS_LOST_ROUGHLY on, it was not simulated. */
typedef enum {
    GS_LOST_SLOWER,
    GS_LOST_TRIED_LATER,
    GS_LOST_MORE_LAYERS,
    GS_LOST_CUTS_K,
    GS_LOST_MORE_MEMORY,
    GS_LOST_ROUGHLY,
    GS_LOST_REPEATS,
    GS_LOST_NO_ROOM,
} gs_loss;
enum { GS_LOSSES = GS_LOST_NO_ROOM + 1, GS_MAX_RIVALS = 32 };
extern const char *const gs_loss_reasons[GS_LOSSES];

/* A candidate that `auto` weighed. If not simulated, it has only an algorithm, grid and loss. */
typedef struct {
    gs_plan_params params;
    int64_t memory, steps;
    double time_s;  /* as predicted */
    double score_s; /* what is compared: the same, weighted for a network that may be slower or
                       faster */
    bool cuts_k;    /* it is tiled, and has several panels */
    gs_loss loss;
    gs_plan_params lost_to; /* the better of the two when they met */
} gs_rival;

/* How a choice was made. The rivals are the best loser on each grid of each algorithm, by score,
 * and then one grid of each algorithm that had none simulated. */
typedef struct {
    gs_rival chosen, rivals[GS_MAX_RIVALS];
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
