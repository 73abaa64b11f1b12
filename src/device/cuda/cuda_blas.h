/* The cuda device's GEMM, on cuBLASLt, and the state that it shares with the rest of the device. */
#ifndef GS_DEVICE_CUDA_CUDA_BLAS_H
#define GS_DEVICE_CUDA_CUDA_BLAS_H

#include <cublasLt.h>

#include "device/device.h"

/* This is the size of workspace that NVIDIA recommends for Hopper and later. */
#define GS_CUDA_WORKSPACE_BYTES (32 * GS_MIB)

typedef struct {
    int ordinal;
    cudaEvent_t reached; /* orders the side stream */
    cublasLtHandle_t blas;
} gs_cuda_context;

typedef struct gs_cublas_plan gs_cublas_plan;

gs_status gs_cublas_open(gs_cuda_context *context);
gs_status gs_cublas_prepare(gs_device *device, const gs_gemm_shape *shape, gs_cublas_plan **gemm);
gs_status gs_cublas_gemm(gs_device *device, const gs_cublas_plan *gemm, const gs_gemm_call *call);
void gs_cublas_free(gs_cublas_plan *gemm);
gs_status gs_cublas_kernels(gs_device *device, const gs_gemm_shape *shape,
                            gs_setting names[GS_MAX_KERNELS], int *count);

#endif
