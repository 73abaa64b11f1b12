#include "plan/pipeline.h"

#include "base/sizes.h"
#include "plan/layout.h"

/* A round is one panel of one tile. */
typedef struct {
    gs_plan *plan;
    gs_layout layout;
    bool own_slot_needed;        /* even by a member that owns the whole panel */
    int64_t held[2];             /* how much of the A and B blocks this tile's rounds have used */
    gs_view source[GS_SLOTS][2]; /* where each round in flight finds its A and B */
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
    return gs_view_cut(view, layout->problem->lead[GS_COLUMNS],
                       tile.start - layout->block[GS_COLUMNS].start, tile.size);
}

/* Returns where the panel will be once the round's transfer has ended. */
static gs_view fetch_input(pipeline *p, int operand, int64_t round)
{
    const gs_layout *layout = &p->layout;
    const gs_input *input = &layout->input[operand];
    int k = layout->problem->lead[GS_SUMMED];
    gs_range tile = gs_layout_tile(layout, round / layout->panel_count);
    gs_pool pool = input->pool;
    pool.panel = gs_layout_panel(layout, round % layout->panel_count);

    gs_range mine = layout->pooling->slice(&pool, pool.group.self);
    gs_view own = tile_of(layout, gs_view_cut(input->block, k, p->held[operand], mine.size), tile);
    p->held[operand] += mine.size;
    if (pool.group.size == 1 || pool.panel.size == 0 || p->plan->depth == 0)
        return own;

    bool all_mine = mine.size == pool.panel.size;
    gs_view wire = own;
    if (!all_mine || p->own_slot_needed || !input->wire_is_block || layout->tile_count > 1) {
        wire = in_buffer(gs_layout_wire(layout, operand, tile, pool.panel.size),
                         input->slot[round % GS_SLOTS]);
        gs_view place = gs_view_cut(wire, k, mine.start - pool.panel.start, mine.size);
        /* On the compute lane a pack has the whole device, and leaves the links to transfers. */
        gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, &own, &place, zero);
    }
    layout->pooling->exchange(p->plan, &pool, &wire);
    return all_mine ? own : wire;
}

static void fetch(pipeline *p, int64_t round)
{
    if (round % p->layout.panel_count == 0)
        p->held[GS_A] = p->held[GS_B] = 0;
    for (int o = GS_A; o <= GS_B; o++)
        p->source[round % GS_SLOTS][o] = fetch_input(p, o, round);
    gs_plan_add_transfer(p->plan);
}

static gs_view partial_of(const gs_layout *layout, int64_t tile)
{
    return in_buffer(gs_layout_partial(layout, gs_layout_tile(layout, tile)),
                     layout->partial[tile % GS_SLOTS]);
}

static void multiply(pipeline *p, int64_t round)
{
    const gs_layout *layout = &p->layout;
    const gs_problem *problem = layout->problem;
    int64_t tile_number = round / layout->panel_count, panel = round % layout->panel_count;
    gs_range tile = gs_layout_tile(layout, tile_number);
    int64_t rows = layout->block[GS_ROWS].size, depth = gs_layout_panel(layout, panel).size;
    if (rows == 0 || tile.size == 0)
        return;

    gs_view *in = p->source[round % GS_SLOTS];
    for (int o = GS_A; o <= GS_B; o++) {
        if (layout->input[o].stage == GS_NO_BUFFER)
            continue;
        gs_view staged = in_buffer(gs_layout_stage(layout, o, tile, depth), layout->input[o].stage);
        gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, &in[o], &staged, zero);
        in[o] = staged;
    }
    gs_view out = layout->sums_apart ? partial_of(layout, tile_number) : layout->c;
    out = gs_view_cut(out, problem->lead[GS_ROWS], 0, rows);
    out = gs_view_cut(out, problem->lead[GS_COLUMNS], 0, gs_round_up(tile.size, layout->quantum));
    gs_scalar first_beta = layout->sums_apart ? zero : problem->beta;
    gs_plan_add_multiply(p->plan, &in[GS_A], &in[GS_B], &out, panel == 0 ? first_beta : one);
}

static void reduce(pipeline *p, int64_t tile)
{
    gs_view partial = partial_of(&p->layout, tile);
    gs_plan_add_op(p->plan, (gs_op){.kind = GS_OP_REDUCE_SCATTER,
                                    .group = p->layout.layers,
                                    .buffer = partial.buffer,
                                    .count = gs_view_span(&partial) / p->layout.layers.size});
    gs_plan_add_transfer(p->plan);
}

static void store(pipeline *p, int64_t tile)
{
    const gs_layout *layout = &p->layout;
    gs_view share =
        gs_view_cut(partial_of(layout, tile), layout->problem->lead[GS_ROWS],
                    layout->c_rows.start - layout->block[GS_ROWS].start, layout->c_rows.size);
    gs_view c = tile_of(layout, layout->c, gs_layout_tile(layout, tile));
    gs_plan_add_pack(p->plan, GS_LANE_COMPUTE, &share, &c, layout->problem->beta);
}

void gs_pipeline_write(gs_plan *plan, const gs_machine *machine, const gs_choice *choice, int rank)
{
    pipeline p = {.plan = plan, .own_slot_needed = choice->algorithm->equal_slices};
    const gs_layout *layout = &p.layout;
    gs_layout_init(&p.layout, plan, machine, choice, rank);
    if (plan->status != GS_OK || plan->buffers_only ||
        gs_problem_elements(&plan->problem, GS_C) == 0)
        return;

    fetch(&p, 0);
    for (int64_t tile = 0, round = 0; tile < layout->tile_count; tile++) {
        for (int64_t panel = 0; panel < layout->panel_count; panel++, round++) {
            if (round + 1 < layout->tile_count * layout->panel_count)
                fetch(&p, round + 1);
            multiply(&p, round);
        }
        if (layout->layers.size > 1)
            reduce(&p, tile);
        /* A tile late, so that the compute lane does not wait for the reduction. */
        if (tile > 0)
            store(&p, tile - 1);
    }
    if (layout->sums_apart)
        store(&p, layout->tile_count - 1);
}
