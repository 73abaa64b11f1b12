/* Integer arithmetic on sizes, and arrays that grow. */
#ifndef GS_BASE_SIZES_H
#define GS_BASE_SIZES_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

#define GS_KIB ((int64_t)1 << 10)
#define GS_MIB ((int64_t)1 << 20)
#define GS_GIB ((int64_t)1 << 30)

static inline int64_t gs_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gs_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t gs_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t gs_round_up(int64_t a, int64_t unit)
{
    return gs_ceil_div(a, unit) * unit;
}

/* Returns the product of two sizes that are not negative; INT64_MAX where it would overflow. */
static inline int64_t gs_mul_capped(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t gs_gcd(int64_t a, int64_t b);
int64_t gs_lcm(int64_t a, int64_t b);

/* Returns the largest power of two that is at most `a`, or 1 if there is none. */
int64_t gs_power_of_two_below(int64_t a);

/*
 * Makes room for item number `count` in an array. `items` is the address of the array's pointer.
 * The capacity follows from the count, so an array that grows one item at a time needs no other
 * state.
 */
gs_status gs_grow(void *items, int64_t count, size_t item_size);

#endif
