/* Where a rank of the panel pipeline keeps its data: blocks, panels, tiles and buffers.
 * Whatever decides the shape of a message is the same on every rank. */
#ifndef GS_PLAN_LAYOUT_H
#define GS_PLAN_LAYOUT_H

#include "plan/pipeline.h"

enum { GS_SLOTS = 2, GS_MAX_PANELS = 1 << 16 };

/* A or B. */
typedef struct {
    gs_pool pool;       /* its `panel` is not set */
    gs_view block;      /* this rank's slices of every panel, one after the other */
    gs_operand on_wire; /* k slowest */
    bool wire_is_block; /* a run of k in the block is already a message */
    int slot[GS_SLOTS]; /* buffers for arriving panels */
    int stage;          /* buffer for a panel as the GEMM library needs it, or GS_NO_BUFFER */
} gs_input;

typedef struct {
    const gs_problem *problem;
    const gs_pooling *pooling;
    gs_range block[GS_SPLIT_ROLES]; /* the rows, columns and layer that this rank multiplies */
    gs_group layers;
    int64_t quantum; /* n and k of a multiply are padded to a multiple of this */

    /* Along the lead summed index, panels run: ramp, ramp, depth - 2 ramp, depth, depth ... */
    int64_t depth, ramp, panel_count;
    int64_t tile_width, tile_count; /* along the lead column index */

    gs_input input[2];
    gs_range c_rows; /* the rows of the block that this rank keeps */
    gs_view c;
    bool sums_apart; /* products collect in `partial` buffers, and reach C through a pack */
    int partial[GS_SLOTS];
} gs_layout;

/* Adds the buffers and the ownership to the plan. */
void gs_layout_init(gs_layout *layout, gs_plan *plan, const gs_machine *machine,
                    const gs_choice *choice, int rank);

gs_range gs_layout_panel(const gs_layout *layout, int64_t panel);
gs_range gs_layout_tile(const gs_layout *layout, int64_t tile);

/* How a tile's data lies in a slot, a stage and a partial buffer. The caller sets `buffer`. */
gs_view gs_layout_wire(const gs_layout *layout, int operand, gs_range tile, int64_t depth);
gs_view gs_layout_stage(const gs_layout *layout, int operand, gs_range tile, int64_t depth);
gs_view gs_layout_partial(const gs_layout *layout, gs_range tile);

#endif
