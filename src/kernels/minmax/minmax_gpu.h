/* Launches argmin or argmax on `stream`. */
#ifndef GS_KERNELS_MINMAX_MINMAX_GPU_H
#define GS_KERNELS_MINMAX_MINMAX_GPU_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/minmax/minmax.h"

/* Returns cudaErrorNotSupported, with nothing queued, if this GPU cannot run the type or tile. */
cudaError_t gs_gpu_minmax(const gs_minmax *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
