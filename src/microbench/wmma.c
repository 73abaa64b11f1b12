/* wmma: our own GEMM on the tensor cores, beside the library's. */
#include "microbench/product.h"

enum { WARP, TILED };

static const gs_bench_gemm_form forms[] = {{GS_OWN_CALL, .terms = 1}, {GS_OWN_CALL, .terms = 1}};

typedef struct {
    gs_loaded_product product;
    gs_wmma job;
} state;

static const char *reference(gs_kernel_case *c)
{
    c->kernel = &gs_blas_kernel;
    c->variant = 0;
    return c->kernel->name;
}

static gs_status load(gs_bench *bench)
{
    state *s = bench->state;
    const gs_kernel_case *c = &bench->c;
    GS_TRY(gs_bench_gemm_load(bench));
    void *const *buffers = s->product.program.buffers;
    int64_t ld[GS_OPERANDS];
    for (int o = 0; o < GS_OPERANDS; o++) {
        const gs_view *view = &s->product.plan.pieces[o].view;
        ld[o] = view->stride[view->order - 2];
    }
    s->job = (gs_wmma){.type = (gs_type)c->type,
                       .a = buffers[GS_A],
                       .b = buffers[GS_B],
                       .c = buffers[GS_C],
                       .m = c->n,
                       .n = c->n,
                       .k = c->n,
                       .lda = ld[GS_A],
                       .ldb = ld[GS_B],
                       .ldc = ld[GS_C],
                       .tile = c->variant == WARP ? GS_WMMA_WARP : bench->tile};
    return GS_OK;
}

static gs_status call(gs_bench *bench)
{
    const state *s = bench->state;
    return bench->device->suite->wmma(bench->device, &s->job);
}

const gs_kernel gs_wmma_kernel = {
    .name = "wmma",
    .variants = {"warp", "tiled"},
    .types = 1U << GS_F16 | 1U << GS_BF16,
    .multiplies = true,
    .gpu_variants = 1U << WARP | 1U << TILED,
    .tile_variants = 1U << TILED,
    .tiles = gs_wmma_tile_names,
    .tile_count = &gs_wmma_tile_count,
    .brief = {[GS_DEVICE_CUDA] = {.type = "f16,bf16", .n = "4Ki"},
              [GS_DEVICE_HOST] = {.type = "f16", .n = "4Ki"}},
    .full = {[GS_DEVICE_CUDA] = {.n = "512:8Ki:x2"}},
    .forms = forms,
    .cost = gs_bench_gemm_cost,
    .reference = reference,
    .state_size = sizeof(state),
    .load = load,
    .unload = gs_bench_gemm_unload,
    .call = call,
    .poison = gs_bench_gemm_poison,
    .check = gs_bench_gemm_check,
};
