/* The kernel that packs both inputs into the workspace; see gs_packing. */
#include <algorithm>

#include "kernels/fused/fused_common.cuh"

template <typename Bits>
static __global__ void __launch_bounds__(THREADS)
    pack_kernel(const __grid_constant__ gs_packing job, const Bits *a, const Bits *b,
                char *workspace)
{
    const int operand = blockIdx.y;
    const int64_t number = thread_number();
    if (number >= job.elements[operand])
        return;
    unsigned fast = (unsigned)number;
    const unsigned slow = divide(fast, job.fastest[operand]);
    const Location line = locate(job.lines[operand], job.along_sum ? slow : fast, 0);
    const Location term = locate(job.summed, job.along_sum ? fast : slow, 0);
    Bits value = {};
    if (term.inside)
        value = operand == GS_A ? a[line.offset[GS_A] + term.offset[GS_A]]
                                : b[line.offset[GS_B] + term.offset[GS_B]];
    ((Bits *)(workspace + job.start[operand]))[number] = value;
}

template <typename Bits>
static cudaError_t launch(const gs_packing &job, const void *a, const void *b, void *workspace,
                          cudaStream_t stream)
{
    const dim3 grid((unsigned)ceil_div(std::max(job.elements[GS_A], job.elements[GS_B]), THREADS),
                    2);
    pack_kernel<<<grid, THREADS, 0, stream>>>(job, (const Bits *)a, (const Bits *)b,
                                              (char *)workspace);
    return cudaGetLastError();
}

cudaError_t gs_packing_launch(const gs_packing *packing, const void *a, const void *b,
                              void *workspace, cudaStream_t stream)
{
    const int size = packing->size;
    const auto of_size = size == 1   ? launch<uint8_t>
                         : size == 2 ? launch<uint16_t>
                         : size == 4 ? launch<uint32_t>
                         : size == 8 ? launch<uint2>
                                     : launch<uint4>;
    return of_size(*packing, a, b, workspace, stream);
}
