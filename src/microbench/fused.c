/* fused: C = A1 B1 + A2 B2, by two calls of the library or by one over [A1 A2] [B1; B2]. */
#include "microbench/product.h"

static const gs_bench_gemm_form forms[] = {{GS_BY_TERM, .terms = 2}, {GS_IN_ONE_CALL, .terms = 2}};

const gs_kernel gs_fused_kernel = {
    .name = "fused",
    .variants = {"two-calls", "one-pass"},
    .brief = {[GS_DEVICE_CUDA] = {.type = "f32,f16", .n = "1Ki,4Ki"},
              [GS_DEVICE_HOST] = {.type = "f32", .n = "128,1Ki"}},
    .full = {[GS_DEVICE_CUDA] = {.type = "f64,f32,f16", .n = "256:8Ki:x2"},
             [GS_DEVICE_HOST] = {.type = "f64,f32", .n = "64:1Ki:x2"}},
    GS_LIBRARY_PRODUCT(forms),
    .reference = gs_kernel_first_variant,
};
