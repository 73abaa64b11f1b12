#include "kernels/check/launchers.h"
#include "kernels/launch.cuh"

/* A warp sums one strip of one line, so that a few long lines fill the GPU as well as many. */
constexpr int64_t STRIP = 4096;

static __device__ double warp_sum(double part)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        part += __shfl_xor_sync(~0U, part, distance);
    return part;
}

static __device__ void add_across_warp(const gs_probe &probe, int64_t line,
                                       const gs_probe_entry &part)
{
    for (int p = 0; p < GS_PROBES; p++) {
        double re = warp_sum(part.re[p]), im = probe.format.parts == 2 ? warp_sum(part.im[p]) : 0;
        if (threadIdx.x % WARP == 0)
            atomicAdd(&probe.out[line].re[p], re);
        if (threadIdx.x % WARP == 0 && probe.format.parts == 2)
            atomicAdd(&probe.out[line].im[p], im);
    }
}

static __global__ void probe_kernel(const __grid_constant__ gs_probe probe, int64_t strips)
{
    int64_t lines = probe.batch.size * probe.rows.size;
    for (int64_t strip = thread_number() / WARP; strip < strips; strip += thread_count() / WARP) {
        int64_t line = strip % lines, begin = strip / lines * STRIP;
        add_across_warp(probe, line,
                        gs_probe_sum(&probe, line, begin + threadIdx.x % WARP,
                                     min(begin + STRIP, probe.columns.size), WARP));
    }
}

/* Where each element is a long sum itself, a warp takes one element. */
static __global__ void lone_kernel(const __grid_constant__ gs_probe probe, int64_t elements)
{
    for (int64_t i = thread_number() / WARP; i < elements; i += thread_count() / WARP) {
        int64_t line = i / probe.columns.size, column = i % probe.columns.size;
        int64_t index =
            gs_probe_line_start(&probe, line) + gs_stretch_offset(&probe.columns, column);
        gs_scalar part = gs_probe_lone(&probe, index, threadIdx.x % WARP, WARP);
        gs_scalar m = gs_probe_rounded(&probe, {warp_sum(part.re), warp_sum(part.im)});
        gs_probe_entry sum = {};
        if (threadIdx.x % WARP == 0)
            gs_probe_add(&probe, m, gs_probe_vector(&probe, line) + column, &sum);
        add_across_warp(probe, line, gs_probe_scaled(&probe, sum));
    }
}

cudaError_t gs_gpu_probe(const gs_probe *probe, cudaStream_t stream)
{
    bool lone = probe->lone.size >= 2 * WARP;
    int64_t warps =
        probe->batch.size * probe->rows.size * ceil_div(probe->columns.size, lone ? 1 : STRIP);
    (lone ? lone_kernel
          : probe_kernel)<<<blocks_for(warps, THREADS / WARP), THREADS, 0, stream>>>(*probe, warps);
    return cudaGetLastError();
}
