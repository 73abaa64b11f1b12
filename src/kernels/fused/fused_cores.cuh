/*
 * A warp's share of a tile's product: ROWS by COLUMNS sums, held in registers. In the fused kernels
 * a "layer" is one step of k, and a "lane" is a thread of a warp.
 *
 * Both cores have the same interface. `multiply` accumulates LAYERS layers, given the addresses at
 * which the lane starts to read the panels of A and B. `each_pack<along_rows>` calls `use` with
 * each Pack of adjacent sums, and with the row and column where that Pack starts.
 */
#ifndef GS_KERNELS_FUSED_FUSED_CORES_CUH
#define GS_KERNELS_FUSED_FUSED_CORES_CUH

#include "kernels/fused/fused_common.cuh"

constexpr int BAND = 4; /* layers that lie evenly spaced in a panel */

/* Plain multiply-adds. The lanes form 8 rows by 4 columns, and each holds packs of 4 neighbours. */
template <typename Sum, int ROWS, int COLUMNS> struct ScalarCore {
    static constexpr int M = ROWS / 8, N = COLUMNS / 4, WHOLE = N / 4 * 4, REST = N - WHOLE;
    static constexpr int LAYERS = BAND, ROW_PAD = 4, COLUMN_PAD = 4;
    static_assert(M % 4 == 0 && REST != 3);
    Sum sum[M][N] = {};
    /* Shared memory serves a 16-byte read in half the time if lanes 1 or 2 apart share it. */
    const int row = threadIdx.x / 2 % 4 + threadIdx.x / 16 % 2 * 4;
    const int column = threadIdx.x % 2 + threadIdx.x / 8 % 2 * 2;

    __device__ int row_of(int i) const
    {
        return i / 4 * 32 + row * 4 + i % 4;
    }

    __device__ int column_of(int j) const
    {
        return j < WHOLE ? j / 4 * 16 + column * 4 + j % 4 : WHOLE * 4 + column * REST + j - WHOLE;
    }

    __device__ int a_start(int) const
    {
        return row_of(0);
    }

    __device__ int b_start(int) const
    {
        return column_of(0);
    }

    template <int WIDTH> __device__ static void read(Sum *to, const Sum *from)
    {
        const auto pack = *(const Pack<Sum, WIDTH> *)from;
        for (int i = 0; i < WIDTH; i++)
            to[i] = pack.at[i];
    }

    template <typename A, typename B> __device__ void multiply(const Sum *a, const Sum *b)
    {
#pragma unroll
        for (int k = 0; k < LAYERS; k++) {
            Sum left[M], right[N];
#pragma unroll
            for (int i = 0; i < M; i += 4)
                read<4>(left + i, a + k * A::PITCH + i * 8);
#pragma unroll
            for (int j = 0; j < WHOLE; j += 4)
                read<4>(right + j, b + k * B::PITCH + j * 4);
            if constexpr (REST > 0)
                read<REST>(right + WHOLE, b + k * B::PITCH + column_of(WHOLE) - column_of(0));
#pragma unroll
            for (int j = 0; j < N; j++)
#pragma unroll
                for (int n = 0; n < M; n++) {
                    const int i = j % 2 ? M - 1 - n : n; /* to and fro, so one operand stays */
                    sum[i][j] = multiply_add(left[i], right[j], sum[i][j]);
                }
        }
    }

    template <bool along_rows, typename Use> __device__ void each_pack(Use use) const
    {
#pragma unroll
        for (int i = 0; i < M; i += along_rows ? 4 : 1) {
#pragma unroll
            for (int j = 0; j < N; j += along_rows || j >= WHOLE ? 1 : 4) {
                if constexpr (along_rows)
                    use(row_of(i), column_of(j),
                        Pack<Sum, 4>{sum[i][j], sum[i + 1][j], sum[i + 2][j], sum[i + 3][j]});
                else if (j < WHOLE)
                    use(row_of(i), column_of(j),
                        Pack<Sum, 4>{sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]});
                else
                    use(row_of(i), column_of(j), Pack<Sum, 1>{sum[i][j]});
            }
        }
    }
};

