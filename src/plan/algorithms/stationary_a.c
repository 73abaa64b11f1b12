/* Stationary A: the grid splits m and k, so A never moves. B is gathered along grid columns, and C
 * is reduce-scattered along grid rows, one tile of its columns while the next is computed. */
#include "plan/pipeline/pipeline.h"

const gs_algorithm gs_stationary_a = {
    .name = "stationary-a",
    .schedule = &gs_pipeline,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_CONTRACTED] = GS_AXIS_Q, [GS_COLUMNS] = GS_AXIS_L},
    .write = gs_pipeline_write,
    .exchange_ops = &gs_exchange_by_all_gather,
};
