#include "kernels/wmma/wmma.h"

#include "kernels/wmma/wmma_tiles.h"

#define NAME(rows, columns, depth, stages, ...) #rows "x" #columns "x" #depth "x" #stages,
const char *const gs_wmma_tile_names[] = {GS_WMMA_TILES(NAME)};
const int gs_wmma_tile_count = sizeof gs_wmma_tile_names / sizeof *gs_wmma_tile_names;
