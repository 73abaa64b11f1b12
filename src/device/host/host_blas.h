/* The host device's GEMM, on any CBLAS. */
#ifndef GS_DEVICE_HOST_HOST_BLAS_H
#define GS_DEVICE_HOST_HOST_BLAS_H

#include "device/device.h"

void gs_blas_set_threads(int threads);
const char *gs_blas_name(void);

/* Runs a strided-batched GEMM. The type must have 32 bits or more. */
void gs_blas_gemm(gs_type type, const gs_matrices *matrices, const gs_gemm_call *call);

#endif
