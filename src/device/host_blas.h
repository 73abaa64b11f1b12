/* The host device's GEMM, on any CBLAS. */
#ifndef GS_DEVICE_HOST_BLAS_H
#define GS_DEVICE_HOST_BLAS_H

#include "device/device.h"

void gs_blas_set_threads(int threads);
const char *gs_blas_name(void);

gs_status gs_blas_prepare(gs_device *device, const gs_gemm_shape *shape, gs_gemm **gemm);
gs_status gs_blas_gemm(gs_device *device, const gs_gemm *gemm, const gs_gemm_call *call);
void gs_blas_free(gs_gemm *gemm);

#endif
