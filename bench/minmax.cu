/* bench-minmax [POWER [random|sorted]]: our argmin's and argmax's speeds as shares of the faster of
 * CUB's and Thrust's, timed in turns, on 2^POWER elements of every key. All must find the same
 * index. Sorted values get better towards the end. Short searches time the calls on the host too.
 */
#include <algorithm>
#include <cmath>
#include <cstring>
#include <cub/device/device_reduce.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>

#include "kernels/launch.cuh"
#include "kernels/minmax/minmax_gpu.h"
extern "C" {
#include "interleave.h"
#include "kernels/element.h"
}

/* CUDA's fp8 has no comparisons. The conversion to f16 is one instruction, and exact. */
#define COMPARISON(op)                                                                             \
    __host__ __device__ inline bool operator op(__nv_fp8_e4m3 a, __nv_fp8_e4m3 b)                  \
    {                                                                                              \
        return __half(a) op __half(b);                                                             \
    }
COMPARISON(<)
COMPARISON(>)
COMPARISON(==)

namespace
{

enum { CUB, THRUST, FIRST_TILE };
constexpr size_t WORKSPACE_BYTES = 64 << 20;

/* Spares Thrust a cudaMalloc in each call. */
struct Workspace {
    using value_type = char;
    char *memory;
    size_t used;

    char *allocate(std::ptrdiff_t bytes)
    {
        char *start = memory + used;
        used += ceil_div(bytes, 256) * 256;
        CHECK(used > WORKSPACE_BYTES);
        return start;
    }
    void deallocate(char *, size_t)
    {
    }
};

struct Bench {
    gs_minmax job;
    bool sorted;
    char *workspace;
    void *extreme;        /* which CUB also writes */
    int64_t thrust_index; /* which comes back to the host */
    double worst_share;   /* of the default tile */
};

/* Uniform over an integer's range, or from -1 to 1. */
template <typename T> __global__ void fill(gs_minmax job, bool sorted)
{
    for (int64_t i = thread_number(); i < job.count; i += thread_count()) {
        const uint64_t first_depth =
            (job.largest ? i : job.count - 1 - i) * (UINT64_MAX / job.count);
        const uint64_t bits = sorted ? first_depth : gs_random_bits(job.key, i);
        T &value = ((T *)job.values)[i];
        if constexpr (std::is_integral_v<T>)
            value = (T)((std::is_signed_v<T> ? bits ^ 1ULL << 63 : bits) >> (64 - 8 * sizeof(T)));
        else
            value = T((double)bits * 0x1p-63 - 1);
    }
}

template <typename T> void run(void *context, int rival)
{
    Bench &on = *(Bench *)context;
    gs_minmax job = on.job;
    const T *values = (const T *)job.values, *end = values + job.count;
    if (rival == CUB) {
        size_t bytes = WORKSPACE_BYTES;
        T *extreme = (T *)on.extreme;
        CHECK(job.largest ? cub::DeviceReduce::ArgMax(on.workspace, bytes, values, extreme,
                                                      job.index, job.count)
                          : cub::DeviceReduce::ArgMin(on.workspace, bytes, values, extreme,
                                                      job.index, job.count));
    } else if (rival == THRUST) {
        Workspace workspace = {on.workspace, 0};
        const auto policy = thrust::cuda::par_nosync(workspace);
        on.thrust_index = (job.largest ? thrust::max_element(policy, values, end)
                                       : thrust::min_element(policy, values, end)) -
                          values;
    } else {
        job.tile = rival - FIRST_TILE;
        CHECK(gs_gpu_minmax(&job, nullptr));
    }
}

template <typename T> int64_t index_found(Bench &on, int rival)
{
    int64_t index;
    CHECK(cudaMemset(on.job.index, 0xFF, sizeof index));
    run<T>(&on, rival);
    CHECK(cudaMemcpy(&index, on.job.index, sizeof index, cudaMemcpyDeviceToHost));
    return rival == THRUST ? on.thrust_index : index;
}

template <typename T> void measure(Bench &on, gs_key key)
{
    const int rivals = FIRST_TILE + gs_minmax_tile_count;
    for (bool largest : {false, true}) {
        on.job.key = key;
        on.job.largest = largest;
        fill<T><<<blocks_for(on.job.count, 4 * THREADS), THREADS>>>(on.job, on.sorted);
        CHECK(cudaGetLastError());
        const int64_t wanted = index_found<T>(on, CUB);
        for (int rival = THRUST; rival < rivals; rival++)
            CHECK(index_found<T>(on, rival) != wanted);

        double seconds[MAX_RIVALS];
        time_in_turns(run<T>, &on, rivals, seconds);
        const double gigabytes = 1e-9 * (double)on.job.count * sizeof(T);
        const double peer = std::min(seconds[CUB], seconds[THRUST]);
        printf("%-4s %s  GB/s: CUB %4.0f Thrust %4.0f ours %4.0f ", gs_key_names[key],
               largest ? "argmax" : "argmin", gigabytes / seconds[CUB], gigabytes / seconds[THRUST],
               gigabytes / seconds[FIRST_TILE]);
        for (int tile = 0; tile < gs_minmax_tile_count; tile++)
            printf(" %s %.3f", gs_minmax_tile_names[tile], peer / seconds[FIRST_TILE + tile]);
        putchar('\n');
        on.worst_share = std::min(on.worst_share, peer / seconds[FIRST_TILE]);
    }
}

} // namespace

int main(int argc, char **argv)
{
    const long power = argc > 1 ? strtol(argv[1], nullptr, 10) : 28;
    const char *order = argc > 2 ? argv[2] : "random";
    Bench on = {};
    on.sorted = strcmp(order, "sorted") == 0;
    if (power < 1 || power > 40 || (!on.sorted && strcmp(order, "random") != 0)) {
        fputs("usage: bench-minmax [POWER [random|sorted]]\n", stderr);
        return 2;
    }
    on.job.count = int64_t{1} << power;
    on.worst_share = INFINITY;
    CHECK(cudaMalloc((void **)&on.job.values, on.job.count * sizeof(double)));
    CHECK(cudaMalloc(&on.job.index, sizeof(int64_t)) || cudaMalloc(&on.extreme, sizeof(double)));
    CHECK(cudaMalloc(&on.workspace, WORKSPACE_BYTES));
    CHECK(cudaMalloc(&on.job.scratch, GS_MINMAX_SCRATCH_BYTES));
    CHECK(cudaMemset(on.job.scratch, 0, GS_MINMAX_SCRATCH_BYTES));
    measure<int8_t>(on, GS_KEY_I8);
    measure<int16_t>(on, GS_KEY_I16);
    measure<int32_t>(on, GS_KEY_I32);
    measure<int64_t>(on, GS_KEY_I64);
    measure<uint8_t>(on, GS_KEY_U8);
    measure<uint16_t>(on, GS_KEY_U16);
    measure<uint32_t>(on, GS_KEY_U32);
    measure<uint64_t>(on, GS_KEY_U64);
    measure<__nv_fp8_e4m3>(on, GS_KEY_FP8);
    measure<__half>(on, GS_KEY_F16);
    measure<__nv_bfloat16>(on, GS_KEY_BF16);
    measure<float>(on, GS_KEY_F32);
    measure<double>(on, GS_KEY_F64);
    printf("2^%ld %s elements: the default tile's worst share is %.3f\n", power, order,
           on.worst_share);
    return 0;
}
