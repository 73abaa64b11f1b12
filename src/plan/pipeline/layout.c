#include "plan/pipeline/layout.h"

#include "base/sizes.h"

static int64_t panel_start(const gs_layout *layout, int64_t panel)
{
    if (layout->first_depth == 0)
        return panel * layout->depth;
    return panel <= 2 ? panel * layout->first_depth : (panel - 2) * layout->depth;
}

static gs_range stretch_of(const gs_layout *layout, int block, int64_t panel)
{
    const gs_panel_group *panel_group = &layout->input[GS_A].panel_group;
    gs_range whole = gs_split(panel_group->layer, layout->shifts, panel_group->unit, block);
    return gs_range_overlap(
        (gs_range){whole.start + panel / layout->shifts * layout->depth, layout->depth}, whole);
}

gs_range gs_layout_panel(const gs_layout *layout, int64_t panel)
{
    if (layout->shifts > 1)
        return stretch_of(layout, (int)((layout->first_block + panel) % layout->shifts), panel);
    int64_t start = panel_start(layout, panel);
    gs_range full = {start, panel_start(layout, panel + 1) - start};
    return gs_range_overlap(full, (gs_range){0, layout->length[GS_CONTRACTED]});
}

gs_range gs_layout_tile(const gs_layout *layout, int64_t tile)
{
    gs_range full = {tile * layout->tile_width, layout->tile_width};
    return gs_range_overlap(full, (gs_range){0, layout->length[GS_COLUMNS]});
}

gs_panel_group gs_layout_panel_group(const gs_layout *layout, int operand, int64_t panel)
{
    gs_panel_group panel_group = layout->input[operand].panel_group;
    panel_group.panel = gs_layout_panel(layout, panel);
    panel_group.shift = (int)(panel % layout->shifts);
    panel_group.sent =
        layout->shifts > 1 ? stretch_of(layout, 0, panel).size : panel_group.panel.size;
    return panel_group;
}

gs_range gs_layout_slice(const gs_layout *layout, int operand, int64_t panel)
{
    gs_panel_group panel_group = gs_layout_panel_group(layout, operand, panel);
    return layout->exchange_ops->slice(&panel_group, panel_group.group.self);
}

gs_walk gs_layout_walk(const gs_layout *layout, gs_role role, gs_range range)
{
    return gs_walk_of(&layout->arrangement.order[role], &layout->box, range);
}

/* The block with `columns` of its own, and `length` along the line of k, or for C of the rows. */
static gs_box flat_box(const gs_layout *layout, int operand, int64_t columns, int64_t length)
{
    gs_box box = layout->box;
    box.range[gs_layout_line(layout, GS_COLUMNS)].size = columns;
    gs_order_flatten(&layout->arrangement.order[operand == GS_C ? GS_ROWS : GS_CONTRACTED], length,
                     &box);
    return box;
}

/* A copy whose roles lie side by side. Its rows are the indices of its fastest role. */
static gs_view arranged(const gs_layout *layout, const gs_operand *order, const gs_box *box,
                        int64_t pad_multiple)
{
    gs_role fastest = layout->problem->role[order->index[order->order - 1]];
    return gs_view_padded(order, box, layout->arrangement.order[fastest].count, pad_multiple);
}

/* Lays out a block, or a copy in nearly the same order: dense for tensors, padded for matrices. */
static gs_view as_given(const gs_layout *layout, const gs_operand *order, const gs_box *box,
                        int64_t pad_multiple)
{
    return layout->problem->tensors ? gs_view_dense(order, box)
                                    : gs_view_padded(order, box, 1, pad_multiple);
}

gs_view gs_layout_block(const gs_layout *layout, int operand, const gs_operand *order,
                        int64_t length)
{
    gs_box box = flat_box(layout, operand, layout->length[GS_COLUMNS], length);
    bool padded = operand == GS_C && !layout->uses_partials;
    return as_given(layout, order, &box, padded ? layout->arrangement.pad_multiple : 1);
}

