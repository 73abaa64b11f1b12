/* SUMMA: plain 2D blocks. The owners of a panel broadcast it along their grid row or column. */
#include "plan/pipeline/pipeline.h"

static gs_range block_of(const gs_panel_group *panel_group, int member)
{
    return gs_split(panel_group->layer, panel_group->group.size, panel_group->unit, member);
}

static gs_range slice(const gs_panel_group *panel_group, int member)
{
    return gs_range_overlap(panel_group->panel, block_of(panel_group, member));
}

static int first_owner(const gs_panel_group *panel_group)
{
    int low = 0, high = panel_group->group.size - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (gs_range_end(block_of(panel_group, middle)) > panel_group->panel.start)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Blocks thinner than the panel arrive as separate messages, and join up in the buffer. */
static void exchange(gs_plan *plan, const gs_panel_group *panel_group, const gs_view *message)
{
    for (int root = first_owner(panel_group); root < panel_group->group.size; root++) {
        gs_range part = slice(panel_group, root);
        if (part.size == 0)
            break;
        int64_t offset =
            message->offset + (part.start - panel_group->panel.start) * message->stride[0];
        gs_plan_add_op(plan, (gs_op){.kind = GS_OP_BROADCAST,
                                     .group = panel_group->group,
                                     .peer = root,
                                     .buffer = message->buffer,
                                     .offset = offset,
                                     .count = part.size * message->stride[0]});
    }
}

static const gs_exchange_ops by_broadcast = {.slice = slice, .exchange = exchange};

const gs_algorithm gs_summa = {
    .name = "summa",
    .schedule = &gs_pipeline,
    .layered = true,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_CONTRACTED] = GS_AXIS_L},
    .write = gs_pipeline_write,
    .exchange_ops = &by_broadcast,
};
