#include "plan/model/cost.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "plan/model/cost_local.h"
#include "plan/model/cost_transfer.h"

enum { OPS_FOR_A_STEP = 8 }; /* so many operations take as long to plan */

typedef struct {
    double end;
    double moved; /* bytes, by this step and those before it, that no earlier multiply met */
} simulated;

typedef struct {
    simulated *steps; /* has an entry for GS_NO_STEP */
    double lane_end[GS_LANES];
    double dragged; /* how much of `moved` has slowed a multiply, or has passed while none ran */
} simulation;

static double start_of(simulation *sim, const gs_step *step)
{
    double start = sim->lane_end[step->lane];
    for (int lane = 0; lane < GS_LANES; lane++) {
        start = fmax(start, sim->steps[step->after[lane]].end);
        if (step->lane == GS_LANE_COMPUTE)
            sim->dragged = fmax(sim->dragged, sim->steps[step->after[lane]].moved);
    }
    return start;
}

/* A transfer slows the multiplies before it that still run, and else the next that does not wait
 * for it. */
static double simulate_transfer(simulation *sim, const gs_plan *plan, int number, double start,
                                const gs_machine *machine)
{
    const gs_step *step = &plan->steps[number];
    gs_comm_volume volume = {0};
    gs_comm_volume_add_transfer(&volume, step->lane, &plan->ops[step->first_op], step->op_count,
                                machine);
    double seconds = gs_comm_volume_seconds(&volume, &machine->network);
    double beside = fmin(1, fmax(0, sim->lane_end[GS_LANE_COMPUTE] - start) / seconds);
    sim->lane_end[GS_LANE_COMPUTE] += beside * volume.moved * machine->network.interference_s;
    sim->steps[number].moved += (1 - beside) * volume.moved;
    /* While a shared GPU switches between ranks, nothing multiplies. */
    if (machine->shared_gpu && step->lane == GS_LANE_COPY)
        sim->lane_end[GS_LANE_COMPUTE] += volume.launch_s;
    return seconds;
}

gs_status gs_cost_of_plan(const gs_plan *plan, const gs_plan_params *params,
                          const gs_machine *machine, gs_cost *cost, gs_step_time *times)
{
    simulated *before_first = calloc((size_t)plan->step_count + 1, sizeof *before_first);
    if (!before_first)
        return GS_NO_MEMORY();
    simulation sim = {.steps = before_first - GS_NO_STEP};
    double factor = gs_local_factor(&plan->problem, params, plan->depth, machine);
    double busy[GS_LANES] = {0};
    for (int i = 0; i < plan->step_count; i++) {
        const gs_step *step = &plan->steps[i];
        double start = start_of(&sim, step);
        sim.steps[i].moved = sim.steps[i - 1].moved;
        double seconds = step->kind == GS_STEP_TRANSFER
                             ? simulate_transfer(&sim, plan, i, start, machine)
                             : factor * gs_local_seconds(plan, step, machine);
        busy[step->lane] += seconds;
        if (step->kind == GS_STEP_MULTIPLY) {
            seconds += (sim.steps[i].moved - sim.dragged) * machine->network.interference_s;
            sim.dragged = sim.steps[i].moved;
        }
        if (times)
            times[i] = (gs_step_time){start, seconds};
        sim.lane_end[step->lane] = sim.steps[i].end = start + seconds;
    }
    free(before_first);
    *cost = (gs_cost){fmax(sim.lane_end[GS_LANE_COMPUTE],
                           fmax(sim.lane_end[GS_LANE_COMM], sim.lane_end[GS_LANE_COPY])),
                      {[GS_COMPUTATION] = busy[GS_LANE_COMPUTE],
                       [GS_COMMUNICATION] = fmax(busy[GS_LANE_COMM], busy[GS_LANE_COPY])},
                      .steps = plan->step_count + plan->op_count / OPS_FOR_A_STEP};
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
    for (int i = 0; i < GS_ACTIVITIES; i++)
        most->busy[i] = fmax(most->busy[i], cost.busy[i]);
    return GS_OK;
}

/*
 * Rank 0 has the largest blocks, and the last rank that shares its part of the batch waits longest
 * for its first panel.
 */
gs_status gs_cost_of_params(const gs_problem *problem, const gs_machine *machines, int count,
                            gs_plan_params *params, gs_cost *costs)
{
    const int *side = params->grid.side;
    const int last = gs_grid_rank(
        params->grid, (int[]){side[GS_AXIS_P] - 1, side[GS_AXIS_Q] - 1, side[GS_AXIS_L] - 1});
    for (int i = 0; i < count; i++)
        costs[i] = (gs_cost){0};
    for (int rank = 0; rank <= last; rank += (int)gs_max(1, last)) {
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
