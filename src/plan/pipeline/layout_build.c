/* Decides a rank's panels and tiles, and adds its buffers and pieces to the plan. */
#include <inttypes.h>

#include "base/sizes.h"
#include "plan/pipeline/layout.h"

/*
 * Returns the length of the largest block that rotates; without rotation, that of the whole layer.
 */
static int64_t largest_block(const gs_layout *layout, int64_t length)
{
    return gs_split((gs_range){0, length}, layout->shifts, layout->input[GS_A].panel_group.unit, 0)
        .size;
}

static int64_t panels_in(const gs_layout *layout, int64_t length)
{
    if (layout->shifts > 1)
        return layout->shifts *
               gs_max(1, gs_ceil_div(largest_block(layout, length), layout->depth));
    if (layout->first_depth > 0 && length <= 2 * layout->first_depth)
        return gs_max(1, gs_ceil_div(length, layout->first_depth));
    return gs_max(1, gs_ceil_div(length, layout->depth)) + (layout->first_depth > 0 ? 2 : 0);
}

/* Reducing a tile overlaps computing the next. Every tile needs all of A, so C is tiled only where
 * A stays in place, or where memory leaves no choice. Two tiles of partial sums take no more room
 * than the rank's own share of C. */
static void cut_tiles(gs_layout *layout, const gs_machine *machine, const gs_plan_params *params,
                      const gs_box *largest)
{
    const gs_order *columns = &layout->arrangement.order[GS_COLUMNS];
    int64_t width = gs_max(1, gs_order_length(columns, largest));
    layout->tile_width = gs_ceil_div(width, gs_max(1, params->tiles));
    if (layout->layers.size > 1 && !gs_layout_exchanges(layout, GS_A) && !params->reduces_once) {
        int64_t tiles = gs_min(GS_MAX_TILES, gs_max(4, 2 * (int64_t)layout->layers.size));
        int64_t min_chunk =
            gs_ceil_div(machine->min_chunk, gs_max(1, gs_order_step(columns, largest)));
        layout->tile_width =
            gs_min(layout->tile_width, gs_round_up(gs_ceil_div(width, tiles), min_chunk));
    }
    layout->tile_count = gs_ceil_div(width, layout->tile_width);
}

/* The first panel's transfer has nothing to hide behind, so that panel comes in three parts. */
static void cut_panels(gs_layout *layout, const gs_machine *machine, const gs_plan_params *params,
                       const gs_box *largest)
{
    const gs_order *k = &layout->arrangement.order[GS_CONTRACTED];
    int64_t longest = gs_order_length(k, largest), step = gs_max(1, gs_order_step(k, largest));
    int64_t members = gs_lcm(layout->input[GS_A].panel_group.group.size,
                             layout->input[GS_B].panel_group.group.size);
    int64_t equal = params->algorithm->equal_slices ? members : 1;
    layout->depth = gs_max(1, gs_min(params->panel / step, largest_block(layout, longest)));
    if (step > 1 && layout->depth < longest) /* padding by whole steps would cost too much */
        layout->depth = gs_max(1, layout->depth / equal * equal);
    int64_t quarter = layout->depth / 4;
    if (members > 1 && layout->shifts == 1 && layout->tile_count == 1 &&
        longest >= 2 * layout->depth && quarter * step >= machine->min_chunk) {
        int64_t unit =
            gs_max(layout->unit[GS_CONTRACTED], gs_ceil_div(gs_min(64, machine->min_chunk), step));
        if (step > 1 || gs_lcm(unit, equal) <= quarter)
            unit = gs_lcm(unit, equal);
        layout->first_depth = quarter / unit * unit;
    }
    layout->panel_count = panels_in(layout, layout->length[GS_CONTRACTED]);
}

static void add_pieces(gs_plan *plan, int operand, gs_walk walk, const gs_view *block, int64_t held)
{
    while (gs_walk_next(&walk)) {
        gs_view view = gs_walk_stored(&walk, *block, held);
        gs_plan_add_piece(plan, operand, &walk.box, &view);
    }
}

/*
 * Returns the total depth of the rank's slices of all panels. Planning asks thousands of times, so
 * this does not go through the panels that are alike.
 */
