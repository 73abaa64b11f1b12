/* The tiled kernel: a GEMM that gathers its panels and scatters its result. A block makes one tile,
 * or sweeps several, and is small, so that a multiprocessor's other blocks cover its reads and
 * writes. */
#include "kernels/fused/fused_narrow.cuh"

template <typename Sums, typename Sum> __device__ inline void scale(Sums &sums, Sum by)
{
    if constexpr (std::is_array_v<Sums>) {
#pragma unroll
        for (auto &part : sums)
            scale(part, by);
    } else {
        sums = times(by, sums);
    }
}

template <gs_type TYPE, int ROWS, int COLUMNS, int ROW_WARPS, int COLUMN_WARPS, int STAGES,
          int RESIDENT, bool SWEEPS>
struct Block {
    using Stored = typename Element<TYPE>::Stored;
    using Sum = typename Element<TYPE>::Sum;
    static constexpr int SIZE = ROW_WARPS * COLUMN_WARPS * WARP, LEAST_RESIDENT = RESIDENT;
    static constexpr int WARP_ROWS = ROWS / ROW_WARPS, WARP_COLUMNS = COLUMNS / COLUMN_WARPS;
    static constexpr int DEPTH = GS_FUSED_DEPTH(TYPE);
    static constexpr int LISTED = SIZE / DEPTH; /* steps whose offsets are found at once */
    static constexpr bool NARROW = GS_FUSED_NARROW(TYPE);
    static constexpr bool CAN_WRITE_DIRECT =
        NARROW ? WARP_COLUMNS % GS_FUSED_DEALT == 0 : std::is_same_v<Sum, float>;
    /* A vector is stored from adjacent registers. Were those the sums' own, many multiply-adds
     * would find two operands in one bank of registers. So f32 is scaled on its way out, even by 1.
     */
    static constexpr bool SCALES_LATE = TYPE == GS_F32, CAN_SWEEP = SWEEPS;
    static_assert(STAGES <= LISTED && (!SWEEPS || (CAN_WRITE_DIRECT && COLUMNS <= SIZE)));
    using WideCore = std::conditional_t<TYPE == GS_F64 || TYPE == GS_TF32,
                                        TensorCore<Sum, WARP_ROWS, WARP_COLUMNS>,
                                        ScalarCore<Sum, WARP_ROWS, WARP_COLUMNS>>;
    using Core = std::conditional_t<NARROW, NarrowCore<WARP_ROWS, WARP_COLUMNS>, WideCore>;
    using A = std::conditional_t<NARROW, NarrowPanel<TYPE, ROWS>, Panel<TYPE, ROWS>>;
    using B = std::conditional_t<NARROW, NarrowPanel<TYPE, COLUMNS>, Panel<TYPE, COLUMNS>>;
    static_assert(Core::LAYERS == GS_FUSED_LAYERS(TYPE));

    /* The sides' tables list the rows, then the columns. */
    struct Inputs {
        A a[STAGES];
        B b[STAGES];
        int64_t side_offset[ROWS + COLUMNS], layer_offset[2][SIZE];
    };
    struct Shared {
        union {
            Inputs in;
            Sheet<Sum, ROWS, COLUMNS, Core::ROW_PAD> along_rows;
            Sheet<Sum, COLUMNS, ROWS, Core::COLUMN_PAD> along_columns;
        };
        int64_t c_offset[ROWS + (SWEEPS ? 2 : 1) * COLUMNS]; /* the next tile's columns too */
    };

    const gs_tiled &job;
    const Arguments<Sum> &call;
    Shared &shared;
    const int warp_row = threadIdx.x / WARP % ROW_WARPS * WARP_ROWS;
    const int warp_column = threadIdx.x / WARP / ROW_WARPS * WARP_COLUMNS;
    Core core = {};

    __device__ bool writes_direct() const
    {
        return job.writes_direct && !call.reads_c;
    }

