/* Stationary B: the grid splits k and n, so B never moves. It is stationary A on the mirrored
 * problem, C' = B' A'. Views name their indices, so the mirror's plan is already the problem's. */
#include "plan/pipeline/pipeline.h"

static gs_problem mirrored(gs_problem problem)
{
    const gs_problem given = problem;
    problem.operand[GS_A] = given.operand[GS_B];
    problem.operand[GS_B] = given.operand[GS_A];
    problem.lead[GS_ROWS] = given.lead[GS_COLUMNS];
    problem.lead[GS_COLUMNS] = given.lead[GS_ROWS];
    for (int i = 0; i < given.index_count; i++)
        if (given.role[i] <= GS_COLUMNS)
            problem.role[i] = given.role[i] == GS_ROWS ? GS_COLUMNS : GS_ROWS;
    return problem;
}

static void write_mirrored(gs_plan *plan, const gs_machine *machine, const gs_plan_params *params,
                           int rank)
{
    gs_algorithm algorithm = gs_stationary_b;
    algorithm.axis[GS_ROWS] = gs_stationary_b.axis[GS_COLUMNS];
    algorithm.axis[GS_COLUMNS] = gs_stationary_b.axis[GS_ROWS];
    gs_plan_params mirror = *params;
    mirror.algorithm = &algorithm;
    mirror.copies = params->copies & GS_COPY_C;
    for (int o = GS_A; o <= GS_B; o++) {
        /* BLAS conjugates only what it transposes, and the mirror transposes it back. */
        if (params->copies >> o & 1 || plan->problem.operand[o].conjugate)
            mirror.copies |= 1U << (GS_B - o);
    }
    plan->problem = mirrored(plan->problem);
    gs_pipeline_write(plan, machine, &mirror, rank);
    plan->problem = mirrored(plan->problem);
    plan->mirrored = true;
    for (int i = 0; i < plan->piece_count; i++)
        if (plan->pieces[i].operand != GS_C)
            plan->pieces[i].operand = GS_B - plan->pieces[i].operand;
}

const gs_algorithm gs_stationary_b = {
    .name = "stationary-b",
    .schedule = &gs_pipeline,
    .axis = {[GS_CONTRACTED] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_ROWS] = GS_AXIS_L},
    .write = write_mirrored,
    .exchange_ops = &gs_exchange_by_all_gather,
};
