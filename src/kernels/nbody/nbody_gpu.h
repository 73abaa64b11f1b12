/* Launches the n-body kernel on `stream`. */
#ifndef GS_KERNELS_NBODY_NBODY_GPU_H
#define GS_KERNELS_NBODY_NBODY_GPU_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/nbody/nbody.h"

cudaError_t gs_gpu_nbody(const gs_nbody *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
