/* Starts the fused kernels. */
#ifndef GS_KERNELS_FUSED_FUSED_LAUNCH_H
#define GS_KERNELS_FUSED_FUSED_LAUNCH_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/fused/fused_plan.h"

typedef struct {
    const void *a, *b; /* the direct kernel takes a NULL `b` for all ones */
    void *c;
    gs_type out_type;
    gs_scalar alpha, beta;
} gs_fused_call;

/* Readies a shape for the current device, and tells how many blocks a multiprocessor holds. */
cudaError_t gs_tiled_ready(int shape, int *resident);

cudaError_t gs_tiled_launch(const gs_tiled *tiled, const gs_fused_call *call, cudaStream_t stream);
cudaError_t gs_packing_launch(const gs_packing *packing, const void *a, const void *b,
                              void *workspace, cudaStream_t stream);
cudaError_t gs_direct_launch(const gs_direct *direct, const gs_fused_call *call,
                             cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
