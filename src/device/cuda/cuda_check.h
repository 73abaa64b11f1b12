/* Turns a CUDA call's error into a status that names the call. */
#ifndef GS_DEVICE_CUDA_CUDA_CHECK_H
#define GS_DEVICE_CUDA_CUDA_CHECK_H

#include <cuda_runtime_api.h>

#include "base/status.h"

#define CUDA(function, ...) checked(function(__VA_ARGS__), #function)

static inline gs_status checked(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return GS_OK;
    cudaGetLastError(); /* clears the error, or the next launch would report it again */
    return GS_FAIL(GS_ERR_RUN, "%s: %s", call, cudaGetErrorString(error));
}

#endif
