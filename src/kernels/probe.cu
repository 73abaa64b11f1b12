#include "kernels/gpu.h"
#include "kernels/launch.cuh"

/* A warp sums one strip of one line, so that a few long lines fill the GPU as well as many. */
constexpr int64_t STRIP = 4096;

static __device__ void add_across_warp(double *total, double part)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        part += __shfl_down_sync(~0U, part, distance);
    if (threadIdx.x % WARP == 0)
        atomicAdd(total, part);
}

static __global__ void probe_kernel(const __grid_constant__ gs_probe probe, int64_t strips)
{
    int64_t lines = probe.batch * probe.rows;
    for (int64_t strip = thread_number() / WARP; strip < strips; strip += thread_count() / WARP) {
        int64_t line = strip % lines, begin = strip / lines * STRIP;
        gs_probe_entry sum = gs_probe_sum(&probe, line, begin + threadIdx.x % WARP,
                                          min(begin + STRIP, probe.columns), WARP);
        for (int p = 0; p < GS_PROBES; p++) {
            add_across_warp(&probe.out[line].re[p], sum.re[p]);
            if (probe.format.parts == 2)
                add_across_warp(&probe.out[line].im[p], sum.im[p]);
        }
    }
}

cudaError_t gs_gpu_probe(const gs_probe *probe, cudaStream_t stream)
{
    int64_t strips = probe->batch * probe->rows * ceil_div(probe->columns, STRIP);
    probe_kernel<<<blocks_for(strips, THREADS / WARP), THREADS, 0, stream>>>(*probe, strips);
    return cudaGetLastError();
}
