/* Rebuilds from a stored row the plan that it ran. */
#include <math.h>

#include "comm/transport/transport.h"
#include "plan/select/choose.h"
#include "plan/select/node_mapping.h"
#include "predict/from_results.h"
#include "predict/link_sample.h"
#include "record/stored_row.h"

static gs_status read_choice(const gs_row *row, const gs_problem *problem,
                             const gs_machine *machine, gs_plan_params *params)
{
    gs_plan_params requested;
    gs_grid block;
    GS_TRY(gs_stored_row_params(row, problem, &requested, &block));
    *params = requested;
    if (!row->overlap[0]) { /* the row is from before they held the whole plan */
        requested.carriers.ctas[0] = row->channels > 0 ? (int)row->channels : gs_nccl_ctas(0);
        GS_TRY(gs_choose(problem, machine, &requested, (int)row->ranks, params, NULL));
    }
    if (!params->algorithm)
        return GS_FAIL(GS_ERR_INPUT, "its plan does not fit its memory");
    if (gs_grid_ranks(params->grid) != row->ranks)
        return GS_FAIL(GS_ERR_INPUT, "its grid does not have its ranks");

    /* Without a placement, the ranks filled the grid row by row. */
    gs_map_nodes_in_order(&params->grid, machine->nodes);
    for (int axis = 0; axis < GS_SIDES && block.side[axis] > 0; axis++) {
        if (params->grid.side[axis] % block.side[axis] != 0)
            return GS_FAIL(GS_ERR_INPUT, "its placement does not divide its grid");
        params->grid.node[axis] = block.side[axis];
    }
    return GS_OK;
}

/* A lane is part of the iteration. If it took far longer alone, something else had the machine
 * then. */
static double lane_within(const gs_row *row, double lane_s, const char *name)
{
    if (!(lane_s > 1.25 * row->time_s))
        return lane_s;
    gs_log("--from: %s of %s on %d ranks is %.1f times time_s, so that run was disturbed; "
           "measure it again",
           name, row->extents, (int)row->ranks, lane_s / row->time_s);
    return row->time_s;
}

static gs_status add_product(gs_prediction_source *source, const gs_row *row,
                             const gs_machine *machine, gs_calibration_samples *evidence)
{
    gs_problem problem;
    gs_plan_params params;
    gs_speed speed;
    GS_TRY(gs_stored_row_problem(row, &problem));
    GS_TRY(read_choice(row, &problem, machine, &params));
    const gs_measured times = {
        row->time_s,
        {[GS_COMPUTATION] = lane_within(row, row->compute_only_s, "compute_only_s"),
         [GS_COMMUNICATION] = lane_within(row, row->comm_only_s, "comm_only_s")}};
    GS_TRY(gs_calibrate_case(&problem, &params, machine, &times, &speed, evidence));
    if (!isfinite(speed.factor))
        return GS_OK;
    GS_TRY(gs_grow(&source->speeds, source->speed_count, sizeof speed));
    source->speeds[source->speed_count++] = speed;
    return GS_OK;
}

gs_status gs_prediction_source_add_row(gs_prediction_source *source, const gs_row *row,
                                       const gs_machine *machine, gs_calibration_samples *evidence)
{
    if (row->kind == GS_KIND_LINKS)
        return gs_link_sample_add(row, machine, evidence);
    gs_status status = row->tflops > 0 ? add_product(source, row, machine, evidence) : GS_OK;
    if (status != GS_ERR_INPUT)
        return status;
    gs_log("--from: the row of %s is left out: %s", row->problem, gs_error());
    return GS_OK;
}
