#include "kernels/check/reference_gpu.h"
#include "kernels/launch.cuh"

static __device__ uint64_t nanoseconds()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

static __global__ void hold_kernel(uint64_t span)
{
    const uint64_t start = nanoseconds();
    while (nanoseconds() - start < span) {
    }
}

cudaError_t gs_gpu_hold(double seconds, cudaStream_t stream)
{
    hold_kernel<<<1, 1, 0, stream>>>((uint64_t)(seconds * 1e9));
    return cudaGetLastError();
}

static __global__ void read_kernel(uint4 *words, int64_t count)
{
    unsigned seen = 0;
    for (int64_t i = thread_number(); i < count; i += thread_count()) {
        const uint4 word = __ldcg(words + i);
        seen ^= word.x ^ word.y ^ word.z ^ word.w;
    }
    if (seen == 0x9E3779B9) /* keeps the loads; a buffer of one repeated byte gives 0 */
        words->x = seen;
}

cudaError_t gs_gpu_read(void *memory, int64_t bytes, cudaStream_t stream)
{
    const int64_t count = bytes / (int64_t)sizeof(uint4);
    read_kernel<<<blocks_for(count, 4 * THREADS), THREADS, 0, stream>>>((uint4 *)memory, count);
    return cudaGetLastError();
}

static __global__ void permute_kernel(const __grid_constant__ gs_pack pack, int64_t elements)
{
    for (int64_t number = thread_number(); number < elements; number += thread_count())
        gs_permute_element(&pack, number);
}

cudaError_t gs_gpu_permute_plainly(const gs_pack *pack, cudaStream_t stream)
{
    const int64_t elements = gs_permute_elements(pack);
    permute_kernel<<<blocks_for(elements, THREADS), THREADS, 0, stream>>>(*pack, elements);
    return cudaGetLastError();
}

static __global__ void keys_kernel(const __grid_constant__ gs_keys keys)
{
    for (int64_t i = thread_number(); i < keys.count; i += thread_count())
        gs_keys_fill_one(&keys, i);
}

cudaError_t gs_gpu_fill_keys(const gs_keys *keys, cudaStream_t stream)
{
    keys_kernel<<<blocks_for(keys->count, 4 * THREADS), THREADS, 0, stream>>>(*keys);
    return cudaGetLastError();
}

static __global__ void differences_kernel(const __grid_constant__ gs_fill fill,
                                          unsigned long long *count)
{
    unsigned long long mine = 0;
    for (int64_t number = thread_number(); number < fill.elements; number += thread_count())
        mine += gs_fill_differences(&fill, number, 1);
    if (mine > 0)
        atomicAdd(count, mine);
}

cudaError_t gs_gpu_count_differences(const gs_fill *fill, unsigned long long *count,
                                     cudaStream_t stream)
{
    differences_kernel<<<blocks_for(fill->elements, 4 * THREADS), THREADS, 0, stream>>>(*fill,
                                                                                        count);
    return cudaGetLastError();
}

static __global__ void better_kernel(const __grid_constant__ gs_keys keys, bool largest,
                                     int64_t winner, unsigned long long *count)
{
    unsigned long long mine = 0;
    for (int64_t i = thread_number(); i < keys.count; i += thread_count())
        mine += gs_keys_beats(&keys, largest, i, winner);
    if (mine > 0)
        atomicAdd(count, mine);
}

cudaError_t gs_gpu_count_better(const gs_keys *keys, bool largest, int64_t winner,
                                unsigned long long *count, cudaStream_t stream)
{
    better_kernel<<<blocks_for(keys->count, 4 * THREADS), THREADS, 0, stream>>>(*keys, largest,
                                                                                winner, count);
    return cudaGetLastError();
}
