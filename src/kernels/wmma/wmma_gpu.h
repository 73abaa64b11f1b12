/* Launches the tensor-core GEMM on `stream`. */
#ifndef GS_KERNELS_WMMA_WMMA_GPU_H
#define GS_KERNELS_WMMA_WMMA_GPU_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/wmma/wmma.h"

/* Returns cudaErrorNotSupported, with nothing queued, if this GPU cannot run the type or tile. */
cudaError_t gs_gpu_wmma(const gs_wmma *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
