/* The sum of a few layers whose rows run on without a gap, at the speed of a copy. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#include "kernels/launch.cuh"
#include "kernels/pack/pack_gpu.h"

namespace
{

template <typename Real, int width> struct alignas(sizeof(Real) * width) vector {
    Real at[width];
};

template <typename From, typename To, int width>
__global__ void __launch_bounds__(THREADS)
    add_kernel(const gs_layers job, const divisor<uint64_t> row_vectors)
{
    using Total = std::conditional_t<sizeof(From) == sizeof(double), double, float>;
    const int64_t vectors = job.rows * (job.width / width);
    for (int64_t number = (int64_t)blockIdx.x * THREADS + threadIdx.x; number < vectors;
         number += (int64_t)gridDim.x * THREADS) {
        uint64_t row = number;
        const int64_t column = row_vectors.take_digit(row) * width;
        const From *from = (const From *)job.from + row * job.from_row + column;
        auto *to = (vector<To, width> *)((To *)job.to + row * job.to_row + column);
        Total total[width] = {};
#pragma unroll 4
        for (int layer = 0; layer < job.count; layer++) {
            const auto term = *(const vector<From, width> *)(from + layer * job.from_layer);
#pragma unroll
            for (int i = 0; i < width; i++)
                total[i] += (Total)term.at[i];
        }
        vector<To, width> result = {};
        if (job.beta != 0)
            result = *to;
#pragma unroll
        for (int i = 0; i < width; i++)
            result.at[i] = (To)(total[i] + (Total)job.beta * (Total)result.at[i]);
        *to = result;
    }
}

template <typename From, typename To> void launch(const gs_layers &job, cudaStream_t stream)
{
    constexpr int WIDE = 16 / sizeof(From);
    const bool aligned = (job.width | job.from_row | job.from_layer | job.to_row |
                          (uintptr_t)job.from / sizeof(From) | (uintptr_t)job.to / sizeof(To)) %
                             WIDE ==
                         0;
    const int64_t row_vectors = aligned ? job.width / WIDE : job.width;
    auto kernel = aligned ? add_kernel<From, To, WIDE> : add_kernel<From, To, 1>;
    kernel<<<blocks_for(job.rows * row_vectors, THREADS), THREADS, 0, stream>>>(
        job, divisor<uint64_t>::of(row_vectors));
}

template <typename To> void launch_narrow(const gs_layers &job, cudaStream_t stream)
{
    (job.from_size == sizeof(To) ? launch<To, To> : launch<float, To>)(job, stream);
}

} // namespace

cudaError_t gs_gpu_add_layers(const gs_layers *job, cudaStream_t stream)
{
    if (job->to_type == GS_F16)
        launch_narrow<__half>(*job, stream);
    else if (job->to_type == GS_BF16)
        launch_narrow<__nv_bfloat16>(*job, stream);
    else
        (job->to_type == GS_F64 ? launch<double, double> : launch<float, float>)(*job, stream);
    return cudaGetLastError();
}
