#include "predict/link_sample.h"

#include <string.h>

#include "base/text.h"
#include "plan/select/node_mapping.h"
#include "record/stored_row.h"
#include "run/links/link_case.h"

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

bool gs_link_sample_fits(const gs_row *row)
{
    return model_of(row) != NULL;
}

/*
 * Each rank's piece must be large, the more so on a fast link. On a slow one, even a small piece
 * takes far longer than any hop.
 */
bool gs_link_sample_is_long(const gs_row *row)
{
    const bool pairs = gs_text_equal(row->operation, gs_link_names[GS_LINK_SEND_RECEIVE]);
    const int64_t ranks = pairs ? 2 : row->ranks;
    return gs_stored_row_is_stream(row) ||
           row->bytes / ranks >= (row->time_s >= 100e-6 ? 2000000 : 8000000) ||
           (row->bytes >= 1000000 && row->time_s >= 300e-6 * (double)ranks);
}

gs_status gs_link_sample_add(const gs_row *row, const gs_machine *machine,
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
                             .is_short = !gs_link_sample_is_long(row)};
    gs_comm_volume_add_transfer(&timed.volume, GS_LANE_COMM, ops, count, machine);
    if (gs_stored_row_is_stream(row))
        timed.volume.hops_within = timed.volume.hops_between = timed.volume.launch_s = 0;
    return gs_calibration_samples_add(evidence, timed, machine);
}
