/* The pack and sum kernels on a CUDA GPU. Each call queues its work on `stream`. */
#ifndef GS_KERNELS_PACK_PACK_GPU_H
#define GS_KERNELS_PACK_PACK_GPU_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/args.h"
#include "kernels/pack/pack.h"
#include "kernels/pack/sum.h"

cudaError_t gs_gpu_pack(const gs_pack *pack, cudaStream_t stream);

/*
 * Long sums with few results are split, as far as the workspace holds their parts; 8 MiB is always
 * enough. The workspace must be aligned to 8 bytes, and may be empty. The same arguments give the
 * same bits.
 */
cudaError_t gs_gpu_sum(const gs_sum *sum, void *workspace, int64_t workspace_bytes,
                       cudaStream_t stream);
cudaError_t gs_gpu_add_layers(const gs_layers *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
