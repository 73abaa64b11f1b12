#include "kernels/gpu.h"
#include "kernels/launch.cuh"

/* In these kernels `Bits` stands for one element of the source, whatever its type. */

template <typename Bits, bool copies>
static __global__ void straight_kernel(const __grid_constant__ gs_pack pack, int64_t elements)
{
    for (int64_t number = thread_number(); number < elements; number += thread_count()) {
        const char *from;
        char *to = gs_pack_locate(&pack, 0, number, &from);
        if (copies)
            *(Bits *)to = from ? *(const Bits *)from : Bits{};
        else
            gs_pack_element(&pack, from, to);
    }
}

template <typename Bits> constexpr int SIDE = sizeof(Bits) <= 4 ? 64 : 32;

/* A tile is read along the source's fastest dimension, and written along the target's. */
template <typename Bits, bool copies>
static __global__ void transpose_kernel(const __grid_constant__ gs_pack pack, int64_t tiles)
{
    constexpr int side = SIDE<Bits>, lines = THREADS / side;
    constexpr int pad = sizeof(Bits) < 4 ? 4 / sizeof(Bits) : 1; /* one bank, against conflicts */
    __shared__ Bits tile[side][side + pad];
    const gs_pack_dim x = pack.dim[0], y = pack.dim[1];
    const int64_t across = ceil_div(x.extent, side), down = ceil_div(y.extent, side);
    const int lane = threadIdx.x % side, line = threadIdx.x / side;

    for (int64_t number = blockIdx.x; number < tiles; number += gridDim.x) {
        const char *from;
        char *to = gs_pack_locate(&pack, 2, number / (across * down), &from);
        const int64_t left = number % across * side, top = number / across % down * side;
        const bool reads = from && top + lane < y.from_extent;
        Bits held[side / lines];
#pragma unroll
        for (int i = 0; i < side / lines; i++) {
            int64_t at = left + line + i * lines;
            held[i] =
                reads && at < x.from_extent
                    ? *(const Bits *)(from + at * x.from_stride + (top + lane) * y.from_stride)
                    : Bits{};
        }
#pragma unroll
        for (int i = 0; i < side / lines; i++)
            tile[line + i * lines][lane] = held[i];
        __syncthreads();
        for (int i = line; i < side && top + i < y.extent && left + lane < x.extent; i += lines) {
            char *target = to + (left + lane) * x.to_stride + (top + i) * y.to_stride;
            if (copies)
                *(Bits *)target = tile[lane][i];
            else
                gs_pack_element(&pack, &tile[lane][i], target);
        }
        __syncthreads();
    }
}

template <typename Bits, bool copies> static void launch(const gs_pack &pack, cudaStream_t stream)
{
    if (pack.transposes) {
        int64_t tiles = ceil_div(pack.dim[0].extent, SIDE<Bits>) *
                        ceil_div(pack.dim[1].extent, SIDE<Bits>) * gs_pack_count(&pack, 2);
        transpose_kernel<Bits, copies><<<blocks_for(tiles, 1), THREADS, 0, stream>>>(pack, tiles);
    } else {
        int64_t elements = gs_pack_count(&pack, 0);
        straight_kernel<Bits, copies>
            <<<blocks_for(elements, 2 * THREADS), THREADS, 0, stream>>>(pack, elements);
    }
}

template <typename Bits> static void launch(const gs_pack &pack, cudaStream_t stream)
{
    if (pack.copies)
        launch<Bits, true>(pack, stream);
    else
        launch<Bits, false>(pack, stream);
}

/* A plain copy of whole, aligned lines moves 16 bytes at a time. */
static gs_pack widened(gs_pack pack)
{
    constexpr int wide = sizeof(uint4);
    const int size = pack.to_format.size;
    gs_pack_dim &line = pack.dim[0];
    if (!pack.copies || line.to_stride != size || line.from_stride != size)
        return pack;
    uint64_t bits = (uintptr_t)pack.to | (uintptr_t)pack.from | (uint64_t)(line.extent * size) |
                    (uint64_t)(line.from_extent * size);
    for (int d = 1; d < pack.order; d++)
        bits |= (uint64_t)(pack.dim[d].to_stride | pack.dim[d].from_stride);
    if (bits % wide == 0) {
        line = {line.extent * size / wide, line.from_extent * size / wide, wide, wide};
        pack.from_format.size = pack.to_format.size = wide;
    }
    return pack;
}

cudaError_t gs_gpu_pack(const gs_pack *given, cudaStream_t stream)
{
    const gs_pack pack = widened(*given);
    switch (pack.from_format.size) {
    case 1:
        launch<uint8_t>(pack, stream);
        break;
    case 2:
        launch<uint16_t>(pack, stream);
        break;
    case 4:
        launch<uint32_t>(pack, stream);
        break;
    case 8:
        launch<uint2>(pack, stream);
        break;
    default:
        launch<uint4>(pack, stream);
    }
    return cudaGetLastError();
}
