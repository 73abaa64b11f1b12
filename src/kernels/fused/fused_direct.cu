/* The direct kernel, for products with too little reuse to fill a tile: threads read their factors
 * straight from the tensors. */
#include "kernels/fused/fused_common.cuh"

constexpr int UNROLL = GS_DIRECT_UNROLL;
static_assert(THREADS == GS_DIRECT_THREADS);

/* The sum over `lanes` threads, `apart` from each other. Only lane 0 gets it. */
template <typename Sum>
__device__ static Sum sum_over_lanes(Sum sum, int lane, int lanes, int apart)
{
    __shared__ Sum sums[THREADS];
    for (int half = lanes / 2; half > 0; half /= 2) {
        if (lane >= half && lane < 2 * half)
            sums[threadIdx.x] = sum;
        __syncthreads();
        if (lane < half)
            sum = plus(sum, sums[threadIdx.x + half * apart]);
    }
    __syncthreads();
    return sum;
}

/* A thread has UNROLL pairs of reads in flight: for terms of one element if it `shares` the sum
 * with others, and otherwise for one term of several elements. */
template <gs_type TYPE, bool shares>
static __global__ void __launch_bounds__(THREADS)
    direct_kernel(const __grid_constant__ Arguments<typename Element<TYPE>::Sum> call,
                  const __grid_constant__ gs_direct job)
{
    using Stored = typename Element<TYPE>::Stored;
    using Sum = typename Element<TYPE>::Sum;
    constexpr int ELEMENTS = shares ? 1 : UNROLL, TERMS = UNROLL / ELEMENTS;
    const Stored *a = (const Stored *)call.a, *b = (const Stored *)call.b;
    const int lanes = shares ? job.sum_lanes : 1, places = THREADS / lanes;
    const int lane = job.along_sum ? threadIdx.x % lanes : threadIdx.x / places;
    const int place = job.along_sum ? threadIdx.x / lanes : threadIdx.x % places;
    const int64_t first = blockIdx.y * job.part_tiles;
    const int64_t end = min(first + job.part_tiles, job.summed.tiles);

    for (int64_t tile = blockIdx.x; tile < job.kept.tiles; tile += gridDim.x) {
        Location element[ELEMENTS];
        Sum sum[ELEMENTS] = {};
#pragma unroll
        for (int e = 0; e < ELEMENTS; e++)
            element[e] = locate(job.kept, tile, place + e * places);
#pragma unroll 1
        for (int64_t step = first; step < end; step++) {
            Location term[TERMS];
            Stored left[UNROLL] = {}, right[UNROLL] = {};
#pragma unroll
            for (int t = 0; t < TERMS; t++)
                term[t] = locate(job.summed, step, lane + t * lanes);
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                const Location &e = element[i % ELEMENTS], &t = term[i % TERMS];
                if (e.inside && t.inside)
                    left[i] = a[e.offset[GS_A] + t.offset[GS_A]];
                if (e.inside && t.inside && b)
                    right[i] = b[e.offset[GS_B] + t.offset[GS_B]];
            }
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                Sum &own = sum[i % ELEMENTS];
                own = b ? multiply_add((Sum)left[i], (Sum)right[i], own) : plus((Sum)left[i], own);
            }
        }
        if constexpr (shares)
            sum[0] = sum_over_lanes(sum[0], lane, lanes, job.along_sum ? 1 : places);
        with_output<std::is_same_v<Sum, float>>(call, [&](auto *c) {
#pragma unroll
            for (int e = 0; e < ELEMENTS; e++) {
                if (lane > 0 || !element[e].inside)
                    continue;
                auto *to = c + element[e].offset[GS_C] + blockIdx.y * job.part_stride;
                Sum value = times(call.alpha, sum[e]);
                if (call.reads_c)
                    value = multiply_add(call.beta, (Sum)*to, value);
                *to = (std::remove_pointer_t<decltype(to)>)value;
            }
        });
    }
}

template <gs_type TYPE>
static cudaError_t launch(const gs_direct &job, const gs_fused_call &call, cudaStream_t stream)
{
    const dim3 grid(blocks_for(job.kept.tiles, 1), job.parts);
    const auto kernel = job.sum_lanes > 1 ? direct_kernel<TYPE, true> : direct_kernel<TYPE, false>;
    kernel<<<grid, THREADS, 0, stream>>>(Arguments<typename Element<TYPE>::Sum>(call), job);
    return cudaGetLastError();
}

cudaError_t gs_direct_launch(const gs_direct *direct, const gs_fused_call *call,
                             cudaStream_t stream)
{
    switch (direct->type) {
    case GS_F64:
        return launch<GS_F64>(*direct, *call, stream);
    case GS_F32:
    case GS_TF32:
        return launch<GS_F32>(*direct, *call, stream);
    case GS_F16:
        return launch<GS_F16>(*direct, *call, stream);
    case GS_BF16:
        return launch<GS_BF16>(*direct, *call, stream);
    case GS_FP8:
        return launch<GS_FP8>(*direct, *call, stream);
    case GS_CF32:
        return launch<GS_CF32>(*direct, *call, stream);
    case GS_CF64:
        return launch<GS_CF64>(*direct, *call, stream);
    }
    return cudaErrorInvalidValue;
}
