#include "plan/layout.h"

#include <inttypes.h>

#include "base/sizes.h"

static int64_t panels_in(const gs_layout *layout, int64_t length)
{
    if (layout->ramp > 0 && length <= 2 * layout->ramp)
        return gs_max(1, gs_ceil_div(length, layout->ramp));
    return gs_max(1, gs_ceil_div(length, layout->depth)) + (layout->ramp > 0 ? 2 : 0);
}

static int64_t panel_start(const gs_layout *layout, int64_t panel)
{
    if (layout->ramp == 0)
        return panel * layout->depth;
    return panel <= 2 ? panel * layout->ramp : (panel - 2) * layout->depth;
}

gs_range gs_layout_panel(const gs_layout *layout, int64_t panel)
{
    gs_range layer = layout->block[GS_SUMMED];
    int64_t start = panel_start(layout, panel);
    gs_range full = {layer.start + start, panel_start(layout, panel + 1) - start};
    return gs_range_overlap(full, layer);
}

gs_range gs_layout_tile(const gs_layout *layout, int64_t tile)
{
    gs_range columns = layout->block[GS_COLUMNS];
    gs_range full = {columns.start + tile * layout->tile_width, layout->tile_width};
    return gs_range_overlap(full, columns);
}

static gs_view shaped(const gs_layout *layout, const gs_operand *order, int64_t rows,
                      int64_t columns, int64_t depth, int64_t quantum)
{
    gs_box box = gs_box_of(layout->problem, (gs_range[]){{0, rows}, {0, columns}, {0, depth}});
    return gs_view_padded(order, &box, quantum);
}

gs_view gs_layout_wire(const gs_layout *layout, int operand, gs_range tile, int64_t depth)
{
    return shaped(layout, &layout->input[operand].on_wire, layout->block[GS_ROWS].size, tile.size,
                  depth, 1);
}

gs_view gs_layout_stage(const gs_layout *layout, int operand, gs_range tile, int64_t depth)
{
    const gs_problem *problem = layout->problem;
    gs_operand order = gs_layout_fastest(problem->operand[operand], problem->lead[GS_SUMMED]);
    return shaped(layout, &order, layout->block[GS_ROWS].size,
                  gs_round_up(tile.size, layout->quantum), gs_round_up(depth, layout->quantum), 1);
}

/* Rows are slowest and divide by the layers, so that each layer's share is one equal piece. */
gs_view gs_layout_partial(const gs_layout *layout, gs_range tile)
{
    const gs_problem *problem = layout->problem;
    gs_operand order = problem->operand[GS_C];
    order.type = gs_types[order.type].sum;
    if (layout->layers.size > 1)
        order = gs_layout_slowest(order, problem->lead[GS_ROWS]);
    return shaped(layout, &order, gs_round_up(layout->block[GS_ROWS].size, layout->layers.size),
                  tile.size, 0, layout->quantum);
}

/* Reducing a tile overlaps computing the next. Every tile needs all of A, so C is tiled only where
 * A stays in place. Two tiles of partial sums take no more room than the rank's own share of C. */
static void cut_tiles(gs_layout *layout, const gs_machine *machine)
{
    int64_t width = gs_max(1, layout->block[GS_COLUMNS].size);
    layout->tile_width = width;
    if (layout->layers.size > 1 && layout->input[GS_A].pool.group.size == 1) {
        int64_t tiles = gs_min(256, gs_max(4, 2 * (int64_t)layout->layers.size));
        layout->tile_width = gs_min(width, gs_round_up(gs_ceil_div(width, tiles), machine->grain));
    }
    layout->tile_count = gs_ceil_div(width, layout->tile_width);
}

