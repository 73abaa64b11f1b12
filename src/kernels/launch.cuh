/* The launch shape that the kernels share: a bounded grid, whose blocks loop over the work. */
#ifndef GS_KERNELS_LAUNCH_CUH
#define GS_KERNELS_LAUNCH_CUH

#include <cstdint>

constexpr int THREADS = 256, WARP = 32;

__host__ __device__ inline int64_t ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

inline unsigned blocks_for(int64_t items, int64_t per_block)
{
    constexpr int64_t most = 1 << 20;
    int64_t blocks = ceil_div(items, per_block);
    return (unsigned)(blocks < 1 ? 1 : blocks < most ? blocks : most);
}

__device__ inline int64_t thread_number()
{
    return (int64_t)blockIdx.x * THREADS + threadIdx.x;
}

__device__ inline int64_t thread_count()
{
    return (int64_t)gridDim.x * THREADS;
}

/* Divides by multiplying. The top bit of `Unsigned` must be clear in dividend and divisor. */
template <typename Unsigned> struct divisor {
    Unsigned value, multiplier;
    int shift;

    static divisor of(int64_t value)
    {
        int shift = value > 1 ? 64 - __builtin_clzll((uint64_t)value - 1) : 0;
        __uint128_t power = (__uint128_t)1 << (8 * sizeof(Unsigned) - 1 + shift);
        return {(Unsigned)value, (Unsigned)((power + value - 1) / value), shift};
    }

    /* Leaves the quotient in `number`, and returns the remainder. */
    __device__ Unsigned take_digit(Unsigned &number) const
    {
        Unsigned whole = number;
        if constexpr (sizeof(Unsigned) == 4)
            number = __umulhi(2 * whole, multiplier) >> shift;
        else
            number = __umul64hi(2 * whole, multiplier) >> shift;
        return whole - number * value;
    }
};

#endif
