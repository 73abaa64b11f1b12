/* How a side of the grid cuts one role's indices into blocks. */
#ifndef GS_PLAN_BLOCKS_H
#define GS_PLAN_BLOCKS_H

#include "plan/view.h"

/* Each index of the role is cut by a factor of the side. Block 0 is the largest along all. */
typedef struct {
    int count;
    uint8_t index[GS_MAX_ORDER];
    int factor[GS_MAX_ORDER];
    int64_t extent[GS_MAX_ORDER];
} gs_blocks;

/* The longest index takes the whole side, unless sharing it gives clearly smaller blocks. */
gs_blocks gs_blocks_of(const gs_problem *problem, gs_role role, int parts);

/* Narrows the role's indices in `box` to one block. */
void gs_blocks_cut(const gs_blocks *blocks, int place, gs_box *box);
int64_t gs_blocks_size(const gs_blocks *blocks, int place);

#endif
