/* Tiled: C grows tile by tile while slices of A and B arrive, and k is not cut into panels. */
#include "plan/tiled/tiled.h"

const gs_algorithm gs_tiled = {
    .name = "tiled",
    .schedule = &gs_tiled_schedule,
    .layered = true,
    .axis = {[GS_ROWS] = GS_AXIS_P, [GS_COLUMNS] = GS_AXIS_Q, [GS_CONTRACTED] = GS_AXIS_L},
    .write = gs_tiled_write,
};
