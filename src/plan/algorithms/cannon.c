/* Cannon: on a square grid, blocks of A pass along the rows and blocks of B along the columns, from
 * neighbour to neighbour. They start skewed, so that every rank begins with a pair of its own. */
#include "plan/pipeline/pipeline.h"

static gs_range slice(const gs_pool *pool, int member)
{
    (void)member;
    return (gs_range){pool->panel.start, pool->turn == 0 ? pool->panel.size : 0};
}

/* Every message has the largest block's length, so that all ranks receive alike. */
static void exchange(gs_plan *plan, const gs_pool *pool, const gs_view *wire)
{
    const gs_group ring = pool->group;
    if (pool->turn == 0)
        return;
    gs_op op = {.kind = GS_OP_SEND,
                .group = ring,
                .peer = (ring.self + ring.size - 1) % ring.size,
                .buffer = pool->last->buffer,
                .offset = pool->last->offset,
                .count = pool->sent * wire->stride[0]};
    gs_plan_add_op(plan, op);
    op.kind = GS_OP_RECEIVE;
    op.peer = (ring.self + 1) % ring.size;
    op.buffer = wire->buffer;
    op.offset = wire->offset;
    gs_plan_add_op(plan, op);
}

static const gs_pooling by_shifting = {slice, exchange};

const gs_algorithm gs_cannon = {
    .name = "cannon",
    .layered = true,
    .rotates = true,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_SUMMED] = GS_AXIS_L},
    .write = gs_pipeline_write,
    .pooling = &by_shifting,
};