static int64_t owned_depth(const gs_layout *layout, int operand, bool equal_slices)
{
    enum { FIRST_WHOLE = 3 };
    gs_panel_group whole = layout->input[operand].panel_group;
    whole.panel = whole.layer;
    if (!equal_slices && layout->shifts == 1)
        return layout->exchange_ops->slice(&whole, whole.group.self).size;
    int64_t depth = 0;
    for (int64_t panel = 0, alike; panel < layout->panel_count; panel += alike * layout->shifts) {
        alike =
            equal_slices && panel == FIRST_WHOLE ? gs_max(1, layout->panel_count - 1 - panel) : 1;
        depth += alike * gs_layout_slice(layout, operand, panel).size;
    }
    return depth;
}

static void add_input(gs_layout *layout, gs_plan *plan, int operand, bool equal_slices)
{
    gs_input *input = &layout->input[operand];
    const gs_operand *given = &layout->problem->operand[operand];
    int64_t depth = owned_depth(layout, operand, equal_slices);
    input->block = input->given =
        gs_plan_add_buffer(plan, gs_layout_block(layout, operand, given, depth));
    if (input->in_block.order < given->order)
        input->block =
            gs_plan_add_buffer(plan, gs_layout_block(layout, operand, &input->in_block, depth));
    for (int64_t panel = 0, held = 0; !plan->buffers_only && panel < layout->panel_count; panel++) {
        gs_range slice = gs_layout_slice(layout, operand, panel);
        if (slice.size > 0)
            add_pieces(plan, operand, gs_layout_walk(layout, GS_CONTRACTED, slice), &input->given,
                       held);
        held += slice.size;
    }
}

static void add_output(gs_layout *layout, gs_plan *plan)
{
    layout->c_rows = gs_split_equal((gs_range){0, layout->length[GS_ROWS]}, layout->layers.size,
                                    layout->layers.self);
    layout->c = gs_plan_add_buffer(
        plan, gs_layout_block(layout, GS_C, &layout->problem->operand[GS_C], layout->c_rows.size));
    add_pieces(plan, GS_C, gs_layout_walk(layout, GS_ROWS, layout->c_rows), &layout->c, 0);
}

/* Whether every block of the role, on every rank, is a multiple of `pad_multiple`. */
static bool blocks_whole(const gs_layout *layout, const gs_plan_params *params, gs_role role)
{
    int64_t extent = layout->problem->extent[gs_layout_line(layout, role)];
    int64_t pad_multiple = layout->arrangement.pad_multiple;
    int parts = gs_plan_params_parts(params, role);
    return extent % pad_multiple == 0 &&
           (parts == 1 || gs_split_unit(extent, parts) % pad_multiple == 0);
}

/* The matrices that an fp8 GEMM cannot take as they are. A GEMM's own C has room for padding. */
static unsigned copies_for_padding(const gs_layout *layout, const gs_plan_params *params)
{
    const gs_problem *problem = layout->problem;
    int64_t pad_multiple = layout->arrangement.pad_multiple;
    unsigned needed = 0;
    for (int o = 0; o < GS_OPERANDS; o++) {
        const gs_operand *order = &problem->operand[o];
        gs_role fastest = problem->role[order->index[order->order - 1]];
        if (o == GS_C ? fastest != GS_COLUMNS
                      : fastest != GS_CONTRACTED || gs_layout_exchanges(layout, o))
            needed |= 1U << o;
    }
    if (layout->depth % pad_multiple != 0 || !blocks_whole(layout, params, GS_CONTRACTED))
        needed |= GS_COPY_INPUTS;
    if (!blocks_whole(layout, params, GS_COLUMNS) ||
        (layout->tile_count > 1 && layout->tile_width % pad_multiple != 0))
        needed |= GS_COPY_B | (problem->tensors ? GS_COPY_C : 0);
    return needed;
}

static void add_scratch(gs_layout *layout, gs_plan *plan, const gs_plan_params *params,
                        int64_t rounds)
{
    gs_range tile = gs_layout_tile(layout, 0);
    for (int o = GS_A; o <= GS_B && plan->depth > 0; o++) {
        gs_input *input = &layout->input[o];
        int members = input->panel_group.group.size;
        int64_t room = gs_round_up(layout->depth, params->algorithm->equal_slices ? members : 1);
        for (int i = 0; members > 1 && i < gs_min(GS_RECV_BUFFERS, rounds); i++)
            input->recv_buffer[i] =
                gs_plan_add_buffer(plan, gs_layout_message(layout, o, tile, room)).buffer;
        for (int i = 0; gs_layout_packs(layout, o) &&
                        i < gs_min(input->transposed ? GS_RECV_BUFFERS : 1, rounds);
             i++)
            input->packed_buffer[i] =
                gs_plan_add_buffer(plan, gs_layout_packed_buffer(layout, o, tile, layout->depth))
                    .buffer;
    }
    /* A second partial buffer fills while the first is reduced. */
    layout->partial_count =
        (int)gs_min(layout->layers.size > 1 ? GS_RECV_BUFFERS : 1, layout->tile_count);
    for (int i = 0; layout->uses_partials && i < layout->partial_count; i++)
        layout->partial[i] = gs_plan_add_buffer(plan, gs_layout_partial(layout, tile)).buffer;
}