    /* Lists entry `i` of the sides' tables. `input_start` and `c_start` are in elements. */
    __device__ void list_side(int i, unsigned tile, int64_t input_start, int64_t c_start,
                              int64_t *c_offset)
    {
        const bool row = i < ROWS;
        const Location at = locate(job.axis[row ? GS_ROWS : GS_COLUMNS], tile, row ? i : i - ROWS);
        const int64_t own = at.offset[GS_A] + at.offset[GS_B] + input_start;
        int place = i;
        if constexpr (NARROW && CAN_WRITE_DIRECT)
            place = !row && writes_direct() ? ROWS + Core::dealt(i - ROWS) : i;
        shared.in.side_offset[place] = at.inside ? own * (int64_t)sizeof(Stored) : OUTSIDE;
        const int64_t in_c = at.offset[GS_C] + c_start;
        c_offset[i] = at.inside ? in_c * (NARROW ? call.out_size : (int)sizeof(Sum)) : OUTSIDE;
    }

    __device__ void list_sides(unsigned row_tile, unsigned column_tile, const Location &entry,
                               int64_t part_offset)
    {
#pragma unroll 1
        for (int i = threadIdx.x; i < ROWS + COLUMNS; i += SIZE) {
            const bool row = i < ROWS;
            list_side(i, row ? row_tile : column_tile,
                      row ? entry.offset[GS_A] : entry.offset[GS_B],
                      row ? entry.offset[GS_C] + part_offset : 0, shared.c_offset);
        }
    }

    __device__ void list_layers(int64_t first_tile, int steps_left)
    {
        const int own = SIZE - 1 - threadIdx.x; /* the last warps had least of the sides to list */
        if (own / DEPTH >= steps_left)
            return;
        const Location at = locate(job.axis[GS_CONTRACTED], first_tile + own / DEPTH, own % DEPTH);
        for (int o = GS_A; o <= GS_B; o++)
            shared.in.layer_offset[o][own] =
                at.inside ? at.offset[o] * (int64_t)sizeof(Stored) : OUTSIDE;
    }

    __device__ void read_a(unsigned step)
    {
        Inputs &in = shared.in;
        in.a[step % STAGES].template read<false, SIZE>(
            {(const char *)call.a, job.reading[GS_A], in.side_offset,
             in.layer_offset[GS_A] + step % LISTED * DEPTH, (int)threadIdx.x % DEPTH});
    }

    /* B is often so small that all the blocks would queue for the same few lines of the L2 cache.
     * Not so with the smallest tiles, which are for batches. */
    __device__ void read_b(unsigned step, int b_layer)
    {
        Inputs &in = shared.in;
        in.b[step % STAGES].template read<(ROWS > WARP), SIZE>(
            {(const char *)call.b, job.reading[GS_B], in.side_offset + ROWS,
             in.layer_offset[GS_B] + step % LISTED * DEPTH, b_layer});
    }

    __device__ void multiply(const A &a, const B &b, int depth)
    {
        if constexpr (NARROW) {
#pragma unroll 1
            for (int layer = 0; layer < depth; layer += Core::LAYERS)
                core.multiply(job, a, b, warp_row, warp_column, layer);
        } else {
            constexpr int BANDS = Core::LAYERS / BAND;
            const Sum *left = a.at + warp_row + core.a_start(A::PITCH);
            const Sum *right = b.at + warp_column + core.b_start(B::PITCH);
#pragma unroll 1
            for (; depth > 0;
                 depth -= Core::LAYERS, left += BANDS * A::STRIDE, right += BANDS * B::STRIDE)
                core.template multiply<A, B>(left, right);
        }
    }

    /* Every stage is in flight while the block waits, at the price of two barriers a step. */
    __device__ void sum_part(int64_t first_tile)
    {
        const gs_axis &axis = job.axis[GS_CONTRACTED];
        const int steps = (int)min(job.part_tiles, axis.tiles - first_tile);
        const int last_depth = axis.run[1].value == 1 && first_tile + steps == axis.tiles
                                   ? (int)(axis.size[0] - (axis.tiles - 1) * DEPTH)
                                   : DEPTH;
        const int b_layer = turned_position(axis, threadIdx.x % DEPTH);
#pragma unroll 1
        for (int next = 0; next < steps + STAGES; next++) {
            const int step = next - STAGES;
            if (step >= 0) {
                await_copies<STAGES - 1>();
                __syncthreads();
                multiply(shared.in.a[step % STAGES], shared.in.b[step % STAGES],
                         step == steps - 1 ? last_depth : DEPTH);
            }
            if (next % LISTED == 0)
                list_layers(first_tile + next, steps - next);
            if (step >= 0 || next == 0)
                __syncthreads();
            if (next < steps) {
                read_a(next);
                read_b(next, b_layer);
            }
            close_copies();
        }
    }

