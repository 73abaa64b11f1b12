#include "plan/pipeline/pipeline.h"

#include "base/sizes.h"
#include "plan/pipeline/layout.h"

/* A round is one panel of one tile. */
typedef struct {
    gs_plan *plan;
    gs_layout layout;
    int64_t held[2]; /* how much of the A and B blocks this tile's rounds have used */
    gs_view source[GS_RECV_BUFFERS][2]; /* where each round in flight finds its A and B */
    gs_view message[2];                 /* the latest messages */
} pipeline;

static const gs_scalar zero = {0, 0}, one = {1, 0};

static gs_view in_buffer(gs_view view, int buffer)
{
    view.buffer = buffer;
    return view;
}

/* The tile's columns of a view that holds all of the block's. */
static gs_view tile_of(const gs_layout *layout, gs_view view, gs_range tile)
{
    return gs_view_cut(view, gs_layout_line(layout, GS_COLUMNS), tile.start, tile.size);
}

static bool folds_k(const gs_layout *layout)
{
    return layout->arrangement.order[GS_CONTRACTED].folded > 1;
}

static void sum_lone_indices(pipeline *p, int operand)
{
    const gs_layout *layout = &p->layout;
    const gs_input *input = &layout->input[operand];
    if (input->block.buffer == input->given.buffer)
        return;
    if (!folds_k(layout)) {
        gs_plan_add_sum(p->plan, &input->given, &input->block, zero);
        return;
    }
    for (int64_t panel = 0, held = 0; panel < layout->panel_count; panel++) {
        gs_walk walk =
            gs_layout_walk(layout, GS_CONTRACTED, gs_layout_slice(layout, operand, panel));
        while (gs_walk_next(&walk)) {
            gs_view from = gs_walk_stored(&walk, input->given, held);
            gs_view to = gs_walk_stored(&walk, input->block, held);
            gs_plan_add_sum(p->plan, &from, &to, zero);
        }
        held += walk.range.size;
    }
}

/* A tile of a slice that lies in the block after `held` other steps of k, which is not folded. */
static gs_view own_view(const gs_layout *layout, int operand, gs_range tile, int64_t held,
                        int64_t depth)
{
    int k = gs_layout_line(layout, GS_CONTRACTED);
    return tile_of(layout, gs_view_cut(layout->input[operand].block, k, held, depth), tile);
}

/*
 * Packs such a tile of a slice into a flat view, which may be padded. On the compute lane a pack
 * has the whole device, and leaves the links to transfers.
 */
static void pack_own(pipeline *p, int operand, gs_range tile, int64_t held, gs_range slice,
                     const gs_view *place)
{
    const gs_layout *layout = &p->layout;
    if (!folds_k(layout)) {
        gs_view own = own_view(layout, operand, tile, held, slice.size);
        gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, &own, place, zero);
        return;
    }
    for (gs_walk walk = gs_layout_walk(layout, GS_CONTRACTED, slice); gs_walk_next(&walk);) {
        gs_view from =
            tile_of(layout, gs_walk_stored(&walk, layout->input[operand].block, held), tile);
        gs_view to = gs_walk_unfolded(&walk, *place);
        gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, &from, &to, zero);
    }
    int k = gs_layout_line(layout, GS_CONTRACTED);
    gs_view padding =
        gs_view_cut(*place, k, slice.size, place->extent[gs_view_find(place, k)] - slice.size);
    gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, NULL, &padding, zero);
}

/* Returns where the panel will be once the round's transfer has ended. */
static gs_view fetch_input(pipeline *p, int operand, int64_t round)
{
    const gs_layout *layout = &p->layout;
    const gs_input *input = &layout->input[operand];
    gs_range tile = gs_layout_tile(layout, round / layout->panel_count);
    gs_panel_group panel_group =
        gs_layout_panel_group(layout, operand, round % layout->panel_count);
    panel_group.last = &p->message[operand];

    gs_range mine = layout->exchange_ops->slice(&panel_group, panel_group.group.self);
    int64_t held = p->held[operand];
    p->held[operand] += mine.size;
    gs_view own = own_view(layout, operand, tile, held, mine.size);
    if (panel_group.group.size == 1 || panel_group.sent == 0 || p->plan->depth == 0)
        return own;

    bool in_place = mine.size == panel_group.panel.size && !input->reordered;
    gs_view message = own;
    if (!in_place || mine.size < panel_group.sent || layout->exchange_ops->equal_slices ||
        !input->message_is_block || (operand == GS_B && layout->tile_count > 1)) {
        message = in_buffer(gs_layout_message(layout, operand, tile, panel_group.panel.size),
                            input->recv_buffer[round % GS_RECV_BUFFERS]);
        gs_view place = gs_view_cut(message, gs_layout_line(layout, GS_CONTRACTED),
                                    mine.start - panel_group.panel.start, mine.size);
        if (mine.size > 0)
            pack_own(p, operand, tile, held, mine, &place);
    }
    layout->exchange_ops->exchange(p->plan, &panel_group, &message);
    p->message[operand] = message;
    return in_place ? own : message;
}

static gs_view partial_of(const gs_layout *layout, int64_t tile)
{
    return in_buffer(gs_layout_partial(layout, gs_layout_tile(layout, tile), layout->partial_type),
                     layout->partial[tile % layout->partial_count]);
}

static gs_view sent_of(const gs_layout *layout, int64_t tile)
{
    return in_buffer(gs_layout_partial(layout, gs_layout_tile(layout, tile), layout->sent_type),
                     layout->sent[tile % layout->partial_count]);
}

