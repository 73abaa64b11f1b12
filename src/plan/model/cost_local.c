#include "plan/model/cost_local.h"

#include <math.h>

#include "base/sizes.h"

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

/* Tensors often make thin or odd-sized matrices, which waste part of every tile. */
static double library_seconds(const gs_product *product, double bytes, const gs_machine *machine)
{
    const gs_library_rates *library = &machine->library;
    gs_matrices g = {0};
    gs_product_matrices(product, &g);
    int parts = gs_types[product->type].parts;
    double flops = 2.0 * parts * parts * padded(g.m, library->tile) * padded(g.n, library->tile) *
                   padded(g.k, library->tile / 4) * (double)g.batch;
    const int64_t row[GS_OPERANDS] = {g.op[GS_A] == 'N' ? g.k : g.m, g.op[GS_B] == 'N' ? g.n : g.k,
                                      g.n};
    bool aligned = true;
    for (int o = 0; o < GS_OPERANDS; o++) {
        int size = gs_types[o == GS_C ? product->out_type : product->type].size;
        aligned = aligned && (row[o] | g.ld[o] | g.batch_stride[o]) * size % GS_VECTOR_BYTES == 0;
    }
    if (!aligned)
        flops *= 1 + library->unaligned[product->type];
    else if (g.op[GS_A] != 'N' && g.op[GS_B] == 'N')
        flops *= 1 + library->across_k[product->type];
    return hypot(flops / machine->flops[product->type], bytes / library->rate) +
           (double)g.batch * library->matrix_s;
}

/* Whether both inputs run along k, but along different indices, so that tiles suit neither. */
static bool sums_crosswise(const gs_product *product)
{
    const gs_dim *in_a = gs_dims_fastest(&product->role[GS_CONTRACTED], GS_A);
    const gs_dim *in_b = gs_dims_fastest(&product->role[GS_CONTRACTED], GS_B);
    return in_a != in_b && in_a->stride[GS_A] == 1 && in_b->stride[GS_B] == 1;
}

static double fused_seconds(const gs_product *product, double bytes, const gs_machine *machine)
{
    const gs_fused_rates *fused = &machine->fused;
    const int vector = GS_VECTOR_BYTES / gs_types[product->type].size;
    bool aligned = true;
    for (int o = GS_A; o <= GS_B; o++)
        aligned = aligned && gs_product_aligned_run(product, o, vector) == vector;
    const double flops =
        gs_product_flops(product) * (1 + sums_crosswise(product) * fused->crosswise);
    return hypot(flops / fused->flops[product->type], bytes / fused->rate) *
               (1 + !aligned * fused->unaligned[product->type]) +
           (double)gs_dims_size(&product->role[GS_BATCH]) * fused->matrix_s;
}

/* Passing over C is what makes shallow panels slow, and passing over the inputs narrow tiles. */
static double gemm_seconds(const int64_t size[GS_PRODUCT_ROLES], gs_type type, double c_bytes,
                           const gs_machine *machine)
{
    const gs_library_rates *library = &machine->library;
    const gs_type_info *in = &gs_types[type];
    double batch = (double)size[GS_BATCH];
    double flops = 2.0 * in->parts * in->parts * batch * padded(size[GS_ROWS], library->tile) *
                   padded(size[GS_COLUMNS], library->tile) * (double)size[GS_CONTRACTED];
    if (size[GS_CONTRACTED] < library->deep)
        flops *= 1 + library->shallow[type];
    if (size[GS_CONTRACTED] > library->too_deep)
        flops *= 1 + library->drifting[type];
    double inputs_s = batch * (double)(size[GS_ROWS] + size[GS_COLUMNS]) *
                      (double)size[GS_CONTRACTED] * in->size / library->rate;
    const double c_s = c_bytes / library->rate, fixed_s = batch * library->matrix_s;
    const double product_s = hypot(flops / machine->flops[type], c_s);
    if (library->packs)
        return product_s + inputs_s + fixed_s;
    /* Inputs are fetched ahead of the arithmetic, so unlike C they hide until they take as long. */
    return sqrt(hypot(product_s * product_s, inputs_s * (inputs_s + 2 * c_s))) + fixed_s;
}

static double multiply_seconds(const gs_plan *plan, const gs_step *step, double out_bytes,
                               const gs_machine *machine)
{
    if (plan->problem.tensors) {
        gs_product product = gs_step_product(plan, step);
        double bytes = view_bytes(&step->in[0]) + view_bytes(&step->in[1]) + out_bytes;
        return (plan->strategy == GS_FUSED ? fused_seconds : library_seconds)(&product, bytes,
                                                                              machine);
    }
    int64_t size[GS_PRODUCT_ROLES] = {1, 1, 1, 1};
    for (int d = 0; d < step->out.order; d++)
        size[plan->problem.role[step->out.index[d]]] = step->out.extent[d];
    const gs_view *first = &step->in[0];
    int k = plan->problem.lead[GS_CONTRACTED];
    size[GS_CONTRACTED] = first->extent[gs_view_find(first, k)];
    const gs_view *second = &step->in[1];
    const double added[] = {machine->library.across_k[first->type], 0,
                            machine->library.both_along_k[first->type]};
    int along_k = (first->index[first->order - 1] == k) + (second->index[second->order - 1] == k);
    return gemm_seconds(size, first->type, out_bytes, machine) * (1 + added[along_k]);
}

