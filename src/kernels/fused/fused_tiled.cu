/* The tiled kernel: a GEMM that gathers its panels and scatters its result. A block makes one tile,
 * and is small, so that a multiprocessor's other blocks cover its reads and writes. */
#include "kernels/fused/fused_moves.cuh"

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
          int RESIDENT>
struct Block {
    using Stored = typename Element<TYPE>::Stored;
    using Sum = typename Element<TYPE>::Sum;
    static constexpr int SIZE = ROW_WARPS * COLUMN_WARPS * WARP, LEAST_RESIDENT = RESIDENT;
    static constexpr int WARP_ROWS = ROWS / ROW_WARPS, WARP_COLUMNS = COLUMNS / COLUMN_WARPS;
    static constexpr int LISTED = SIZE / DEPTH; /* steps whose offsets are found at once */
    static constexpr bool NARROW = !std::is_same_v<Stored, Sum>;
    static_assert(STAGES <= LISTED);
    using Core = std::conditional_t<TYPE == GS_F64, TensorCore<WARP_ROWS, WARP_COLUMNS>,
                                    ScalarCore<Sum, WARP_ROWS, WARP_COLUMNS>>;

    /* The sides' tables list the rows, then the columns. */
    struct Inputs {
        Panel<Sum, ROWS> a[STAGES];
        Panel<Sum, COLUMNS> b[STAGES];
        int64_t side_offset[ROWS + COLUMNS], layer_offset[2][SIZE];
    };
    struct Shared {
        union {
            Inputs in;
            Sheet<Sum, ROWS, COLUMNS, Core::ROW_PAD> along_rows;
            Sheet<Sum, COLUMNS, ROWS, Core::COLUMN_PAD> along_columns;
        };
        int64_t c_offset[ROWS + COLUMNS];
    };

    const gs_tiled &job;
    const Arguments<Sum> &call;
    Shared &shared;
    const int warp_row = threadIdx.x / WARP % ROW_WARPS * WARP_ROWS;
    const int warp_column = threadIdx.x / WARP / ROW_WARPS * WARP_COLUMNS;
    Core core = {};

    /* A row or column beyond the edge reads the first one instead, and is not written. */
    __device__ void list_sides(unsigned row_tile, unsigned column_tile, const Location &entry,
                               int64_t part_offset)
    {
#pragma unroll 1
        for (int i = threadIdx.x; i < ROWS + COLUMNS; i += SIZE) {
            const bool row = i < ROWS;
            const Location at = locate(job.axis[row ? GS_ROWS : GS_COLUMNS],
                                       row ? row_tile : column_tile, row ? i : i - ROWS);
            const int64_t own = at.inside ? at.offset[GS_A] + at.offset[GS_B] : 0;
            shared.in.side_offset[i] =
                (own + (row ? entry.offset[GS_A] : entry.offset[GS_B])) * sizeof(Stored);
            const int64_t in_c = at.offset[GS_C] + (row ? entry.offset[GS_C] + part_offset : 0);
            shared.c_offset[i] =
                at.inside ? in_c * (NARROW ? call.out_size : (int)sizeof(Sum)) : OUTSIDE;
        }
    }

    __device__ void list_layers(int64_t first_tile, int steps_left)
    {
        if ((int)threadIdx.x / DEPTH >= steps_left)
            return;
        const Location at =
            locate(job.axis[GS_CONTRACTED], first_tile + threadIdx.x / DEPTH, threadIdx.x % DEPTH);
        for (int o = GS_A; o <= GS_B; o++)
            shared.in.layer_offset[o][threadIdx.x] =
                at.inside ? at.offset[o] * (int64_t)sizeof(Stored) : OUTSIDE;
    }

    /* B is often so small that all the blocks would queue for the same few lines of the L2 cache.
     * Not so with the smallest tiles, which are for batches. */
    __device__ void read(unsigned step, int b_layer)
    {
        Inputs &in = shared.in;
        const int listed = step % LISTED * DEPTH;
        read_panel<Stored, false, SIZE>(in.a[step % STAGES], job.reading[GS_A], call.a,
                                        in.side_offset, in.layer_offset[GS_A] + listed,
                                        threadIdx.x % DEPTH);
        read_panel<Stored, (ROWS > WARP), SIZE>(in.b[step % STAGES], job.reading[GS_B], call.b,
                                                in.side_offset + ROWS,
                                                in.layer_offset[GS_B] + listed, b_layer);
    }

    __device__ void multiply(unsigned step, int depth)
    {
        using A = Panel<Sum, ROWS>;
        using B = Panel<Sum, COLUMNS>;
        const Sum *a = shared.in.a[step % STAGES].at + warp_row + core.a_start(A::PITCH);
        const Sum *b = shared.in.b[step % STAGES].at + warp_column + core.b_start(B::PITCH);
#pragma unroll 1
        for (; depth > 0; depth -= LAYERS, a += A::STRIDE, b += B::STRIDE)
            core.template multiply<A::PITCH, B::PITCH>(a, b);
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
                multiply(step, step == steps - 1 ? last_depth : DEPTH);
            }
            if (next % LISTED == 0)
                list_layers(first_tile + next, steps - next);
            if (step >= 0 || next == 0)
                __syncthreads();
            if (next < steps)
                read(next, b_layer);
            close_copies();
        }
    }

    template <bool along_rows, typename Tile> __device__ void write(Tile &sheet)
    {
        core.template each_pack<along_rows>([&](int row, int column, auto pack) {
            *(decltype(pack) *)(along_rows ? sheet.find(warp_column + column, warp_row + row)
                                           : sheet.find(warp_row + row, warp_column + column)) =
                pack;
        });
        __syncthreads();
        const int64_t *rows = shared.c_offset, *columns = rows + ROWS;
        with_output<NARROW>(call, [&](auto *c) {
            write_sheet<SIZE, TYPE == GS_F64 || TYPE == GS_F32>(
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
        if (call.scales)
            scale(core.sum, call.alpha);
        if (job.writes_along == GS_ROWS)
            write<true>(shared.along_rows);
        else
            write<false>(shared.along_columns);
    }
};

template <typename Shape>
static __global__ void __launch_bounds__(Shape::SIZE, Shape::LEAST_RESIDENT)
    tiled_kernel(const __grid_constant__ Arguments<typename Shape::Sum> call,
                 const __grid_constant__ gs_tiled job)
{
    extern __shared__ uint4 memory[];
    Shape{job, call, *(typename Shape::Shared *)memory}.run();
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
    error = cudaFuncSetAttribute(tiled_kernel<Shape>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 bytes);
    return error ? error
                 : cudaOccupancyMaxActiveBlocksPerMultiprocessor(resident, tiled_kernel<Shape>,
                                                                 Shape::SIZE, bytes);
}

template <typename Shape>
static cudaError_t launch(const gs_tiled &job, const gs_fused_call &call, cudaStream_t stream)
{
    const int64_t blocks =
        job.row_tiles.value * job.column_tiles.value * job.parts.value * job.axis[GS_BATCH].tiles;
    tiled_kernel<Shape><<<(unsigned)blocks, Shape::SIZE, sizeof(typename Shape::Shared), stream>>>(
        Arguments<typename Shape::Sum>(call), job);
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
