/* batch: independent small products, in three ways of asking the library for them. */
#include "microbench/product.h"

static const gs_bench_gemm_form forms[] = {{GS_BY_MATRIX, .terms = 1, .waits = true},
                                           {GS_BY_MATRIX, .terms = 1},
                                           {GS_IN_ONE_CALL, .terms = 1}};

static gs_status conclude(gs_bench *bench)
{
    gs_row *row = &bench->trial->result->row;
    row->products_per_s = (double)bench->c.batch / row->time_s;
    return GS_OK;
}

const gs_kernel gs_batch_kernel = {
    .name = "batch",
    .variants = {"one-by-one", "queued", "strided"},
    .takes_batch = true,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f32", .n = "128", .batch = "1,32,1024"},
              [GS_DEVICE_HOST] = {.type = "f32", .n = "32", .batch = "1,32,1024"}},
    .full = {[GS_DEVICE_CUDA] = {.type = "f32,f16", .batch = "1:1024:x2"},
             [GS_DEVICE_HOST] = {.batch = "1:1024:x2"}},
    GS_LIBRARY_PRODUCT(forms),
    .reference = gs_kernel_first_variant,
    .conclude = conclude,
};
