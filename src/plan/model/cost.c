#include "plan/model/cost.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/model/cost_local.h"
#include "plan/model/cost_transfer.h"

typedef struct {
    double end;
    double moved; /* bytes, by this step and those before it */
} simulated;

gs_status gs_cost_of_plan(const gs_plan *plan, const gs_plan_params *params,
                          const gs_machine *machine, gs_cost *cost, gs_step_time *times)
{
    simulated *before_first = calloc((size_t)plan->step_count + 1, sizeof *before_first);
    if (!before_first)
        return GS_NO_MEMORY();
    simulated *steps = before_first - GS_NO_STEP;
    double factor = gs_local_factor(&plan->problem, params, plan->depth, machine);
    double lane_end[GS_LANES] = {0}, dragged = 0;
    *cost = (gs_cost){.steps = plan->step_count};
    for (int i = 0; i < plan->step_count; i++) {
        const gs_step *step = &plan->steps[i];
        double seconds, interference = 0;
        steps[i].moved = steps[i - 1].moved;
        if (step->kind == GS_STEP_TRANSFER) {
            gs_comm_volume volume = {0};
            gs_comm_volume_add_transfer(&volume, &plan->ops[step->first_op], step->op_count,
                                        machine);
            seconds = gs_comm_volume_seconds(&volume, &machine->network);
            steps[i].moved += volume.moved;
        } else {
            seconds = factor * gs_local_seconds(plan, step, machine);
        }
        /* A multiply runs beside the transfers that came before it and that it did not wait for. */
        if (step->lane == GS_LANE_COMPUTE)
            dragged = fmax(dragged, steps[step->after].moved);
        if (step->kind == GS_STEP_MULTIPLY) {
            interference = (steps[i].moved - dragged) * machine->network.interference_s;
            dragged = steps[i].moved;
        }
        cost->lane[step->lane] += seconds;
        double start = fmax(lane_end[step->lane], steps[step->after].end);
        steps[i].end = start + seconds + interference;
        if (times)
            times[i] = (gs_step_time){start, seconds + interference};
        lane_end[step->lane] = steps[i].end;
    }
    free(before_first);
    cost->total = fmax(lane_end[GS_LANE_COMPUTE], lane_end[GS_LANE_COMM]);
    return GS_OK;
}

static gs_status raise_to(const gs_plan *plan, int rank, const gs_plan_params *params,
                          const gs_machine *machine, gs_cost *most)
{
    gs_cost cost;
    GS_TRY(gs_cost_of_plan(plan, params, machine, &cost, NULL));
    most->steps += cost.steps;
    if (cost.total >= most->total) {
        most->total = cost.total;
        most->rank = rank;
    }
    for (int lane = 0; lane < GS_LANES; lane++)
        most->lane[lane] = fmax(most->lane[lane], cost.lane[lane]);
    return GS_OK;
}

/* Rank 0 has the largest blocks, and the last rank waits longest for its first panel. */
gs_status gs_cost_of_params(const gs_problem *problem, const gs_machine *machines, int count,
                            gs_plan_params *params, gs_cost *costs)
{
    int ranks = gs_grid_ranks(params->grid);
    for (int i = 0; i < count; i++)
        costs[i] = (gs_cost){0};
    for (int rank = 0; rank < ranks; rank += (int)gs_max(1, ranks - 1)) {
        gs_plan plan;
        GS_TRY(gs_plan_make(problem, machines, params, rank, &plan));
        params->strategy = plan.strategy;
        gs_status status = GS_OK;
        for (int i = 0; i < count && status == GS_OK; i++)
            status = raise_to(&plan, rank, params, &machines[i], &costs[i]);
        gs_plan_free(&plan);
        GS_TRY(status);
    }
    return GS_OK;
}
