/* Seeded random numbers for property tests. */
#ifndef GS_TEST_RANDOM_H
#define GS_TEST_RANDOM_H

#include <stdint.h>

/* The sanitizers are several times slower, and look for other faults than the properties do. */
#ifdef __SANITIZE_ADDRESS__
#define FEWER_IF_SANITIZED(count) ((count) / 8)
#else
#define FEWER_IF_SANITIZED(count) (count)
#endif

static inline uint64_t scramble(uint64_t x)
{
    for (int i = 0; i < 3; i++)
        x = (x ^ (x >> 32)) * 0xD6E8FEB86659FD93ULL + 1;
    return x ^ (x >> 32);
}

/* Uniform from `low` to `high`, both included. */
static inline int draw(uint64_t *state, int low, int high)
{
    *state = scramble(*state);
    return low + (int)(*state % (uint64_t)(high - low + 1));
}

#endif