/* The first panel's transfer has nothing to hide behind, so that panel comes in three parts. */
static void cut_panels(gs_layout *layout, const gs_machine *machine, const gs_choice *choice,
                       int64_t longest_layer)
{
    int64_t inner = gs_max(1, gs_problem_inner(layout->problem, GS_SUMMED));
    layout->depth = gs_max(1, gs_min(choice->panel / inner, longest_layer));
    int64_t members =
        gs_lcm(layout->input[GS_A].pool.group.size, layout->input[GS_B].pool.group.size);
    int64_t quarter = layout->depth / 4;
    if (members > 1 && layout->tile_count == 1 && longest_layer >= 2 * layout->depth &&
        quarter >= machine->grain) {
        int64_t unit = gs_max(layout->quantum, gs_min(64, machine->grain));
        if (choice->algorithm->equal_slices && gs_lcm(unit, members) <= quarter)
            unit = gs_lcm(unit, members);
        layout->ramp = quarter / unit * unit;
    }
    layout->panel_count = panels_in(layout, layout->block[GS_SUMMED].size);
}

/* Lists the rank's slices of an input, and returns their depth together. The block holds them one
 * after the other; without a block yet, this only measures. */
static int64_t own_slices(const gs_layout *layout, int operand, gs_plan *plan, const gs_view *block)
{
    gs_pool pool = layout->input[operand].pool;
    int64_t held = 0;
    for (int64_t panel = 0; panel < layout->panel_count; panel++) {
        pool.panel = gs_layout_panel(layout, panel);
        gs_range slice = layout->pooling->slice(&pool, pool.group.self);
        if (block && slice.size > 0) {
            gs_range leads[] = {layout->block[GS_ROWS], layout->block[GS_COLUMNS], slice};
            gs_box box = gs_box_of(layout->problem, leads);
            gs_view view = gs_view_cut(*block, layout->problem->lead[GS_SUMMED], held, slice.size);
            gs_plan_add_piece(plan, operand, &box, &view);
        }
        held += slice.size;
    }
    return held;
}

static void add_blocks(gs_layout *layout, gs_plan *plan)
{
    const gs_problem *problem = layout->problem;
    gs_range rows = layout->block[GS_ROWS], columns = layout->block[GS_COLUMNS];
    for (int o = GS_A; o <= GS_B; o++) {
        gs_view *block = &layout->input[o].block;
        int64_t depth = own_slices(layout, o, plan, NULL);
        *block = gs_plan_add_buffer(
            plan, shaped(layout, &problem->operand[o], rows.size, columns.size, depth, 1));
        if (!plan->buffers_only)
            own_slices(layout, o, plan, block);
    }
    layout->c_rows = gs_split_equal(rows, layout->layers.size, layout->layers.self);
    gs_box box = gs_box_of(problem, (gs_range[]){layout->c_rows, columns, {0, 0}});
    layout->c = gs_plan_add_buffer(plan, gs_view_padded(&problem->operand[GS_C], &box,
                                                        layout->sums_apart ? 1 : layout->quantum));
    gs_plan_add_piece(plan, GS_C, &box, &layout->c);
}

/* Whether every block of the role, on every rank, is a multiple of the quantum. */
static bool blocks_whole(const gs_layout *layout, const gs_choice *choice, gs_role role)
{
    int64_t extent = layout->problem->extent[layout->problem->lead[role]];
    int parts = gs_choice_parts(choice, role);
    return extent % layout->quantum == 0 &&
           (parts == 1 || gs_split_unit(extent, parts) % layout->quantum == 0);
}

static bool needs_stage(const gs_layout *layout, const gs_choice *choice, int operand)
{
    const gs_operand *order = &layout->problem->operand[operand];
    if (layout->quantum == 1)
        return false;
    if (layout->input[operand].pool.group.size > 1 ||
        order->index[order->order - 1] != layout->problem->lead[GS_SUMMED])
        return true;
    if (layout->depth % layout->quantum != 0 || !blocks_whole(layout, choice, GS_SUMMED))
        return true;
    return operand == GS_B && (!blocks_whole(layout, choice, GS_COLUMNS) ||
                               (layout->tile_count > 1 && layout->tile_width % layout->quantum));
}