static void describe_input(gs_layout *layout, int operand, gs_group group, int64_t longest_layer)
{
    const gs_problem *problem = layout->problem;
    const gs_operand *given = &problem->operand[operand];
    gs_input *input = &layout->input[operand];
    *input = (gs_input){.panel_group = {.group = group,
                                        .layer = {0, layout->length[GS_CONTRACTED]},
                                        .unit = gs_split_unit(longest_layer, group.size)},
                        .in_block = *given,
                        .reordered = gs_layout_copies(layout, operand),
                        .packed_buffer = {GS_NO_BUFFER, GS_NO_BUFFER}};
    input->in_block.order = 0;
    for (int d = 0; d < given->order; d++)
        if (problem->role[given->index[d]] != GS_PRESUMMED)
            input->in_block.index[input->in_block.order++] = given->index[d];
    int k = gs_layout_line(layout, GS_CONTRACTED);
    input->in_message =
        input->reordered ? gs_arranged(problem, &layout->arrangement, operand, GS_CONTRACTED, false)
                         : gs_layout_slowest(input->in_block, k);
    input->message_is_block = !input->reordered && input->in_block.index[0] == k;
    /* BLAS conjugates only what it also transposes, so a pack that reorders conjugates too. */
    input->in_message.conjugate = given->conjugate && input->message_is_block;
}

/* A 16-bit C is rounded by every multiply, and libraries produce only the inputs' own 16-bit type
 * (either one from fp8). */
static bool needs_partials(const gs_layout *layout, bool fused, int64_t most_panels)
{
    gs_type in = layout->problem->operand[GS_A].type, out = layout->problem->operand[GS_C].type;
    return layout->layers.size > 1 || gs_layout_copies(layout, GS_C) ||
           (gs_type_is_narrow(out) && (most_panels > 1 || (!fused && in != out && in != GS_FP8)));
}

/* Where C stays in place and lies transposed, the GEMM takes B first. */
static void orient_packed_buffers(gs_layout *layout, const gs_machine *machine, int64_t depth)
{
    const gs_problem *problem = layout->problem;
    const gs_operand *c = &problem->operand[GS_C];
    bool c_moves = layout->layers.size > 1 || gs_layout_copies(layout, GS_C);
    int first = !c_moves && problem->role[c->index[c->order - 1]] == GS_ROWS ? GS_B : GS_A;
    gs_type type = problem->operand[GS_A].type;
    bool likes_k = machine->library.along_k[type] && depth * gs_types[type].size % 16 == 0;
    for (int o = GS_A; o <= GS_B; o++)
        layout->input[o].staged_along_k = layout->arrangement.pad_multiple > 1 ||
                                          layout->input[o].transposed || (o == first && likes_k);
}

/*
 * Panels travel with k slowest, and some types multiply slowly unless it is fastest in one input.
 * The smaller panel is then transposed, where that costs less than it saves.
 */
static void transpose_an_input(gs_layout *layout, const gs_machine *machine,
                               const gs_plan_params *params)
{
    const gs_problem *problem = layout->problem;
    gs_type type = problem->operand[GS_A].type;
    const int64_t kept[2] = {gs_plan_params_size(params, problem, GS_ROWS),
                             gs_plan_params_size(params, problem, GS_COLUMNS)};
    int transposed = -1;
    for (int o = GS_A; o <= GS_B; o++) {
        const gs_operand *order = &layout->input[o].in_block;
        bool exchanged = gs_layout_exchanges(layout, o), copied = gs_layout_copies(layout, o);
        if (!exchanged && !copied && problem->role[order->index[order->order - 1]] == GS_CONTRACTED)
            return;
        if (exchanged && (copied || !problem->tensors) &&
            (transposed < 0 || kept[o] < kept[transposed]))
            transposed = o;
    }
    if (transposed < 0 || 2 * (double)kept[GS_B - transposed] / machine->flops[type] *
                                  machine->library.across_k[type] <=
                              2 * gs_types[type].size / machine->copy_rate)
        return;
    layout->input[transposed].transposed = true;
    layout->arrangement.copies |= 1U << transposed;
}

