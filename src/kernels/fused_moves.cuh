/* How the tiled kernel moves tiles between the tensors and shared memory. An element's address is
 * the sum of two offsets, one for each axis, which the block keeps in tables. */
#ifndef GS_KERNELS_FUSED_MOVES_CUH
#define GS_KERNELS_FUSED_MOVES_CUH

#include "kernels/fused_cores.cuh"

constexpr int DEPTH = GS_FUSED_DEPTH;

/* In a table, for a position beyond the edge. It is negative, and keeps an address aligned. */
constexpr int64_t OUTSIDE = -16;

template <typename Sum> constexpr int VECTOR = 16 / sizeof(Sum);

/* Starts a copy to shared memory, or writes zeros without touching `from`. */
template <typename T> __device__ inline void start_copy(T *to, const char *from, bool inside)
{
#if __CUDA_ARCH__ >= 800
    const unsigned address = (unsigned)__cvta_generic_to_shared(to);
    if constexpr (sizeof(T) == 16)
        asm volatile("{.reg .pred p; setp.eq.u32 p, %2, 0;"
                     "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p;}" ::"r"(address),
                     "l"(from), "r"((unsigned)inside));
    else
        asm volatile("{.reg .pred p; setp.eq.u32 p, %2, 0;"
                     "cp.async.ca.shared.global.L2::128B [%0], [%1], %3, p;}" ::"r"(address),
                     "l"(from), "r"((unsigned)inside), "n"(sizeof(T)));
#else
    *to = inside ? *(const T *)from : T{};
#endif
}

__device__ inline void close_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Until no more than PENDING of this thread's closed groups are under way. */
template <int PENDING> __device__ inline void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

/* DEPTH layers of SIDE rows of A, or columns of B. The padding spreads layers over the banks. */
template <typename Sum, int SIDE> struct alignas(16) Panel {
    static constexpr int PITCH = SIDE + 4;
    Sum at[DEPTH * PITCH];

    __device__ Sum *layer(int k)
    {
        return at + k * PITCH + (sizeof(Sum) == 8 ? k / LAYERS % 2 * 2 : 0);
    }
};

/* The threads form LANES along the side, each with packs of WIDTH, by BLOCK / LANES layers. Narrow
 * elements pass through registers, to be widened. */
template <typename Stored, int BLOCK, int LANES, int WIDTH, typename Sum, int SIDE>
__device__ inline void gather(Panel<Sum, SIDE> &panel, const char *from, const int64_t *side_offset,
                              const int64_t *layer_offset, int lane, int first_layer)
{
    constexpr int STEP = LANES * WIDTH, ACROSS = (SIDE + STEP - 1) / STEP;
    constexpr int APART = BLOCK / LANES, DOWN = DEPTH / APART;
    static_assert(DEPTH % APART == 0);
    const int first = lane * WIDTH;
    const auto has = [&](int i) { return (i + 1) * STEP <= SIDE || first + i * STEP < SIDE; };
    int64_t offset[ACROSS];
#pragma unroll
    for (int i = 0; i < ACROSS; i++)
        offset[i] = has(i) ? side_offset[first + i * STEP] : 0;

    [[maybe_unused]] Pack<Stored, WIDTH> held[DOWN][ACROSS];
#pragma unroll
    for (int j = 0; j < DOWN; j++) {
        const int64_t along = layer_offset[first_layer + j * APART];
        Sum *to = panel.layer(first_layer + j * APART) + first;
#pragma unroll
        for (int i = 0; i < ACROSS; i++) {
            const char *at = from + along + offset[i];
            if constexpr (!std::is_same_v<Stored, Sum>)
                held[j][i] = along >= 0 ? *(const Pack<Stored, WIDTH> *)at : Pack<Stored, WIDTH>{};
            else if (has(i))
                start_copy((Pack<Sum, WIDTH> *)(to + i * STEP), at, along >= 0);
        }
    }
    if constexpr (!std::is_same_v<Stored, Sum>) {
#pragma unroll
        for (int n = 0; n < DOWN * ACROSS; n++) {
            const int j = n / ACROSS, i = n % ACROSS;
            Pack<Sum, WIDTH> wide;
            for (int w = 0; w < WIDTH; w++)
                wide.at[w] = (Sum)held[j][i].at[w];
            if (has(i))
                *(Pack<Sum, WIDTH> *)(panel.layer(first_layer + j * APART) + first + i * STEP) =
                    wide;
        }
    }
}

