/* Chooses a GEMM kernel, finds out whether the GPU can run it, and launches it. */
#include <atomic>
#include <climits>

#include "kernels/wmma/wmma_gpu.h"
#include "kernels/wmma/wmma_tiled.cuh"
#include "kernels/wmma/wmma_tiles.h"
#include "kernels/wmma/wmma_warp.cuh"

namespace
{

constexpr int REMEMBERED_DEVICES = 64;

struct Variant {
    void (*kernel)(gs_wmma);
    int rows, columns; /* of C, for each block */
    int threads, shared_bytes, least_architecture;
    std::atomic<uint64_t> ready_devices{0}; /* a bit for each */
};

template <typename Input> constexpr Variant plain()
{
    return {warp_kernel<Input>, WARP_BLOCK_ROWS, WARP_BLOCK_COLUMNS, THREADS, 0, WARP_NEEDS<Input>};
}

template <typename Input, typename T> constexpr Variant tiled()
{
    return {tiled_kernel<Input, T>, T::ROWS, T::COLUMNS, T::SIZE, T::SHARED_BYTES, TILED_NEEDS};
}

#define TILED(...) {tiled<__half, Tile<__VA_ARGS__>>(), tiled<__nv_bfloat16, Tile<__VA_ARGS__>>()},
Variant variants[][2] = {{plain<__half>(), plain<__nv_bfloat16>()}, GS_WMMA_TILES(TILED)};

/* Code that was compiled for too old a GPU is empty, even where a newer one runs it. */
cudaError_t prepare(const Variant &variant, int device)
{
    cudaFuncAttributes code;
    int most_bytes;
    cudaError_t error = cudaFuncGetAttributes(&code, variant.kernel);
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction) {
        cudaGetLastError();
        return cudaErrorNotSupported;
    }
    if (!error)
        error =
            cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    if (error)
        return error;
    if (code.ptxVersion < variant.least_architecture || variant.shared_bytes > most_bytes)
        return cudaErrorNotSupported;
    return cudaFuncSetAttribute(variant.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                variant.shared_bytes);
}

cudaError_t prepare_once(Variant &variant)
{
    int device;
    if (cudaError_t error = cudaGetDevice(&device))
        return error;
    const uint64_t bit = device < REMEMBERED_DEVICES ? uint64_t{1} << device : 0;
    if (variant.ready_devices & bit)
        return cudaSuccess;
    const cudaError_t error = prepare(variant, device);
    if (!error)
        variant.ready_devices |= bit;
    return error;
}

} // namespace

cudaError_t gs_gpu_wmma(const gs_wmma *job, cudaStream_t stream)
{
    if (job->type != GS_F16 && job->type != GS_BF16)
        return cudaErrorNotSupported;
    if (job->tile < GS_WMMA_WARP || job->tile >= gs_wmma_tile_count || job->m < 1 || job->n < 1 ||
        job->k < 0)
        return cudaErrorInvalidValue;
    Variant &variant = variants[job->tile - GS_WMMA_WARP][job->type == GS_BF16];
    const int64_t blocks = ceil_div(job->m, variant.rows) * ceil_div(job->n, variant.columns);
    if (blocks > INT_MAX)
        return cudaErrorNotSupported;
    if (cudaError_t error = prepare_once(variant))
        return error;
    variant.kernel<<<(unsigned)blocks, variant.threads, variant.shared_bytes, stream>>>(*job);
    return cudaGetLastError();
}
