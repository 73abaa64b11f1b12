/* Builds a rank's layout, and adds its buffers and pieces to the plan. */
#include "base/sizes.h"
#include "plan/pipeline/layout.h"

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
static int64_t owned_depth(const gs_layout *layout, int operand)
{
    enum { FIRST_WHOLE = 3 };
    bool equal_slices = layout->exchange_ops->equal_slices;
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

static void add_input(gs_layout *layout, gs_plan *plan, int operand)
{
    gs_input *input = &layout->input[operand];
    const gs_operand *given = &layout->problem->operand[operand];
    int64_t depth = owned_depth(layout, operand);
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

static void add_scratch(gs_layout *layout, gs_plan *plan)
{
    int64_t rounds = layout->most_panels * layout->tile_count;
    gs_range tile = gs_layout_tile(layout, 0);
    for (int o = GS_A; o <= GS_B && plan->depth > 0; o++) {
        gs_input *input = &layout->input[o];
        int members = input->panel_group.group.size;
        int64_t room = gs_round_up(layout->depth, layout->exchange_ops->equal_slices ? members : 1);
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
    bool rounds_sums = layout->sent_type != layout->partial_type;
    for (int i = 0; layout->uses_partials && i < layout->partial_count; i++) {
        layout->sent[i] =
            gs_plan_add_buffer(plan, gs_layout_partial(layout, tile, layout->sent_type)).buffer;
        layout->partial[i] = rounds_sums ? layout->partial[0] : layout->sent[i];
        if (rounds_sums && i == 0)
            layout->partial[0] =
                gs_plan_add_buffer(plan, gs_layout_partial(layout, tile, layout->partial_type))
                    .buffer;
    }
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

gs_status gs_layout_init(gs_layout *layout, gs_plan *plan, const gs_machine *machine,
                         const gs_plan_params *params, int rank)
{
    const gs_problem *problem = &plan->problem;
    const int *axis = params->algorithm->axis;
    *layout = (gs_layout){.problem = problem,
                          .exchange_ops = params->algorithm->exchange_ops,
                          .box = gs_plan_params_box(params, problem, rank),
                          .largest = gs_plan_params_box(params, problem, 0),
                          .layers = gs_grid_group(params->grid, axis[GS_CONTRACTED], rank)};
    gs_arrange(problem, machine, params, &layout->arrangement);
    GS_TRY(gs_layout_fold(layout, params));
    const gs_order *order = layout->arrangement.order, *k = &order[GS_CONTRACTED];
    for (gs_role role = GS_ROWS; role <= GS_CONTRACTED; role++) {
        layout->length[role] = gs_order_length(&order[role], &layout->box);
        layout->unit[role] = role == GS_ROWS ? 1 : gs_layout_padding_unit(layout, role);
    }
    int64_t longest = gs_order_length(k, &layout->largest);
    describe_input(layout, GS_A, gs_grid_group(params->grid, axis[GS_COLUMNS], rank), longest);
    describe_input(layout, GS_B, gs_grid_group(params->grid, axis[GS_ROWS], rank), longest);
    GS_TRY(gs_layout_cut(layout, machine, params));
    plan->depth = gs_min(layout->depth, longest) * gs_order_step(k, &layout->largest);
    GS_TRY(gs_layout_suit_library(layout, plan, machine, params));

    plan->roundings = gs_plan_params_roundings(params, problem, layout->most_panels);
    for (int o = GS_A; o <= GS_B; o++)
        add_input(layout, plan, o);
    add_output(layout, plan);
    if (gs_problem_elements(problem, GS_C) == 0)
        return plan->status;
    add_scratch(layout, plan);
    if (rank == 0 && problem->tensors && plan->strategy != GS_FUSED && plan->depth > 0)
        GS_TRY(gs_layout_check_gemms(layout));
    return plan->status;
}
