#include <algorithm>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernels/launch.cuh"
#include "kernels/pack/pack_gpu.h"

namespace
{

constexpr int LOADS = 8;               /* loads that a thread has in flight */
constexpr int64_t FULL_GRID = 2048;    /* blocks that keep any GPU busy */
constexpr int64_t LEAST_PER_LANE = 16; /* terms that are worth a thread */

struct dim_list {
    int count;
    int64_t positions;
    gs_sum_dim dim[GS_MAX_ORDER];
    divisor<uint64_t> extent[GS_MAX_ORDER];
};

/* One pass. A block's threads follow the source's order: `inner` neighbouring results, then the
 * `lanes` that share each result's terms, then further results. blockIdx.y counts the parts. */
struct pass {
    char *to;
    const char *from;
    gs_format to_format, from_format;
    gs_scalar beta;
    bool conjugates;
    int inner, lanes, results_per_block;
    int64_t terms_per_part;
    dim_list kept, summed;
};

template <int64_t gs_sum_dim::*stride>
__device__ int64_t offset_of(const dim_list &list, uint64_t number)
{
    int64_t offset = 0;
#pragma unroll 1
    for (int d = 0; d + 1 < list.count; d++)
        offset += list.extent[d].take_digit(number) * list.dim[d].*stride;
    return offset + number * list.dim[list.count - 1].*stride;
}

/* One lane's share of the block's part of the terms that start at the element `start`. */
template <typename Real, int parts>
__device__ gs_scalar sum_lane(const pass &job, int64_t start, int lane)
{
    struct element {
        Real part[parts];
    };
    const int64_t begin = blockIdx.y * job.terms_per_part;
    const int64_t end = min(begin + job.terms_per_part, job.summed.positions);
    gs_scalar total = {0, 0};
    for (int64_t term = begin + lane; term < end; term += LOADS * job.lanes) {
        element held[LOADS] = {};
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            int64_t at = offset_of<&gs_sum_dim::from_stride>(job.summed, term + i * job.lanes);
            if (term + i * job.lanes < end)
                held[i] = ((const element *)job.from)[start + at];
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            if constexpr (sizeof(Real) == 1)
                total.re += gs_decode_small(job.from_format, held[i].part[0]);
            else if constexpr (sizeof(Real) == 2)
                total.re += (float)held[i].part[0];
            else
                total.re += held[i].part[0];
            if constexpr (parts == 2)
                total.im += job.conjugates ? -held[i].part[1] : held[i].part[1];
        }
    }
    return total;
}

template <typename Real, int parts>
__global__ void __launch_bounds__(THREADS) sum_kernel(const __grid_constant__ pass job)
{
    __shared__ gs_scalar totals[THREADS];
    const int thread = threadIdx.x, lane = thread / job.inner % job.lanes;
    const int slot = thread / (job.inner * job.lanes) * job.inner + thread % job.inner;
    for (int64_t first = (int64_t)blockIdx.x * job.results_per_block; first < job.kept.positions;
         first += (int64_t)gridDim.x * job.results_per_block) {
        const int64_t result = first + slot;
        const bool works = slot < job.results_per_block && result < job.kept.positions;
        if (works)
            totals[thread] = sum_lane<Real, parts>(
                job, offset_of<&gs_sum_dim::from_stride>(job.kept, result), lane);
        for (int half = job.lanes / 2; half > 0; half /= 2) {
            __syncthreads();
            if (works && lane < half) {
                totals[thread].re += totals[thread + half * job.inner].re;
                totals[thread].im += totals[thread + half * job.inner].im;
            }
        }
        if (works && lane == 0) {
            int64_t at = blockIdx.y * job.kept.positions +
                         offset_of<&gs_sum_dim::to_stride>(job.kept, result);
            char *to = job.to + at * job.to_format.size;
            gs_store(job.to_format, to, gs_sum_result(job.to_format, job.beta, to, totals[thread]));
        }
        __syncthreads();
    }
}

dim_list list_of(const gs_sum_dim *dims, int count)
{
    dim_list list = {std::max(count, 1), gs_sum_positions(dims, count), {{1, 0, 0}}, {}};
    for (int d = 0; d < count; d++) {
        list.dim[d] = dims[d];
        list.extent[d] = divisor<uint64_t>::of(std::max<int64_t>(dims[d].extent, 1));
    }
    return list;
}

void arrange_threads(pass &job)
{
    int64_t faster = 1;
    for (int d = 0; d < job.kept.count; d++)
        if (job.kept.dim[d].from_stride < job.summed.dim[0].from_stride)
            faster *= job.kept.dim[d].extent;
    job.inner = (int)std::min<int64_t>(faster, 2 * WARP);
    job.lanes = 1;
    while (2 * job.lanes * job.inner <= THREADS &&
           2 * job.lanes * LEAST_PER_LANE <= job.summed.positions)
        job.lanes *= 2;
    job.results_per_block = THREADS / (job.inner * job.lanes) * job.inner;
}

void launch(pass &job, int64_t parts, cudaStream_t stream)
{
    const gs_format format = job.from_format;
    const bool is_f16 = format.exponent_bits == gs_types[GS_F16].exponent_bits;
    auto kernel = format.size == 1   ? sum_kernel<uint8_t, 1>
                  : format.size == 2 ? is_f16 ? sum_kernel<__half, 1> : sum_kernel<__nv_bfloat16, 1>
                  : format.size == 4 ? sum_kernel<float, 1>
                  : format.size == 16 ? sum_kernel<double, 2>
                  : format.parts == 2 ? sum_kernel<float, 2>
                                      : sum_kernel<double, 1>;
    job.terms_per_part = ceil_div(ceil_div(job.summed.positions, parts), job.lanes) * job.lanes;
    const dim3 grid(blocks_for(job.kept.positions, job.results_per_block), (unsigned)parts);
    kernel<<<grid, THREADS, 0, stream>>>(job);
}

} // namespace

cudaError_t gs_gpu_sum(const gs_sum *sum, void *workspace, int64_t workspace_bytes,
                       cudaStream_t stream)
{
    gs_layers layers;
    if (gs_sum_as_layers(sum, &layers))
        return gs_gpu_add_layers(&layers, stream);
    pass job = {};
    job.to = sum->to;
    job.from = sum->from;
    job.to_format = sum->format;
    job.from_format = sum->from_format;
    job.beta = sum->beta;
    job.conjugates = sum->conjugates;
    job.kept = list_of(sum->kept, sum->kept_count);
    job.summed = list_of(sum->summed, sum->summed_count);
    arrange_threads(job);

    const gs_format wide = gs_format_of(sum->format.parts == 2 ? GS_CF64 : GS_F64);
    const int64_t results = job.kept.positions;
    int64_t parts = std::min({FULL_GRID / blocks_for(results, job.results_per_block),
                              job.summed.positions / (job.lanes * LEAST_PER_LANE),
                              workspace_bytes / (results * wide.size)});
    if (parts > 1) {
        pass first = job;
        first.to = (char *)workspace;
        first.to_format = wide;
        first.beta = {};
        for (int64_t d = 0, stride = 1; d < job.kept.count; stride *= job.kept.dim[d++].extent)
            first.kept.dim[d].to_stride = job.kept.dim[d].from_stride = stride;
        launch(first, parts, stream);

        const gs_sum_dim over_parts = {parts, results, 0};
        job.from = first.to;
        job.from_format = wide;
        job.conjugates = false;
        job.summed = list_of(&over_parts, 1);
        arrange_threads(job);
    }
    launch(job, 1, stream);
    return cudaGetLastError();
}
