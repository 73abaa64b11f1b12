#include "kernels/fused/fused.h"

#include <stdlib.h>

#include "kernels/fused/fused_launch.h"

static cudaError_t find_limits(gs_type type, int reserved_sms, gs_fused_limits *limits)
{
    int device;
    cudaError_t error = cudaGetDevice(&device);
    if (!error)
        error = cudaDeviceGetAttribute(&limits->multiprocessors, cudaDevAttrMultiProcessorCount,
                                       device);
    limits->multiprocessors = (int)gs_max(1, limits->multiprocessors - reserved_sms);
    for (int shape = 0; shape < GS_FUSED_SHAPE_COUNT && !error; shape++)
        if (gs_fused_shape_serves(shape, type))
            error = gs_tiled_ready(shape, &limits->resident[shape]);
    return error;
}

cudaError_t gs_fused_prepare(const gs_product *product, const int alignment[GS_OPERANDS],
                             gs_fused_use use, gs_fused **fused)
{
    gs_fused_limits limits = {.workspace_bytes = use.workspace_bytes, .reads_c = use.reads_c};
    *fused = NULL;
    cudaError_t error = find_limits(product->type, use.reserved_sms, &limits);
    if (error)
        return error;
    *fused = malloc(sizeof **fused);
    if (!*fused)
        return cudaErrorMemoryAllocation;
    gs_fused_choose(product, alignment, &limits, *fused);
    return cudaSuccess;
}

static cudaError_t multiply(const gs_fused *fused, const gs_fused_call *call, cudaStream_t stream)
{
    return fused->is_tiled ? gs_tiled_launch(&fused->tiled, call, stream)
                           : gs_direct_launch(&fused->direct, call, stream);
}

cudaError_t gs_fused_run(const gs_fused *fused, const void *a, const void *b, void *c,
                         gs_scalar alpha, gs_scalar beta, void *workspace, cudaStream_t stream)
{
    if (fused->packs) {
        const cudaError_t error = gs_packing_launch(&fused->packing, a, b, workspace, stream);
        if (error)
            return error;
        a = (char *)workspace + fused->packing.start[GS_A];
        b = (char *)workspace + fused->packing.start[GS_B];
    }
    const gs_fused_call whole = {
        fused->swaps ? b : a, fused->swaps ? a : b, c, fused->out_type, alpha, beta};
    if (!fused->has_parts)
        return multiply(fused, &whole, stream);
    const gs_fused_call parts = {whole.a, whole.b, workspace, fused->sum_type, {1, 0}, {0, 0}};
    const gs_fused_call total = {workspace, NULL, c, fused->out_type, alpha, beta};
    cudaError_t error = multiply(fused, &parts, stream);
    return error ? error : gs_direct_launch(&fused->total, &total, stream);
}

void gs_fused_free(gs_fused *fused)
{
    free(fused);
}