/*
 * Adds BANDS bands of k to a 16 by 8 block of sums. Lane 4 g + t gives each band's layer t of rows
 * g and g + 8 and of column g, and holds columns 2 t and 2 t + 1 of those rows. Floats are tf32.
 */
template <typename Sum, int BANDS>
__device__ inline void multiply_block(Sum (&sum)[2][2], const Pack<Sum, 2> (&a)[BANDS],
                                      const Sum (&b)[BANDS])
{
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<Sum, float>) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
            "{%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sum[0][0]), "+f"(sum[0][1]), "+f"(sum[1][0]), "+f"(sum[1][1])
            : "r"(__float_as_uint(a[0].at[0])), "r"(__float_as_uint(a[0].at[1])),
              "r"(__float_as_uint(a[1].at[0])), "r"(__float_as_uint(a[1].at[1])),
              "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
    } else if constexpr (__CUDA_ARCH__ >= 900) {
        asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
            "{%0,%1,%2,%3};"
            : "+d"(sum[0][0]), "+d"(sum[0][1]), "+d"(sum[1][0]), "+d"(sum[1][1])
            : "d"(a[0].at[0]), "d"(a[0].at[1]), "d"(b[0]));
    } else {
        for (int i = 0; i < 2; i++)
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+d"(sum[i][0]), "+d"(sum[i][1])
                : "d"(a[0].at[i]), "d"(b[0]));
    }
#else
    const int lane = threadIdx.x % WARP;
    for (int k = 0; k < BANDS * BAND; k++)
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++)
                sum[i][j] = fma(__shfl_sync(~0U, a[k / BAND].at[i], lane / 4 * 4 + k % BAND),
                                __shfl_sync(~0U, b[k / BAND], (lane % 4 * 2 + j) * 4 + k % BAND),
                                sum[i][j]);
#endif
}

/* f64 and tf32 on tensor cores. A block's rows g and g + 8 stand for the tile's 2 g and 2 g + 1, so
 * that a lane's sums are neighbours in both directions. */
template <typename Sum, int ROWS, int COLUMNS> struct TensorCore {
    static constexpr int M = ROWS / 16, N = COLUMNS / 8;
    static constexpr int BANDS = 8 / sizeof(Sum), LAYERS = BANDS * BAND;
    static constexpr int ROW_PAD = 16 / sizeof(Sum), COLUMN_PAD = ROW_PAD;
    static_assert(ROWS % 16 == 0 && COLUMNS % 8 == 0);
    Sum sum[M][N][2][2] = {};
    const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;

    __device__ int a_start(int pitch) const
    {
        return t * pitch + 2 * g;
    }

    __device__ int b_start(int pitch) const
    {
        return t * pitch + g;
    }

    template <typename A, typename B> __device__ void multiply(const Sum *a, const Sum *b)
    {
        Pack<Sum, 2> left[M][BANDS];
#pragma unroll
        for (int i = 0; i < M; i++)
            for (int band = 0; band < BANDS; band++)
                left[i][band] = *(const Pack<Sum, 2> *)(a + band * A::STRIDE + 16 * i);
#pragma unroll
        for (int j = 0; j < N; j++) {
            Sum right[BANDS];
            for (int band = 0; band < BANDS; band++)
                right[band] = b[band * B::STRIDE + 8 * j];
#pragma unroll
            for (int i = 0; i < M; i++)
                multiply_block(sum[i][j], left[i], right);
        }
    }

    template <bool along_rows, typename Use> __device__ void each_pack(Use use) const
    {
#pragma unroll
        for (int block = 0; block < M * N; block++) {
            const auto &own = sum[block / N][block % N];
            const int row = block / N * 16 + 2 * g, column = block % N * 8 + 2 * t;
#pragma unroll
            for (int h = 0; h < 2; h++) {
                if constexpr (along_rows)
                    use(row, column + h, Pack<Sum, 2>{own[0][h], own[1][h]});
                else
                    use(row + h, column, Pack<Sum, 2>{own[h][0], own[h][1]});
            }
        }
    }
};

#endif