/* The least padding of the role's line that makes the role's size a multiple of `pad_multiple`. */
static int64_t padding_unit(const gs_layout *layout, gs_role role, const gs_box *largest)
{
    const gs_order *order = &layout->arrangement.order[role];
    int64_t pad_multiple = layout->arrangement.pad_multiple, same_everywhere = 1;
    for (int i = order->folded; i < order->count; i++)
        if (largest->range[order->index[i]].size == layout->problem->extent[order->index[i]])
            same_everywhere *= gs_max(1, layout->problem->extent[order->index[i]]);
    return pad_multiple == 1 ? 1 : gs_lcm(pad_multiple, same_everywhere) / same_everywhere;
}

static gs_status lay_out(gs_layout *layout, gs_plan *plan, const gs_machine *machine,
                         const gs_plan_params *params, int rank)
{
    const gs_problem *problem = layout->problem;
    gs_arrangement *arrangement = &layout->arrangement;
    const gs_box largest = gs_plan_params_box(params, problem, 0);
    GS_TRY(gs_arrange(problem, machine, params, &largest, arrangement));
    gs_group along[GS_SPLIT_ROLES];
    for (gs_role role = GS_ROWS; role <= GS_CONTRACTED; role++) {
        along[role] = gs_grid_group(params->grid, params->algorithm->axis[role], rank);
        layout->length[role] = gs_order_length(&arrangement->order[role], &layout->box);
        layout->unit[role] = role == GS_ROWS ? 1 : padding_unit(layout, role, &largest);
    }
    int64_t longest = gs_order_length(&arrangement->order[GS_CONTRACTED], &largest);
    layout->layers = along[GS_CONTRACTED];
    layout->shifts = params->algorithm->rotates ? along[GS_ROWS].size : 1;
    layout->first_block = along[GS_ROWS].self + along[GS_COLUMNS].self;
    describe_input(layout, GS_A, along[GS_COLUMNS], longest);
    describe_input(layout, GS_B, along[GS_ROWS], longest);
    cut_tiles(layout, machine, params, &largest);
    cut_panels(layout, machine, params, &largest);

    int64_t most_panels = panels_in(layout, longest);
    if (most_panels > GS_MAX_PANELS / layout->tile_count)
        return GS_FAIL(GS_ERR_INPUT,
                       "a panel of %" PRId64 " makes more than %d local products; use a "
                       "deeper --panel",
                       params->panel, GS_MAX_PANELS);
    if (arrangement->pad_multiple > 1)
        arrangement->copies |= copies_for_padding(layout, params);
    bool fused = params->strategy == GS_FUSED;
    if (!fused && arrangement->pad_multiple == 1)
        transpose_an_input(layout, machine, params);
    plan->strategy = arrangement->copies ? GS_PERMUTE_GEMM : GS_GEMM;
    plan->strategy = fused ? GS_FUSED : plan->strategy;
    if (params->strategy == GS_GEMM && plan->strategy != GS_GEMM)
        return GS_FAIL(GS_ERR_INPUT,
                       "an fp8 GEMM needs copies of these tensors; use --strategy auto");
    layout->uses_partials = needs_partials(layout, fused, most_panels);
    plan->depth = gs_min(layout->depth, longest) *
                  gs_order_step(&arrangement->order[GS_CONTRACTED], &largest);
    orient_packed_buffers(layout, machine, plan->depth);
    /* cuBLAS may round the product to a 16-bit C before it adds beta C. */
    plan->roundings = gs_type_is_narrow(problem->operand[GS_C].type)
                          ? 1 + !gs_scalar_is(problem->beta, 0)
                          : (int)most_panels + layout->layers.size - 1;
    for (int o = GS_A; o <= GS_B; o++)
        add_input(layout, plan, o, params->algorithm->equal_slices);
    add_output(layout, plan);
    if (gs_problem_elements(problem, GS_C) == 0)
        return plan->status;
    add_scratch(layout, plan, params, most_panels * layout->tile_count);
    if (rank == 0 && problem->tensors && !fused && plan->depth > 0)
        GS_TRY(gs_layout_check_gemms(layout));
    return plan->status;
}

void gs_layout_init(gs_layout *layout, gs_plan *plan, const gs_machine *machine,
                    const gs_plan_params *params, int rank)
{
    *layout = (gs_layout){.problem = &plan->problem,
                          .exchange_ops = params->algorithm->exchange_ops,
                          .box = gs_plan_params_box(params, &plan->problem, rank)};
    plan->status = lay_out(layout, plan, machine, params, rank);
}
