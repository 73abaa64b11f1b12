/* Adapts a layout to the GEMM library: padding for fp8, transposing for tf32, and wide sums. */
#include "base/sizes.h"
#include "plan/pipeline/layout.h"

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

/* A 16-bit C is rounded by every multiply, and libraries produce only the inputs' own 16-bit type
 * (either one from fp8). */
static bool needs_partials(const gs_layout *layout, bool fused)
{
    gs_type in = layout->problem->operand[GS_A].type, out = layout->problem->operand[GS_C].type;
    return layout->layers.size > 1 || gs_layout_copies(layout, GS_C) ||
           (gs_type_is_narrow(out) &&
            (layout->most_panels > 1 || (!fused && in != out && in != GS_FP8)));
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

int64_t gs_layout_padding_unit(const gs_layout *layout, gs_role role)
{
    const gs_order *order = &layout->arrangement.order[role];
    int64_t pad_multiple = layout->arrangement.pad_multiple, same_everywhere = 1;
    for (int i = order->folded; i < order->count; i++)
        if (layout->largest.range[order->index[i]].size == layout->problem->extent[order->index[i]])
            same_everywhere *= gs_max(1, layout->problem->extent[order->index[i]]);
    return pad_multiple == 1 ? 1 : gs_lcm(pad_multiple, same_everywhere) / same_everywhere;
}

gs_status gs_layout_suit_library(gs_layout *layout, gs_plan *plan, const gs_machine *machine,
                                 const gs_plan_params *params)
{
    gs_arrangement *arrangement = &layout->arrangement;
    bool fused = params->strategy == GS_FUSED;
    if (arrangement->pad_multiple > 1)
        arrangement->copies |= copies_for_padding(layout, params);
    else if (!fused)
        transpose_an_input(layout, machine, params);
    layout->uses_partials = needs_partials(layout, fused);
    orient_packed_buffers(layout, machine, plan->depth);
    return gs_arrangement_strategy(arrangement, params->strategy, &plan->strategy);
}
