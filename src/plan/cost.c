#include "plan/cost.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"

double gs_cost_rough(const gs_problem *problem, const gs_machine *machine, const gs_choice *choice)
{
    double size[GS_SPLIT_ROLES], others[GS_SPLIT_ROLES], hops = 0;
    for (gs_role role = GS_ROWS; role <= GS_SUMMED; role++) {
        size[role] = (double)gs_choice_size(choice, problem, role);
        others[role] = 1 - 1.0 / gs_choice_parts(choice, role);
        hops += gs_choice_parts(choice, role) - 1;
    }
    gs_type type = problem->operand[GS_A].type;
    const gs_type_info *in = &gs_types[type];
    double m = size[GS_ROWS], n = size[GS_COLUMNS], k = size[GS_SUMMED];
    double flops = 2 * m * n * k * in->parts * in->parts;
    double bytes = (m * k * others[GS_COLUMNS] + k * n * others[GS_ROWS]) * in->size +
                   m * n * others[GS_SUMMED] * gs_types[in->sum].size;
    return (double)gs_problem_size(problem, GS_BATCH) *
               (flops / machine->flops[type] + bytes / machine->link_rate) +
           hops * machine->latency_s;
}

static double view_bytes(const gs_view *view)
{
    if (view->buffer == GS_NO_BUFFER)
        return 0;
    return (double)gs_view_elements(view) * gs_types[view->type].size;
}

static double padded(int64_t size, int64_t unit)
{
    return (double)gs_round_up(size, unit);
}

/* Tensors often make thin or crooked matrices, which waste part of every tile. */
static double library_seconds(const gs_product *product, double bytes, const gs_machine *machine)
{
    const gs_library_rates *library = &machine->library;
    gs_matrices g = {0};
    gs_product_matrices(product, &g);
    int parts = gs_types[product->type].parts;
    double flops = 2.0 * parts * parts * padded(g.m, library->tile) * padded(g.n, library->tile) *
                   padded(g.k, library->tile / 4) * (double)g.batch;
    bool aligned = true;
    for (int o = 0; o < GS_OPERANDS; o++) {
        int size = gs_types[o == GS_C ? product->out_type : product->type].size;
        aligned = aligned && (g.ld[o] | g.batch_stride[o]) * size % 16 == 0;
    }
    if (!aligned)
        flops *= 1 + library->unaligned[product->type];
    return hypot(flops / machine->flops[product->type], bytes / library->rate) +
           (double)g.batch * library->matrix_s;
}

static double fused_seconds(const gs_product *product, double bytes, const gs_machine *machine)
{
    double flops = gs_product_flops(product);
    return hypot(flops / machine->fused.flops[product->type], bytes / machine->fused.rate) +
           (double)gs_dims_size(&product->role[GS_BATCH]) * machine->fused.matrix_s;
}

/* A pass over each operand comes on top of a GEMM's flops. That is what makes shallow panels and
 * narrow tiles slow. */
static double local_seconds(const gs_plan *plan, const gs_step *step, const gs_machine *machine)
{
    double bytes = view_bytes(&step->in[0]) + view_bytes(&step->in[1]) +
                   view_bytes(&step->out) * (gs_scalar_is(step->beta, 0) ? 1 : 2);
    double busy = bytes / machine->copy_rate;
    if (step->kind == GS_STEP_MULTIPLY && plan->problem.tensors) {
        gs_product product = gs_step_product(plan, step);
        busy = (plan->strategy == GS_FUSED ? fused_seconds : library_seconds)(&product, bytes,
                                                                              machine);
    } else if (step->kind == GS_STEP_MULTIPLY) {
        const gs_view *a = &step->in[GS_A];
        int parts = gs_types[a->type].parts;
        busy += 2.0 * parts * parts * (double)gs_view_elements(&step->out) *
                (double)a->extent[gs_view_find(a, plan->problem.lead[GS_SUMMED])] /
                machine->flops[a->type];
    }
    return machine->launch_s + busy;
}

/* Links work both ways at once, so an operation lasts as long as its busier direction. */
static double transfer_seconds(const gs_plan *plan, const gs_step *step, const gs_machine *machine)
{
    double seconds = machine->launch_s;
    for (int i = 0; i < step->op_count; i++) {
        const gs_op *op = &plan->ops[step->first_op + i];
        double piece = (double)op->count * gs_types[op->type].size;
        bool in_step = op->kind != GS_OP_BROADCAST || op->group.size > 2;
        double rate = machine->link_rate / (in_step && machine->takes_turns ? 3 : 1);
        seconds += fmax(piece, (double)gs_op_bytes_received(op)) / rate +
                   machine->latency_s * log2(op->group.size);
    }
    return seconds;
}

gs_status gs_cost_of_plan(const gs_plan *plan, const gs_machine *machine, double *seconds)
{
    double *ends = calloc((size_t)plan->step_count + 1, sizeof *ends);
    if (!ends)
        return GS_NO_MEMORY();
    double lane_end[GS_LANES] = {0};
    for (int i = 0; i < plan->step_count; i++) {
        const gs_step *step = &plan->steps[i];
        double start =
            fmax(lane_end[step->lane], step->after == GS_NO_STEP ? 0 : ends[step->after]);
        ends[i] = start + (step->kind == GS_STEP_TRANSFER ? transfer_seconds(plan, step, machine)
                                                          : local_seconds(plan, step, machine));
        lane_end[step->lane] = ends[i];
    }
    free(ends);
    *seconds = fmax(lane_end[GS_LANE_COMPUTE], lane_end[GS_LANE_COMM]);
    return GS_OK;
}