/* `own_layer` is the thread's, if it reads along the sum. Offsets are in bytes. */
template <typename Stored, int BLOCK, typename Sum, int SIDE>
__device__ inline void read_panel(Panel<Sum, SIDE> &panel, gs_reading reading, const void *operand,
                                  const int64_t *side_offset, const int64_t *layer_offset,
                                  int own_layer)
{
    constexpr int FEW = BLOCK / DEPTH;
    const char *from = (const char *)operand;
    const int thread = threadIdx.x;
    if (reading == GS_READ_ALONG_SUM)
        gather<Stored, BLOCK, FEW, 1>(panel, from, side_offset, layer_offset, thread / DEPTH,
                                      own_layer);
    else if (reading == GS_READ_VECTORS)
        gather<Stored, BLOCK, FEW, VECTOR<Sum>>(panel, from, side_offset, layer_offset,
                                                thread % FEW, thread / FEW);
    else
        gather<Stored, BLOCK, WARP, 1>(panel, from, side_offset, layer_offset, thread % WARP,
                                       thread / WARP);
}

/* A finished tile on its way to C: LINES lines along the axis in which C runs fastest. The gap
 * after every 32 elements spreads a line over the banks when it is read in turned order. */
template <typename Sum, int LENGTH, int LINES, int PAD> struct alignas(16) Sheet {
    static constexpr int PITCH = (LENGTH + (LENGTH - 1) / 32 * VECTOR<Sum> - PAD + 7) / 8 * 8 + PAD;
    Sum at[LINES * PITCH];

    __device__ Sum *find(int line, int position)
    {
        return at + line * PITCH + position + (unsigned)position / 32 * VECTOR<Sum>;
    }
};

/* A thread keeps one pack's place along the lines, and takes every few lines. Offsets are in
 * elements. `turns` is for an axis of two groups, of which C follows the second. */
template <int BLOCK, int WIDTH, bool turns, bool reads, typename Out, typename Sum, int LENGTH,
          int LINES, int PAD>
__device__ inline void scatter(Sheet<Sum, LENGTH, LINES, PAD> &sheet, const gs_axis &axis, Out *c,
                               const int64_t *along_offset, const int64_t *line_offset, Sum beta)
{
    constexpr int PACKS = LENGTH / WIDTH, LANES = PACKS < BLOCK ? PACKS : BLOCK;
    constexpr int APART = BLOCK / LANES, AT_ONCE = 4;
    constexpr int PITCH = Sheet<Sum, LENGTH, LINES, PAD>::PITCH;
    const int first_line = threadIdx.x / LANES;
    const int next = axis.run[1].value > 1 ? (int)axis.run[0].value : 1;
    if (first_line >= APART)
        return;
#pragma unroll 1
    for (int number = threadIdx.x % LANES * WIDTH; number < LENGTH; number += LANES * WIDTH) {
        const int position = turns ? turned_position(axis, number) : number;
        if (along_offset[position] < 0)
            continue;
        Out *to = c + along_offset[position];
        const Sum *from[WIDTH];
        for (int w = 0; w < WIDTH; w++)
            from[w] = sheet.find(first_line, position + w * next);
#pragma unroll 1
        for (int done = 0; done < LINES; done += AT_ONCE * APART) {
            int64_t offset[AT_ONCE];
            Pack<Sum, WIDTH> value[AT_ONCE];
            [[maybe_unused]] Pack<Out, WIDTH> old[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const int line = done + i * APART;
                const bool has = LINES % (AT_ONCE * APART) == 0 || first_line + line < LINES;
                offset[i] = has ? line_offset[first_line + line] : OUTSIDE;
                if (has && turns)
                    for (int w = 0; w < WIDTH; w++)
                        value[i].at[w] = from[w][line * PITCH];
                else if (has)
                    value[i] = *(const Pack<Sum, WIDTH> *)(from[0] + line * PITCH);
                if (reads && offset[i] >= 0)
                    old[i] = *(const Pack<Out, WIDTH> *)(to + offset[i]);
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                Pack<Out, WIDTH> result;
                for (int w = 0; w < WIDTH; w++)
                    result.at[w] =
                        (Out)(reads ? multiply_add(beta, (Sum)old[i].at[w], value[i].at[w])
                                    : value[i].at[w]);
                if (offset[i] >= 0)
                    *(Pack<Out, WIDTH> *)(to + offset[i]) = result;
            }
        }
    }
}

template <int BLOCK, typename Out, typename Sum, typename Tile>
__device__ inline void write_sheet(Tile &sheet, const gs_axis &axis, bool vectors, Out *c,
                                   const int64_t *along_offset, const int64_t *line_offset,
                                   const Arguments<Sum> &call)
{
    constexpr int WIDTH = VECTOR<Sum>;
    const Sum beta = call.beta;
    if (!vectors && call.reads_c)
        scatter<BLOCK, 1, true, true>(sheet, axis, c, along_offset, line_offset, beta);
    else if (!vectors)
        scatter<BLOCK, 1, true, false>(sheet, axis, c, along_offset, line_offset, beta);
    else if (call.reads_c)
        scatter<BLOCK, WIDTH, true, true>(sheet, axis, c, along_offset, line_offset, beta);
    else if (axis.run[1].value > 1)
        scatter<BLOCK, WIDTH, true, false>(sheet, axis, c, along_offset, line_offset, beta);
    else
        scatter<BLOCK, WIDTH, false, false>(sheet, axis, c, along_offset, line_offset, beta);
}

#endif
