/* blas and stress: one call of the device's library, briefly or for a long time. */
#include "microbench/product.h"

static const gs_bench_gemm_form forms[] = {{GS_IN_ONE_CALL, .terms = 1}};

const gs_kernel gs_blas_kernel = {
    .name = "blas",
    .brief = {[GS_DEVICE_CUDA] = {.type = "f64,f32,tf32,f16,bf16,fp8", .n = "1Ki,4Ki,8Ki"},
              [GS_DEVICE_HOST] = {.type = "f64,f32", .n = "256,1Ki"}},
    .full = {[GS_DEVICE_CUDA] = {.n = "256:8Ki:x2", .cache = "cold,warm"},
             [GS_DEVICE_HOST] = {.n = "64:2Ki:x2", .cache = "cold,warm"}},
    GS_LIBRARY_PRODUCT(forms),
};

const gs_kernel gs_stress_kernel = {
    .name = "stress",
    .sustained = true,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f16", .n = "8Ki", .duration = "10"},
              [GS_DEVICE_HOST] = {.type = "f64", .n = "1Ki", .duration = "10"}},
    .full = {[GS_DEVICE_CUDA] = {.duration = "60"}, [GS_DEVICE_HOST] = {.duration = "60"}},
    GS_LIBRARY_PRODUCT(forms),
};
