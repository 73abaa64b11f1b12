/* precision: one product in each type, against the same in double precision. An f64 input is the
 * number that the other types round, so the error includes the rounding of the inputs. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "microbench/product.h"
#include "run/check/verify.h"

static const gs_bench_gemm_form forms[] = {{GS_IN_ONE_CALL, .terms = 1}};

typedef struct {
    gs_loaded_product product, exact;
} state;

static gs_type widest(const gs_kernel_case *c)
{
    return gs_types[c->type].parts == 2 ? GS_CF64 : GS_F64;
}

static const char *reference(gs_kernel_case *c)
{
    c->type = (int)widest(c);
    return gs_types[c->type].name;
}

static gs_status cost_of(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost)
{
    GS_TRY(gs_bench_gemm_cost(c, device, cost));
    gs_kernel_case exact = *c;
    gs_kernel_cost more = {0};
    reference(&exact);
    if (exact.type != c->type)
        GS_TRY(gs_bench_gemm_cost(&exact, device, &more));
    cost->memory += more.memory;
    return GS_OK;
}

static gs_status load(gs_bench *bench)
{
    state *s = bench->state;
    gs_kernel_case exact = bench->c;
    reference(&exact);
    GS_TRY(gs_bench_gemm_load(bench));
    return exact.type == bench->c.type
               ? GS_OK
               : gs_bench_gemm_prepare(&s->exact, bench, &exact, gs_kernel_op(&bench->c));
}

static void unload(gs_bench *bench)
{
    state *s = bench->state;
    gs_bench_gemm_free(&s->exact);
    gs_bench_gemm_free(&s->product);
}

/* Some rows of a C, on the host. */
typedef struct {
    const gs_loaded_product *of;
    char *data;
    gs_format format;
    int64_t row_bytes;
} window;

static window window_on(const gs_loaded_product *product, int64_t rows)
{
    const gs_view *view = &product->plan.pieces[GS_C].view;
    int64_t row_bytes = view->stride[view->order - 2] * gs_types[view->type].size;
    return (window){product, malloc((size_t)(rows * row_bytes)), gs_format_of(view->type),
                    row_bytes};
}

static gs_status fetch(const window *w, int64_t first, int64_t rows)
{
    gs_device *device = w->of->program.device;
    const char *c = w->of->program.buffers[GS_C];
    return device->ops->copy(device, GS_LANE_COMPUTE, w->data, c + first * w->row_bytes,
                             rows * w->row_bytes);
}

static gs_scalar element(const window *w, int64_t row, int64_t column)
{
    return gs_load(w->format, w->data + row * w->row_bytes + column * w->format.size);
}

enum { LARGEST, MEAN, ERRORS };

static gs_status compare(const window *ours, const window *exact, int64_t n, int64_t step,
                         double errors[ERRORS])
{
    double largest = 0, sum = 0, squares = 0, count = (double)n * (double)n;
    for (int64_t first = 0; first < n; first += step) {
        int64_t rows = gs_min(step, n - first);
        GS_TRY(fetch(ours, first, rows));
        GS_TRY(fetch(exact, first, rows));
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t column = 0; column < n; column++) {
                gs_scalar a = element(ours, row, column), b = element(exact, row, column);
                double off = a.im == b.im ? fabs(a.re - b.re) : hypot(a.re - b.re, a.im - b.im);
                largest = off > largest ? off : largest;
                sum += off;
                squares += b.re * b.re + b.im * b.im;
            }
        }
    }
    double typical = sqrt(squares / count);
    errors[LARGEST] = isnan(sum) ? NAN : largest / typical;
    errors[MEAN] = sum / count / typical;
    return GS_OK;
}

static gs_status measure_errors(gs_bench *bench, double errors[ERRORS])
{
    const state *s = bench->state;
    int64_t n = bench->c.n, step = gs_max(1, gs_min(n, GS_MIB / 4 / n));
    window ours = window_on(&s->product, step), exact = window_on(&s->exact, step);
    gs_status status =
        ours.data && exact.data ? compare(&ours, &exact, n, step, errors) : GS_NO_MEMORY();
    free(ours.data);
    free(exact.data);
    return status;
}

/* The exact product comes from the same library and device, so it is checked too. */
static gs_status multiply_exactly(gs_bench *bench, bool *sound)
{
    const state *s = bench->state;
    const gs_world *world = bench->trial->session->world;
    double error = 0;
    GS_TRY(gs_bench_gemm_run(&s->exact, false));
    GS_TRY(gs_bench_wait(bench));
    if (bench->trial->request->verify)
        GS_TRY(gs_verify(&s->exact.program, &error));
    int64_t first = error > gs_tolerance(&s->exact.plan) ? world->rank : world->size;
    GS_TRY(gs_world_least(world, &first));
    *sound = first == world->size;
    if (*sound)
        return GS_OK;
    gs_row *row = &bench->trial->result->row;
    gs_row_note(row, "the %s product to compare with is wrong in rank %d",
                gs_types[widest(&bench->c)].name, (int)first);
    row->status = GS_ROW_WRONG;
    row->verified = false;
    return GS_OK;
}

static gs_status conclude(gs_bench *bench)
{
    bool sound = false;
    if (bench->c.type != (int)widest(&bench->c))
        GS_TRY(multiply_exactly(bench, &sound));
    if (!sound)
        return GS_OK;
    double errors[ERRORS];
    GS_TRY(measure_errors(bench, errors));
    GS_TRY(gs_trial_largest(bench->trial, errors, ERRORS));
    bench->trial->result->row.max_error = errors[LARGEST];
    bench->trial->result->row.mean_error = errors[MEAN];
    return GS_OK;
}

const gs_kernel gs_precision_kernel = {
    .name = "precision",
    .types = GS_ALL_REALS,
    .multiplies = true,
    .uses_library = true,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f64,f32,tf32,f16,bf16,fp8", .n = "4Ki"},
              [GS_DEVICE_HOST] = {.type = "f64,f32,tf32,f16,bf16,fp8", .n = "512"}},
    .forms = forms,
    .cost = cost_of,
    .reference = reference,
    .state_size = sizeof(state),
    .load = load,
    .unload = unload,
    .call = gs_bench_gemm_call,
    .poison = gs_bench_gemm_poison,
    .check = gs_bench_gemm_check,
    .conclude = conclude,
};