static void add_scratch(gs_layout *layout, gs_plan *plan, const gs_choice *choice, int64_t rounds)
{
    gs_range tile = gs_layout_tile(layout, 0);
    for (int o = GS_A; o <= GS_B && plan->depth > 0; o++) {
        gs_input *input = &layout->input[o];
        int members = input->pool.group.size;
        int64_t room = gs_round_up(layout->depth, choice->algorithm->equal_slices ? members : 1);
        for (int i = 0; members > 1 && i < gs_min(GS_SLOTS, rounds); i++)
            input->slot[i] = gs_plan_add_buffer(plan, gs_layout_wire(layout, o, tile, room)).buffer;
        if (needs_stage(layout, choice, o)) {
            input->stage =
                gs_plan_add_buffer(plan, gs_layout_stage(layout, o, tile, layout->depth)).buffer;
            plan->repacks = true;
        }
    }
    for (int i = 0; layout->sums_apart && i < gs_min(GS_SLOTS, layout->tile_count); i++)
        layout->partial[i] = gs_plan_add_buffer(plan, gs_layout_partial(layout, tile)).buffer;
}

static gs_input input_of(const gs_problem *problem, int operand, gs_group group, gs_range layer,
                         int64_t longest_layer)
{
    const gs_operand *stored = &problem->operand[operand];
    gs_input input = {.pool = {group, layer, gs_split_unit(longest_layer, group.size), {0, 0}},
                      .on_wire = gs_layout_slowest(*stored, problem->lead[GS_SUMMED]),
                      .wire_is_block = stored->index[0] == problem->lead[GS_SUMMED],
                      .stage = GS_NO_BUFFER};
    /* BLAS conjugates only what it also transposes, so a pack that reorders conjugates too. */
    input.on_wire.conjugate = stored->conjugate && input.wire_is_block;
    return input;
}

/* A 16-bit C is rounded by every multiply, and libraries produce only the inputs' own 16-bit type
 * (either one from fp8). */
static bool must_sum_apart(const gs_layout *layout, int64_t most_panels)
{
    gs_type in = layout->problem->operand[GS_A].type, out = layout->problem->operand[GS_C].type;
    return layout->layers.size > 1 ||
           (gs_type_is_narrow(out) && (most_panels > 1 || (in != out && in != GS_FP8)));
}

void gs_layout_init(gs_layout *layout, gs_plan *plan, const gs_machine *machine,
                    const gs_choice *choice, int rank)
{
    const gs_problem *problem = &plan->problem;
    bool fp8 = problem->operand[GS_A].type == GS_FP8;
    *layout = (gs_layout){.problem = problem,
                          .pooling = choice->algorithm->pooling,
                          .quantum = fp8 ? gs_max(1, machine->fp8_quantum) : 1};
    gs_group along[GS_SPLIT_ROLES];
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++) {
        along[role] = gs_grid_group(choice->grid, choice->algorithm->axis[role], rank);
        layout->block[role] = gs_choice_block(choice, problem, role, along[role].self);
    }
    int64_t longest = gs_choice_block(choice, problem, GS_SUMMED, 0).size;
    gs_range layer = layout->block[GS_SUMMED];
    layout->layers = along[GS_SUMMED];
    layout->input[GS_A] = input_of(problem, GS_A, along[GS_COLUMNS], layer, longest);
    layout->input[GS_B] = input_of(problem, GS_B, along[GS_ROWS], layer, longest);
    cut_tiles(layout, machine);
    cut_panels(layout, machine, choice, longest);

    int64_t most_panels = panels_in(layout, longest);
    if (most_panels > GS_MAX_PANELS / layout->tile_count) {
        plan->status = GS_FAIL(GS_ERR_INPUT,
                               "a panel of %" PRId64 " makes more than %d local products; use a "
                               "deeper --panel",
                               choice->panel, GS_MAX_PANELS);
        return;
    }
    layout->sums_apart = must_sum_apart(layout, most_panels);
    plan->depth = gs_min(layout->depth, longest) * gs_problem_inner(problem, GS_SUMMED);
    /* cuBLAS may round the product to a 16-bit C before it adds beta C. */
    plan->roundings = gs_type_is_narrow(problem->operand[GS_C].type)
                          ? 1 + !gs_scalar_is(problem->beta, 0)
                          : (int)most_panels + layout->layers.size - 1;
    add_blocks(layout, plan);
    if (gs_problem_elements(problem, GS_C) > 0)
        add_scratch(layout, plan, choice, most_panels * layout->tile_count);
}