gs_view gs_layout_message(const gs_layout *layout, int operand, gs_range tile, int64_t depth)
{
    const gs_input *input = &layout->input[operand];
    gs_box box = flat_box(layout, operand, tile.size, depth);
    return (input->reordered ? arranged : as_given)(layout, &input->in_message, &box, 1);
}

gs_view gs_layout_packed_buffer(const gs_layout *layout, int operand, gs_range tile, int64_t depth)
{
    gs_role kept = operand == GS_A ? GS_ROWS : GS_COLUMNS;
    gs_operand order =
        gs_arranged(layout->problem, &layout->arrangement, operand,
                    layout->input[operand].staged_along_k ? kept : GS_CONTRACTED, true);
    gs_box box = flat_box(layout, operand, gs_round_up(tile.size, layout->unit[GS_COLUMNS]),
                          gs_round_up(depth, layout->unit[GS_CONTRACTED]));
    return arranged(layout, &order, &box, 1);
}

/* Rows are slowest and divide by the layers, so that each layer's share is one equal piece. */
gs_view gs_layout_partial(const gs_layout *layout, gs_range tile, gs_type type)
{
    bool layered = layout->layers.size > 1, moves = layered || gs_layout_copies(layout, GS_C);
    gs_operand order = layout->problem->operand[GS_C];
    if (moves)
        order = gs_arranged(layout->problem, &layout->arrangement, GS_C, GS_ROWS, !layered);
    order.type = type;
    gs_box box = flat_box(layout, GS_C, gs_round_up(tile.size, layout->unit[GS_COLUMNS]),
                          gs_round_up(layout->length[GS_ROWS], layout->layers.size));
    return (moves ? arranged : as_given)(layout, &order, &box, 1);
}

gs_view gs_layout_target(const gs_layout *layout, gs_view flat, gs_range tile)
{
    gs_walk rows = gs_layout_walk(layout, GS_ROWS, (gs_range){0, layout->length[GS_ROWS]});
    rows.box = layout->box;
    return gs_view_cut(gs_walk_unfolded(&rows, flat), gs_layout_line(layout, GS_COLUMNS), 0,
                       gs_round_up(tile.size, layout->unit[GS_COLUMNS]));
}

/* Lists the views that a multiply may read an input through, at their least convenient: as deep as
 * they get, and with gaps wherever some panel leaves them. */
static int sources_of(const gs_layout *layout, int operand, gs_view views[2])
{
    const gs_input *input = &layout->input[operand];
    gs_range tile = gs_layout_tile(layout, 0);
    int count = 0;
    if (gs_layout_packs(layout, operand)) {
        views[count++] = gs_layout_packed_buffer(layout, operand, tile, layout->depth);
        return count;
    }
    if (gs_layout_exchanges(layout, operand))
        views[count++] = gs_layout_message(layout, operand, tile, layout->depth);
    if (!input->reordered) {
        bool gaps = gs_layout_exchanges(layout, operand) || layout->panel_count > 1;
        gs_view own =
            gs_view_cut(gs_layout_block(layout, operand, &input->in_block, layout->depth + gaps),
                        gs_layout_line(layout, GS_CONTRACTED), 0, layout->depth);
        views[count++] = gs_view_cut(own, gs_layout_line(layout, GS_COLUMNS), 0, tile.size);
    }
    return count;
}

gs_status gs_layout_check_gemms(const gs_layout *layout)
{
    gs_range tile = gs_layout_tile(layout, 0);
    gs_view a[2], b[2];
    gs_view c = gs_layout_target(
        layout,
        layout->uses_partials ? gs_layout_partial(layout, tile, layout->partial_type) : layout->c,
        tile);
    int a_count = sources_of(layout, GS_A, a), b_count = sources_of(layout, GS_B, b);
    for (int i = 0; i < a_count * b_count; i++)
        GS_TRY(gs_check_gemm(layout->problem, &a[i % a_count], &b[i / a_count], &c));
    return GS_OK;
}
