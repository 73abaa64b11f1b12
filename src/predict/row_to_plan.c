/* Rebuilds from a stored row the plan that it ran. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "comm/transport/transport.h"
#include "plan/select/choose.h"
#include "plan/select/node_mapping.h"
#include "predict/from_results.h"
#include "record/stored_row.h"
#include "run/links/links.h"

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

typedef struct {
    gs_link_operation operation;
    gs_op_kind kind;
    bool in_pieces, only_imported;
} link_model;

/* The operations that plans use, on all ranks. A log may have only others, which stand in. */
static const link_model *model_of(const gs_row *row)
{
    static const link_model used[] = {{GS_LINK_BROADCAST, GS_OP_BROADCAST, false, false},
                                      {GS_LINK_ALL_GATHER, GS_OP_ALL_GATHER, true, false},
                                      {GS_LINK_REDUCE_SCATTER, GS_OP_REDUCE_SCATTER, true, false},
                                      {GS_LINK_SEND_RECEIVE, GS_OP_RECEIVE, false, false},
                                      {GS_LINK_ALL_REDUCE, GS_OP_ALL_REDUCE, false, true},
                                      {GS_LINK_ALL_TO_ALL, GS_OP_ALL_TO_ALL, true, true}};
    if (row->ranks < 2 || row->bytes < 1 || strcmp(row->group, "world") != 0)
        return NULL;
    for (int i = 0; i < GS_COUNT(used); i++)
        if (strcmp(row->operation, gs_link_names[used[i].operation]) == 0 &&
            (!used[i].only_imported || row->mode == GS_MODE_IMPORTED))
            return &used[i];
    return NULL;
}

bool gs_prediction_source_fits_link(const gs_row *row)
{
    return model_of(row) != NULL;
}

/*
 * Each rank's piece must be large, the more so on a fast link. On a slow one, even a small piece
 * takes far longer than any hop.
 */
bool gs_prediction_source_is_long(const gs_row *row)
{
    const bool pairs = gs_text_equal(row->operation, gs_link_names[GS_LINK_SEND_RECEIVE]);
    const int64_t ranks = pairs ? 2 : row->ranks;
    return gs_stored_row_is_stream(row) ||
           row->bytes / ranks >= (row->time_s >= 100e-6 ? 2000000 : 8000000) ||
           (row->bytes >= 1000000 && row->time_s >= 300e-6 * (double)ranks);
}

static gs_status add_link(const gs_row *row, const gs_machine *machine,
                          gs_calibration_samples *evidence)
{
    const link_model *model = model_of(row);
    if (!model || !evidence)
        return GS_OK;
    gs_grid grid = {.side = {1, (int)row->ranks, 1}};
    gs_map_nodes_in_order(&grid, machine->nodes);
    gs_op op = {model->kind, gs_grid_group(grid, GS_AXIS_Q, 0), .type = GS_F32,
                .count = row->bytes / gs_types[GS_F32].size / (model->in_pieces ? row->ranks : 1)};
    gs_op ops[] = {op, op};
    int count = 1;
    if (op.kind == GS_OP_RECEIVE) { /* round a ring */
        ops[0].peer = op.group.size - 1;
        ops[count].kind = GS_OP_SEND;
        ops[count++].peer = 1;
    }
    gs_timed_volume timed = {.seconds = row->time_s,
                             .operation = gs_link_names[model->operation],
                             .ranks = (int)row->ranks,
                             .nodes = (int)row->nodes,
                             .message = (double)row->bytes,
                             .is_short = !gs_prediction_source_is_long(row)};
    gs_comm_volume_add_transfer(&timed.volume, GS_LANE_COMM, ops, count, machine);
    if (gs_stored_row_is_stream(row))
        timed.volume.hops_within = timed.volume.hops_between = timed.volume.launch_s = 0;
    return gs_calibration_samples_add(evidence, timed, machine);
}

gs_status gs_prediction_source_add_row(gs_prediction_source *source, const gs_row *row,
                                       const gs_machine *machine, gs_calibration_samples *evidence)
{
    if (row->kind == GS_KIND_LINKS)
        return add_link(row, machine, evidence);
    gs_status status = row->tflops > 0 ? add_product(source, row, machine, evidence) : GS_OK;
    if (status != GS_ERR_INPUT)
        return status;
    gs_log("--from: the row of %s is left out: %s", row->problem, gs_error());
    return GS_OK;
}
