/* All-gather: every member of a grid row or column owns a slice of every panel, so that all links
 * carry data at once, in both directions. */
#include "plan/pipeline/pipeline.h"

static gs_range slice(const gs_panel_group *panel_group, int member)
{
    return gs_split_equal(panel_group->panel, panel_group->group.size, member);
}

/* Short slices are the last ones, so their padding lands beyond the panel and is never read. */
static void exchange(gs_plan *plan, const gs_panel_group *panel_group, const gs_view *message)
{
    gs_plan_add_op(plan, (gs_op){.kind = GS_OP_ALL_GATHER,
                                 .group = panel_group->group,
                                 .buffer = message->buffer,
                                 .offset = message->offset,
                                 .count = slice(panel_group, 0).size * message->stride[0]});
}

const gs_exchange_ops gs_exchange_by_all_gather = {
    .equal_slices = true, .slice = slice, .exchange = exchange};

const gs_algorithm gs_allgather = {
    .name = "allgather",
    .schedule = &gs_pipeline,
    .layered = true,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_CONTRACTED] = GS_AXIS_L},
    .write = gs_pipeline_write,
    .exchange_ops = &gs_exchange_by_all_gather,
};