static double pass_seconds(const gs_step *step, double out_bytes, const gs_machine *machine)
{
    const gs_view *from = &step->in[0], *to = &step->out;
    bool turns = from->order > 0 && from->index[from->order - 1] != to->index[to->order - 1];
    return (view_bytes(from) + out_bytes) / machine->copy_rate * (turns ? machine->turning : 1);
}

/*
 * Returns the share of time that a multiply loses because its last wave of tiles leaves some of the
 * device idle. That only tells ways of cutting a product apart, so one that is whole loses none.
 * It is well below half a wave, since at its power limit a GPU speeds up while parts of it idle.
 */
static double last_wave(const gs_plan *plan, const gs_step *step, const gs_machine *machine)
{
    static const double IDLE = 0.08, SPLITS_K = 2; /* the library fills a thinner wave so */
    double tiles = (double)gs_view_elements(&step->out) * gs_types[step->in[0].type].size;
    return plan->op_count > 0 ? IDLE * fmin(SPLITS_K, machine->library.wave / tiles) : 0;
}

double gs_local_seconds(const gs_plan *plan, const gs_step *step, const gs_machine *machine)
{
    double out_bytes = view_bytes(&step->out) * (gs_scalar_is(step->beta, 0) ? 1 : 2);
    if (step->kind != GS_STEP_MULTIPLY)
        return machine->launch_s + pass_seconds(step, out_bytes, machine);
    double seconds = multiply_seconds(plan, step, out_bytes, machine);
    return machine->launch_s +
           seconds * (1 + machine->beside * step->ctas_beside + last_wave(plan, step, machine));
}

double gs_local_deep_seconds(const gs_problem *problem, const gs_plan_params *params,
                             const gs_machine *machine)
{
    int64_t size[GS_PRODUCT_ROLES];
    for (gs_role role = GS_ROWS; role <= GS_BATCH; role++)
        size[role] = gs_plan_params_size(params, problem, role);
    double c_bytes = (double)size[GS_BATCH] * (double)size[GS_ROWS] * (double)size[GS_COLUMNS] *
                     gs_types[problem->operand[GS_C].type].size;
    return machine->launch_s + gemm_seconds(size, problem->operand[GS_A].type, c_bytes, machine);
}

/* Returns a size on a scale of doublings. Past `most`, a size no longer changes the rate. */
static double doublings(int64_t size, int64_t most)
{
    return log2((double)gs_max(1, gs_min(size, most)));
}

gs_speed gs_local_shape(const gs_problem *problem, const gs_plan_params *params, int64_t depth)
{
    enum { LARGE = 8192, CROWD = 4, ANOTHER_KERNEL = 4 };
    int64_t m = gs_plan_params_size(params, problem, GS_ROWS);
    int64_t n = gs_plan_params_size(params, problem, GS_COLUMNS);
    /* Several ranks share memory and power, and wait for the slowest of them. */
    return (gs_speed){problem->operand[GS_A].type,
                      {doublings(m, LARGE), doublings(n, LARGE), doublings(depth, LARGE),
                       doublings(gs_plan_params_size(params, problem, GS_BATCH), LARGE) / 2,
                       4 * doublings(gs_grid_ranks(params->grid), CROWD),
                       problem->tensors ? ANOTHER_KERNEL * (double)params->strategy : 0},
                      1};
}

static double distance_squared(const gs_speed *a, const gs_speed *b)
{
    double sum = 0;
    for (int i = 0; i < GS_SHAPE_AXES; i++)
        sum += (a->shape[i] - b->shape[i]) * (a->shape[i] - b->shape[i]);
    return a->type == b->type ? sum : INFINITY;
}

/* A geometric mean of the nearest shapes. One that is two doublings further counts a third as much,
 * which evens out the noise of single measurements. */
static double measured_factor(const gs_speed *wanted, const gs_machine *machine)
{
    double nearest = INFINITY, weights = 0, logarithms = 0;
    for (int i = 0; i < machine->speed_count; i++)
        nearest = fmin(nearest, distance_squared(wanted, &machine->speeds[i]));
    for (int i = 0; i < machine->speed_count && isfinite(nearest); i++) {
        double weight = exp((nearest - distance_squared(wanted, &machine->speeds[i])) / 4);
        weights += weight;
        logarithms += weight * log(machine->speeds[i].factor);
    }
    return weights > 0 ? exp(logarithms / weights) : 1;
}

double gs_local_factor(const gs_problem *problem, const gs_plan_params *params, int64_t depth,
                       const gs_machine *machine)
{
    int64_t sharers = gs_min(gs_grid_ranks(params->grid), machine->nodes.ranks);
    double factor = machine->shared_gpu ? (double)sharers : 1;
    if (machine->speed_count == 0)
        return factor;
    gs_speed wanted = gs_local_shape(problem, params, depth);
    return factor * measured_factor(&wanted, machine);
}
