/* C = alpha A B + beta C on a CUDA GPU, for any product, from the operands' own layouts. */
#ifndef GS_KERNELS_FUSED_FUSED_H
#define GS_KERNELS_FUSED_FUSED_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "plan/product.h"

typedef struct gs_fused gs_fused;

/* How the product will be run. */
typedef struct {
    int64_t workspace_bytes;
    int reserved_sms; /* multiprocessors that transfers hold meanwhile */
    bool reads_c;     /* beta is not 0; if that is wrong, only speed is lost */
} gs_fused_use;

/*
 * Chooses the kernel and its tiles for the current device, and allocates no device memory.
 * `alignment` is that of each operand's start, in bytes. The caller frees `*fused` with
 * gs_fused_free.
 */
cudaError_t gs_fused_prepare(const gs_product *product, const int alignment[GS_OPERANDS],
                             gs_fused_use use, gs_fused **fused);

/*
 * Queues the product. C is not read where beta is 0. `workspace` must be aligned as by cudaMalloc,
 * and holds nothing between calls. Equal inputs give equal bits.
 */
cudaError_t gs_fused_run(const gs_fused *fused, const void *a, const void *b, void *c,
                         gs_scalar alpha, gs_scalar beta, void *workspace, cudaStream_t stream);

void gs_fused_free(gs_fused *fused);

#ifdef __cplusplus
}
#endif

#endif