    __device__ void scale_early()
    {
        if (!SCALES_LATE && call.scales)
            scale(core.sum, call.alpha);
    }

    template <typename Packed> __device__ Packed scaled_late(Packed pack) const
    {
        if constexpr (SCALES_LATE)
            scale(pack.at, call.alpha);
        return pack;
    }

    __device__ void write_direct(const int64_t *column_offset) const
    {
        const auto store = [&](int row, int column, auto pack) {
            const int64_t down = shared.c_offset[warp_row + row];
            const int64_t across = column_offset[warp_column + column];
            if ((down | across) >= 0)
                *(decltype(pack) *)((char *)call.c + down + across) = scaled_late(pack);
        };
        if constexpr (NARROW) {
            if (call.out_type == GS_F16)
                core.template each_vector<__half>(store);
            else
                core.template each_vector<__nv_bfloat16>(store);
        } else if (job.writes_along == GS_ROWS) {
            core.template each_pack<true>(store);
        } else {
            core.template each_pack<false>(store);
        }
    }

    template <bool along_rows, typename Tile> __device__ void write(Tile &sheet)
    {
        core.template each_pack<along_rows>([&](int row, int column, auto pack) {
            *(decltype(pack) *)(along_rows ? sheet.find(warp_column + column, warp_row + row)
                                           : sheet.find(warp_row + row, warp_column + column)) =
                scaled_late(pack);
        });
        __syncthreads();
        const int64_t *rows = shared.c_offset, *columns = rows + ROWS;
        with_output<NARROW>(call, [&](auto *c) {
            write_sheet<SIZE, std::is_floating_point_v<Sum> && TYPE != GS_FP8>(
                sheet, job.axis[along_rows ? GS_ROWS : GS_COLUMNS], job.writes_vectors, c,
                along_rows ? rows : columns, along_rows ? columns : rows, call);
        });
    }

    __device__ void run()
    {
        unsigned early = blockIdx.x;
        unsigned column_tile = divide(early, job.early_batch);
        unsigned row_tile = divide(column_tile, job.column_tiles);
        unsigned part = divide(row_tile, job.row_tiles);
        const unsigned late = divide(part, job.parts);
        list_sides(row_tile, column_tile, locate(job.axis[GS_BATCH], early + late, 0),
                   part * job.part_stride);
        sum_part(part * job.part_tiles);
        scale_early();
        if constexpr (CAN_WRITE_DIRECT)
            if (writes_direct())
                return write_direct(shared.c_offset + ROWS);
        if (job.writes_along == GS_ROWS)
            write<true>(shared.along_rows);
        else
            write<false>(shared.along_columns);
    }

    /* Makes `count` tiles side by side. A's panels stay, and those of B arrive while the tile
     * before is written. */
    __device__ void sweep_row(unsigned row_tile, unsigned first, int count)
    {
        const gs_axis &axis = job.axis[GS_CONTRACTED];
        const int steps = (int)axis.tiles, b_layer = turned_position(axis, threadIdx.x % DEPTH);
        const int depth = axis.run[1].value == 1 ? (int)axis.size[0] : steps * DEPTH;
        list_sides(row_tile, first, {}, 0);
        list_layers(0, steps);
        __syncthreads();
#pragma unroll 1
        for (int step = 0; step < steps; step++) {
            read_a(step);
            read_b(step, b_layer);
        }
        close_copies();
#pragma unroll 1
        for (int next = 1; next <= count; next++) {
            await_copies<0>();
            __syncthreads();
            if (threadIdx.x < COLUMNS && next < count)
                list_side(ROWS + threadIdx.x, first + next, 0, 0,
                          shared.c_offset + next % 2 * COLUMNS);
            memset(core.sum, 0, sizeof core.sum);
#pragma unroll 1
            for (int step = 0; step < steps; step++)
                multiply(shared.in.a[step], shared.in.b[step], min(DEPTH, depth - step * DEPTH));
            __syncthreads();
#pragma unroll 1
            for (int step = 0; step < steps && next < count; step++)
                read_b(step, b_layer);
            close_copies();
            scale_early();
            write_direct(shared.c_offset + ROWS + (next - 1) % 2 * COLUMNS);
        }
        __syncthreads();
    }

