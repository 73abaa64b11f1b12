/* All-gather: every member of a grid row or column owns a slice of every panel, so that all links
 * carry data at once, in both directions. */
#include "plan/pipeline/pipeline.h"

static gs_range slice(const gs_pool *pool, int member)
{
    return gs_split_equal(pool->panel, pool->group.size, member);
}

/* Short slices are the last ones, so their padding lands beyond the panel and is never read. */
static void exchange(gs_plan *plan, const gs_pool *pool, const gs_view *wire)
{
    gs_plan_add_op(plan, (gs_op){.kind = GS_OP_ALL_GATHER,
                                 .group = pool->group,
                                 .buffer = wire->buffer,
                                 .offset = wire->offset,
                                 .count = slice(pool, 0).size * wire->stride[0]});
}

const gs_pooling gs_pool_by_all_gather = {slice, exchange};

const gs_algorithm gs_allgather = {
    .name = "allgather",
    .layered = true,
    .equal_slices = true,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_SUMMED] = GS_AXIS_L},
    .write = gs_pipeline_write,
    .pooling = &gs_pool_by_all_gather,
};
