/* SUMMA: plain 2D blocks. The owners of a panel broadcast it along their grid row or column. */
#include "plan/pipeline/pipeline.h"

static gs_range block_of(const gs_pool *pool, int member)
{
    return gs_split(pool->layer, pool->group.size, pool->unit, member);
}

static gs_range slice(const gs_pool *pool, int member)
{
    return gs_range_overlap(pool->panel, block_of(pool, member));
}

static int first_owner(const gs_pool *pool)
{
    int low = 0, high = pool->group.size - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (gs_range_end(block_of(pool, middle)) > pool->panel.start)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Blocks thinner than the panel arrive as separate messages, and join up in the buffer. */
static void exchange(gs_plan *plan, const gs_pool *pool, const gs_view *wire)
{
    for (int root = first_owner(pool); root < pool->group.size; root++) {
        gs_range part = slice(pool, root);
        if (part.size == 0)
            break;
        int64_t offset = wire->offset + (part.start - pool->panel.start) * wire->stride[0];
        gs_plan_add_op(plan, (gs_op){.kind = GS_OP_BROADCAST,
                                     .group = pool->group,
                                     .peer = root,
                                     .buffer = wire->buffer,
                                     .offset = offset,
                                     .count = part.size * wire->stride[0]});
    }
}

static const gs_pooling by_broadcast = {slice, exchange};

const gs_algorithm gs_summa = {
    .name = "summa",
    .layered = true,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_SUMMED] = GS_AXIS_L},
    .write = gs_pipeline_write,
    .pooling = &by_broadcast,
};
