/* nbody on the GPU: a block passes all bodies through shared memory, a strip at a time. */
#include "kernels/launch.cuh"
#include "kernels/nbody/nbody_gpu.h"
#include "kernels/nbody/nbody_group.h"

constexpr int STRIP = 512;

#define ALL_PAIRS(real)                                                                            \
    template <int lanes> static __global__ void all_pairs_##real(const gs_nbody job)               \
    {                                                                                              \
        __shared__ gs_body_##real strip[STRIP];                                                    \
        const int64_t first = (int64_t)blockIdx.x * blockDim.x * lanes + threadIdx.x;              \
        gs_bodies_##real group;                                                                    \
        gs_bodies_load_##real(&group, lanes, &job, first, blockDim.x);                             \
        for (int64_t start = 0; start < job.count; start += STRIP) {                               \
            const int count = job.count - start < STRIP ? (int)(job.count - start) : STRIP;        \
            __syncthreads();                                                                       \
            for (int j = threadIdx.x; j < count; j += blockDim.x)                                  \
                strip[j] = ((const gs_body_##real *)job.bodies)[start + j];                        \
            __syncthreads();                                                                       \
            gs_bodies_pull_##real(&group, lanes, strip, count);                                    \
        }                                                                                          \
        gs_bodies_store_##real(&group, lanes, &job, first, blockDim.x);                            \
    }

ALL_PAIRS(float)
ALL_PAIRS(double)

cudaError_t gs_gpu_nbody(const gs_nbody *job, cudaStream_t stream)
{
#define TILE(threads, lanes) {threads, lanes, all_pairs_float<lanes>, all_pairs_double<lanes>},
    static const struct {
        int threads, lanes;
        void (*f32)(gs_nbody), (*f64)(gs_nbody);
    } tiles[] = {GS_NBODY_TILES(TILE)};
    const auto &tile = tiles[job->tile];
    const int64_t blocks = ceil_div(job->count, tile.threads * tile.lanes);
    if (blocks > INT32_MAX)
        return cudaErrorNotSupported;
    (job->type == GS_F64 ? tile.f64
                         : tile.f32)<<<(unsigned)blocks, tile.threads, 0, stream>>>(*job);
    return cudaGetLastError();
}
