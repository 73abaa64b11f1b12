#include "microbench/product.h"

#include <inttypes.h>

#include "base/text.h"
#include "run/check/verify.h"

enum { MAX_CALLS = 65536, ROW_EDGE = 16 };

static gs_status lay_out(const gs_kernel_case *c, const char *op, gs_plan *plan)
{
    const gs_bench_gemm_form form = c->kernel->forms[c->variant];
    gs_case spec = {.size = {c->n, c->n, form.terms * c->n},
                    .batch = c->batch,
                    .type = (gs_type)c->type,
                    .out_type = GS_F32,
                    .alpha = {1, 0},
                    .weak_base = 1};
    GS_TEXT_SET(spec.op, "%s", op);
    *plan = (gs_plan){.strategy = GS_GEMM, .roundings = form.way == GS_BY_TERM ? form.terms : 1};
    GS_TRY(gs_case_problem(&spec, 1, &plan->problem));
    gs_box box = {0};
    for (int i = 0; i < plan->problem.index_count; i++)
        box.range[i].size = plan->problem.extent[i];
    for (int o = 0; o < GS_OPERANDS; o++) {
        const gs_operand *operand = &plan->problem.operand[o];
        int64_t pad_multiple =
            form.way == GS_OWN_CALL ? ROW_EDGE / gs_types[operand->type].size : 1;
        gs_view view = gs_plan_add_buffer(plan, gs_view_padded(operand, &box, 1, pad_multiple));
        gs_plan_add_piece(plan, o, &box, &view);
    }
    return plan->status;
}

static int64_t calls_of(const gs_kernel_case *c, gs_bench_gemm_form form)
{
    if (form.way == GS_BY_MATRIX)
        return c->batch;
    return form.way == GS_BY_TERM ? form.terms : 1;
}

static void add_calls(const gs_kernel_case *c, gs_bench_gemm_form form, gs_plan *plan)
{
    const gs_problem *problem = &plan->problem;
    bool adds = form.way == GS_BY_TERM;
    int64_t calls = calls_of(c, form), length = adds ? c->n : 1;
    int cut = 0;
    while (calls > 1 && problem->role[cut] != (adds ? GS_CONTRACTED : GS_BATCH))
        cut++;
    for (int64_t i = 0; i < calls; i++) {
        gs_view view[GS_OPERANDS];
        for (int o = 0; o < GS_OPERANDS; o++) {
            view[o] = plan->pieces[o].view;
            if (calls > 1)
                view[o] = gs_view_cut(view[o], cut, i * length, length);
        }
        gs_plan_add_multiply(plan, &view[GS_A], &view[GS_B], &view[GS_C],
                             (gs_scalar){adds && i > 0, 0});
    }
}

gs_status gs_bench_gemm_cost(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost)
{
    const gs_bench_gemm_form form = c->kernel->forms[c->variant];
    int64_t pad_multiple = gs_machine_typical(device, GS_NO_LIMIT).fp8_pad_multiple;
    if (c->type == GS_FP8 && pad_multiple > 0 && c->n % pad_multiple != 0)
        return GS_FAIL(GS_ERR_INPUT, "cuBLAS multiplies fp8 only where n is a multiple of %" PRId64,
                       pad_multiple);
    cost->waits = form.waits;
    cost->launches = calls_of(c, form);
    if (cost->launches > MAX_CALLS)
        return GS_FAIL(GS_ERR_INPUT, "a batch of separate calls may be %d at most", MAX_CALLS);
    gs_plan plan;
    gs_status status = lay_out(c, gs_kernel_op(c), &plan);
    if (status == GS_OK) {
        cost->flops = gs_problem_flops(&plan.problem);
        cost->memory = gs_plan_memory(&plan);
        for (int o = 0; o < GS_OPERANDS; o++) {
            int passes = o == GS_C ? 2 * plan.roundings - 1 : 1; /* a further term reads C too */
            cost->bytes += passes * gs_problem_elements(&plan.problem, o) *
                           gs_types[plan.problem.operand[o].type].size;
        }
    }
    gs_plan_free(&plan);
    return status;
}

gs_status gs_bench_gemm_prepare(gs_loaded_product *product, gs_bench *bench,
                                const gs_kernel_case *c, const char *op)
{
    const gs_bench_gemm_form form = c->kernel->forms[c->variant];
    GS_TRY(lay_out(c, op, &product->plan));
    if (form.way != GS_OWN_CALL)
        add_calls(c, form, &product->plan);
    GS_TRY(product->plan.status);
    GS_TRY(gs_program_load(&product->program, &product->plan, bench->device,
                           bench->trial->session->tuned, bench->seed, 0));
    bench->tuned_by = (gs_source)gs_max(bench->tuned_by, product->program.tuned_by);
    return GS_OK;
}

void gs_bench_gemm_free(gs_loaded_product *product)
{
    if (product->program.plan)
        gs_program_unload(&product->program);
    gs_plan_free(&product->plan);
}

gs_status gs_bench_gemm_run(const gs_loaded_product *product, bool waits)
{
    gs_device *device = product->program.device;
    const gs_ready_step *steps = product->program.steps;
    for (const gs_ready_step *step = steps; step < steps + product->plan.step_count; step++) {
        GS_TRY(device->ops->gemm(device, step->gemm, &step->call));
        if (waits)
            GS_TRY(device->ops->finish(device, GS_LANE_COMPUTE));
    }
    return GS_OK;
}

gs_status gs_bench_gemm_load(gs_bench *bench)
{
    return gs_bench_gemm_prepare(bench->state, bench, &bench->c, gs_kernel_op(&bench->c));
}

void gs_bench_gemm_unload(gs_bench *bench)
{
    gs_bench_gemm_free(bench->state);
}

gs_status gs_bench_gemm_call(gs_bench *bench)
{
    return gs_bench_gemm_run(bench->state, bench->cost.waits);
}

gs_status gs_bench_gemm_poison(gs_bench *bench)
{
    gs_loaded_product *product = bench->state;
    return gs_program_poison(&product->program);
}

gs_status gs_bench_gemm_check(gs_bench *bench, double *error, double *tolerance)
{
    const gs_loaded_product *product = bench->state;
    *tolerance = gs_tolerance(&product->plan);
    return gs_verify(&product->program, error);
}