/*
 * Returns the round's copy of an input for the GEMM library. A copy that only transposes follows
 * its transfer on the communication lane, and so takes the multiprocessors that the GEMM before it
 * leaves free.
 */
static gs_view packed_buffer(pipeline *p, int operand, int64_t round)
{
    const gs_layout *layout = &p->layout;
    gs_range tile = gs_layout_tile(layout, round / layout->panel_count);
    gs_range panel = gs_layout_panel(layout, round % layout->panel_count);
    const gs_input *input = &layout->input[operand];
    gs_view staged =
        in_buffer(gs_layout_packed_buffer(layout, operand, tile, panel.size),
                  input->packed_buffer[input->transposed ? round % GS_RECV_BUFFERS : 0]);
    if (operand == GS_A && layout->panel_count == 1 && round > 0 && !input->transposed)
        return staged; /* it is still there from the first tile */
    if (!gs_layout_exchanges(layout, operand))
        pack_own(p, operand, tile, panel.start, panel, &staged);
    else
        gs_plan_add_pack(p->plan, input->transposed ? GS_LANE_COMM : GS_LANE_COMPUTE,
                         &p->source[round % GS_RECV_BUFFERS][operand], &staged, zero);
    return staged;
}

static void fetch(pipeline *p, int64_t round)
{
    if (round % p->layout.panel_count == 0)
        p->held[GS_A] = p->held[GS_B] = 0;
    for (int o = GS_A; o <= GS_B; o++)
        p->source[round % GS_RECV_BUFFERS][o] = fetch_input(p, o, round);
    gs_plan_add_transfer(p->plan);
    gs_view *in = p->source[round % GS_RECV_BUFFERS];
    for (int o = GS_A; o <= GS_B; o++)
        if (p->layout.input[o].transposed && p->plan->depth > 0)
            in[o] = packed_buffer(p, o, round);
}

static void multiply(pipeline *p, int64_t round)
{
    const gs_layout *layout = &p->layout;
    int64_t tile_number = round / layout->panel_count;
    gs_range tile = gs_layout_tile(layout, tile_number);
    gs_view out = gs_layout_target(layout,
                                   layout->uses_partials ? partial_of(layout, tile_number)
                                                         : tile_of(layout, layout->c, tile),
                                   tile);
    int64_t panel = round % layout->panel_count;
    if (gs_view_elements(&out) == 0 || (panel > 0 && gs_layout_panel(layout, panel).size == 0))
        return;
    gs_view *in = p->source[round % GS_RECV_BUFFERS];
    for (int o = GS_A; o <= GS_B; o++)
        if (layout->input[o].packed_buffer[0] != GS_NO_BUFFER && !layout->input[o].transposed)
            in[o] = packed_buffer(p, o, round);
    gs_scalar first_beta = layout->uses_partials ? zero : layout->problem->beta;
    gs_plan_add_multiply(p->plan, &in[GS_A], &in[GS_B], &out, panel == 0 ? first_beta : one);
}

static void reduce(pipeline *p, int64_t tile)
{
    gs_view partial = partial_of(&p->layout, tile), sent = sent_of(&p->layout, tile);
    if (sent.buffer != partial.buffer)
        gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, &partial, &sent, zero);
    gs_plan_add_op(p->plan, (gs_op){.kind = GS_OP_REDUCE_SCATTER,
                                    .group = p->layout.layers,
                                    .buffer = sent.buffer,
                                    .count = gs_view_span(&sent) / p->layout.layers.size});
    gs_plan_add_transfer(p->plan);
}

static void store(pipeline *p, int64_t tile)
{
    const gs_layout *layout = &p->layout;
    gs_view share = gs_view_cut(sent_of(layout, tile), gs_layout_line(layout, GS_ROWS),
                                layout->c_rows.start, layout->c_rows.size);
    for (gs_walk walk = gs_layout_walk(layout, GS_ROWS, layout->c_rows); gs_walk_next(&walk);) {
        gs_view from = gs_walk_unfolded(&walk, share);
        gs_view to =
            tile_of(layout, gs_walk_stored(&walk, layout->c, 0), gs_layout_tile(layout, tile));
        gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, &from, &to, layout->problem->beta);
    }
}

void gs_pipeline_write(gs_plan *plan, const gs_machine *machine, const gs_plan_params *params,
                       int rank)
{
    pipeline p = {.plan = plan};
    const gs_layout *layout = &p.layout;
    plan->status = gs_layout_init(&p.layout, plan, machine, params, rank);
    if (plan->status != GS_OK || plan->buffers_only ||
        gs_problem_elements(&plan->problem, GS_C) == 0)
        return;

    for (int o = GS_A; o <= GS_B; o++)
        sum_lone_indices(&p, o);
    /* A reduced tile is stored a tile late, so that the compute lane does not wait for it. */
    int64_t late = layout->layers.size > 1;
    fetch(&p, 0);
    for (int64_t tile = 0, round = 0; tile < layout->tile_count; tile++) {
        for (int64_t panel = 0; panel < layout->panel_count; panel++, round++) {
            if (round + 1 < layout->tile_count * layout->panel_count)
                fetch(&p, round + 1);
            multiply(&p, round);
        }
        if (late)
            reduce(&p, tile);
        if (layout->uses_partials && tile >= late)
            store(&p, tile - late);
    }
    if (late)
        store(&p, layout->tile_count - 1);
}
