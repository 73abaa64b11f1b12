/* An estimate of the tiled kernel's time, good to about a tenth, for ranking its choices. */
#ifndef GS_KERNELS_FUSED_FUSED_COST_H
#define GS_KERNELS_FUSED_FUSED_COST_H

#include "kernels/fused/fused_plan.h"

typedef struct {
    gs_type type;
    int side[2]; /* rows, columns */
    int depth, layers, threads, warp_columns;
    int swept_steps; /* the most steps along k with which it can sweep */
} gs_tile_shape;

extern const gs_tile_shape gs_tile_shapes[GS_FUSED_SHAPE_COUNT];

/* A product as it lies in memory. */
typedef struct {
    gs_product product;
    int size[GS_OPERANDS];        /* bytes of an element */
    int aligned_run[GS_OPERANDS]; /* a power of two: the elements in each aligned, unbroken piece */
} gs_placed;

enum { GS_SECTOR_BYTES = 32 };

gs_placed gs_placed_of(const gs_product *product, const int alignment[GS_OPERANDS]);

/* Whether a group's runs consist of aligned, unbroken pieces of `width` elements. */
bool gs_placed_has_pieces(const gs_placed *placed, int operand, const gs_axis *axis, int group,
                          int width);

/* Returns the blocks that there are without sweeps. */
double gs_tiled_blocks(const gs_tiled *tiled);

/* Returns the estimate, which is infinite if there are too many blocks to launch. */
double gs_tiled_seconds(const gs_placed *placed, const gs_tiled *tiled,
                        const gs_fused_limits *limits);

#endif