    __device__ void sweep()
    {
        const unsigned tiles = (unsigned)(job.row_tiles.value * job.column_tiles.value);
        const unsigned each = tiles / gridDim.x, longer = tiles % gridDim.x;
        unsigned tile = blockIdx.x * each + min(blockIdx.x, longer);
#pragma unroll 1
        for (const unsigned end = tile + each + (blockIdx.x < longer); tile < end;) {
            unsigned column_tile = tile;
            const unsigned row_tile = divide(column_tile, job.column_tiles);
            const unsigned count = min(end - tile, (unsigned)job.column_tiles.value - column_tile);
            sweep_row(row_tile, column_tile, (int)count);
            tile += count;
        }
    }
};

template <typename Shape, bool sweeps>
static __global__ void __launch_bounds__(Shape::SIZE, Shape::LEAST_RESIDENT)
    tiled_kernel(const __grid_constant__ Arguments<typename Shape::Sum> call,
                 const __grid_constant__ gs_tiled job)
{
    extern __shared__ uint4 memory[];
    Shape block = {job, call, *(typename Shape::Shared *)memory};
    if constexpr (sweeps)
        block.sweep();
    else
        block.run();
}

template <typename Shape> static cudaError_t ready(int *resident)
{
    constexpr int bytes = sizeof(typename Shape::Shared);
    int device, most;
    *resident = 0;
    cudaError_t error = cudaGetDevice(&device);
    if (!error)
        error = cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    if (error || bytes > most)
        return error;
    const auto plain = tiled_kernel<Shape, false>;
    for (const auto kernel : {plain, tiled_kernel<Shape, Shape::CAN_SWEEP>})
        if (!error)
            error =
                cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    return error
               ? error
               : cudaOccupancyMaxActiveBlocksPerMultiprocessor(resident, plain, Shape::SIZE, bytes);
}

template <typename Shape>
static cudaError_t launch(const gs_tiled &job, const gs_fused_call &call, cudaStream_t stream)
{
    const Arguments<typename Shape::Sum> arguments(call);
    const bool sweeps = job.sweeping_blocks > 0 && !arguments.reads_c;
    const auto kernel = sweeps ? tiled_kernel<Shape, Shape::CAN_SWEEP> : tiled_kernel<Shape, false>;
    const int64_t tiles =
        job.row_tiles.value * job.column_tiles.value * job.parts.value * job.axis[GS_BATCH].tiles;
    kernel<<<(unsigned)(sweeps ? job.sweeping_blocks : tiles), Shape::SIZE,
             sizeof(typename Shape::Shared), stream>>>(arguments, job);
    return cudaGetLastError();
}

#define VARIANT(...) {ready<Block<__VA_ARGS__>>, launch<Block<__VA_ARGS__>>},
static const struct {
    cudaError_t (*ready)(int *);
    cudaError_t (*launch)(const gs_tiled &, const gs_fused_call &, cudaStream_t);
} variants[] = {GS_FUSED_SHAPES(VARIANT)};

cudaError_t gs_tiled_ready(int shape, int *resident)
{
    return variants[shape].ready(resident);
}

cudaError_t gs_tiled_launch(const gs_tiled *tiled, const gs_fused_call *call, cudaStream_t stream)
{
    return variants[tiled->shape].launch(*tiled, *call, stream);
}
