/* Cannon: on a square grid, blocks of A pass along the rows and blocks of B along the columns, from
 * neighbour to neighbour. They start skewed, so that every rank begins with a pair of its own. */
#include "plan/pipeline/pipeline.h"

static gs_range slice(const gs_panel_group *panel_group, int member)
{
    (void)member;
    return (gs_range){panel_group->panel.start,
                      panel_group->shift == 0 ? panel_group->panel.size : 0};
}

/* Every message has the largest block's length, so that all ranks receive alike. */
static void exchange(gs_plan *plan, const gs_panel_group *panel_group, const gs_view *message)
{
    const gs_group ring = panel_group->group;
    if (panel_group->shift == 0)
        return;
    gs_op op = {.kind = GS_OP_SEND,
                .group = ring,
                .peer = (ring.self + ring.size - 1) % ring.size,
                .buffer = panel_group->last->buffer,
                .offset = panel_group->last->offset,
                .count = panel_group->sent * message->stride[0]};
    gs_plan_add_op(plan, op);
    op.kind = GS_OP_RECEIVE;
    op.peer = (ring.self + 1) % ring.size;
    op.buffer = message->buffer;
    op.offset = message->offset;
    gs_plan_add_op(plan, op);
}

static const gs_exchange_ops by_shifting = {.rotates = true, .slice = slice, .exchange = exchange};

const gs_algorithm gs_cannon = {
    .name = "cannon",
    .schedule = &gs_pipeline,
    .layered = true,
    .square = true,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_CONTRACTED] = GS_AXIS_L},
    .write = gs_pipeline_write,
    .exchange_ops = &by_shifting,
};
