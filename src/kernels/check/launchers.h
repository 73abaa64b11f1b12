/* The fill and probe kernels on a CUDA GPU. Each call queues its work on `stream`. */
#ifndef GS_KERNELS_CHECK_LAUNCHERS_H
#define GS_KERNELS_CHECK_LAUNCHERS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/args.h"

cudaError_t gs_gpu_fill(const gs_fill *fill, cudaStream_t stream);
cudaError_t gs_gpu_probe(const gs_probe *probe, cudaStream_t stream);

/* Fails if the program holds no code that the current GPU can run. */
cudaError_t gs_gpu_check(void);

#ifdef __cplusplus
}
#endif

#endif
