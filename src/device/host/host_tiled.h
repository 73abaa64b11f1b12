/* The host's fused contraction: tiles are gathered from any layout, multiplied, and scattered. */
#ifndef GS_DEVICE_HOST_HOST_TILED_H
#define GS_DEVICE_HOST_HOST_TILED_H

#include "device/gemm.h"

/* `workspace` must hold GS_WORKSPACE_BYTES. */
void gs_host_tiled(const gs_product *product, const gs_gemm_call *call, void *workspace);

#endif
