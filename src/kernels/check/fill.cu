#include "kernels/check/launchers.h"
#include "kernels/launch.cuh"

static __global__ void fill_kernel(const __grid_constant__ gs_fill fill)
{
    for (int64_t number = thread_number(); number < fill.elements; number += thread_count())
        gs_fill_run(&fill, number, 1);
}

cudaError_t gs_gpu_fill(const gs_fill *fill, cudaStream_t stream)
{
    fill_kernel<<<blocks_for(fill->elements, 4 * THREADS), THREADS, 0, stream>>>(*fill);
    return cudaGetLastError();
}

cudaError_t gs_gpu_check(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, fill_kernel);
}
