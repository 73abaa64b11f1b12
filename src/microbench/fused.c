/* fused: C = A1 B1 + A2 B2, by two calls of the library or by one over [A1 A2] [B1; B2]. */
#include "microbench/product.h"

enum { TWO_CALLS, ONE_PASS };

static gs_bench_gemm_form form_of(const gs_kernel_case *c)
{
    return (gs_bench_gemm_form){c->variant == ONE_PASS ? GS_IN_ONE_CALL : GS_BY_TERM, .terms = 2};
}

static gs_status cost_of(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost)
{
    return gs_bench_gemm_cost(c, form_of(c), device, cost);
}

static gs_status load(gs_bench *bench)
{
    return gs_bench_gemm_load(bench->state, bench, &bench->c, form_of(&bench->c));
}

const gs_kernel gs_fused_kernel = {
    .name = "fused",
    .variants = {"two-calls", "one-pass"},
    .types = GS_ALL_REALS,
    .multiplies = true,
    .uses_library = true,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f32,f16", .n = "1Ki,4Ki"},
              [GS_DEVICE_HOST] = {.type = "f32", .n = "128,1Ki"}},
    .full = {[GS_DEVICE_CUDA] = {.type = "f64,f32,f16", .n = "256:8Ki:x2"},
             [GS_DEVICE_HOST] = {.type = "f64,f32", .n = "64:1Ki:x2"}},
    .cost = cost_of,
    .reference = gs_kernel_first_variant,
    .state_size = sizeof(gs_loaded_product),
    .load = load,
    .unload = gs_bench_gemm_unload,
    .call = gs_bench_gemm_call,
    .poison = gs_bench_gemm_poison,
    .check = gs_bench_gemm_check,
};
