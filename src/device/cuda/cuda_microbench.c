#include "device/cuda/cuda_check.h"
#include "device/microbench_ops.h"
#include "kernels/check/reference_gpu.h"
#include "kernels/minmax/minmax_gpu.h"
#include "kernels/nbody/nbody_gpu.h"
#include "kernels/wmma/wmma_gpu.h"

#define QUEUE(function, ...) CUDA(function, __VA_ARGS__, device->stream[GS_LANE_COMPUTE])
#define OFFER(function, job) offered(function(job, device->stream[GS_LANE_COMPUTE]), #function)

static gs_status offered(cudaError_t error, const char *call)
{
    if (error == cudaErrorNotSupported)
        return GS_FAIL(GS_ERR_INPUT, "the GPU cannot run this kernel with that type and tile");
    return checked(error, call);
}

static gs_status hold(gs_device *device, double seconds)
{
    return QUEUE(gs_gpu_hold, seconds);
}

static gs_status flush(gs_device *device, void *memory, int64_t bytes)
{
    return QUEUE(gs_gpu_read, memory, bytes);
}

static gs_status copy(gs_device *device, void *to, const void *from, int64_t bytes)
{
    return QUEUE(cudaMemcpyAsync, to, from, (size_t)bytes, cudaMemcpyDefault);
}

static gs_status permute_plainly(gs_device *device, const gs_pack *pack)
{
    return QUEUE(gs_gpu_permute_plainly, pack);
}

static gs_status minmax(gs_device *device, const gs_minmax *job)
{
    return OFFER(gs_gpu_minmax, job);
}

static gs_status nbody(gs_device *device, const gs_nbody *job)
{
    return OFFER(gs_gpu_nbody, job);
}

static gs_status wmma(gs_device *device, const gs_wmma *job)
{
    return OFFER(gs_gpu_wmma, job);
}

static gs_status fill_keys(gs_device *device, const gs_keys *keys)
{
    return QUEUE(gs_gpu_fill_keys, keys);
}

static gs_status count_differences(gs_device *device, const gs_fill *fill, int64_t *count)
{
    GS_TRY(QUEUE(cudaMemsetAsync, device->workspace, 0, sizeof *count));
    GS_TRY(QUEUE(gs_gpu_count_differences, fill, device->workspace));
    return device->ops->copy(device, GS_LANE_COMPUTE, count, device->workspace, sizeof *count);
}

static gs_status count_better(gs_device *device, const gs_keys *keys, bool largest, int64_t winner,
                              int64_t *count)
{
    GS_TRY(QUEUE(cudaMemsetAsync, device->workspace, 0, sizeof *count));
    GS_TRY(QUEUE(gs_gpu_count_better, keys, largest, winner, device->workspace));
    return device->ops->copy(device, GS_LANE_COMPUTE, count, device->workspace, sizeof *count);
}

const gs_microbench_ops gs_cuda_microbench_ops = {
    .hold = hold,
    .flush = flush,
    .copy = copy,
    .permute_plainly = permute_plainly,
    .minmax = minmax,
    .nbody = nbody,
    .wmma = wmma,
    .fill_keys = fill_keys,
    .count_differences = count_differences,
    .count_better = count_better,
};
