#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

int64_t gs_gcd(int64_t a, int64_t b)
{
    int64_t divisor = a;
    for (int64_t rest = b; rest != 0;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return divisor;
}

int64_t gs_lcm(int64_t a, int64_t b)
{
    return a / gs_gcd(a, b) * b;
}

int64_t gs_power_of_two_below(int64_t a)
{
    int64_t power = 1;
    while (power <= a / 2)
        power *= 2;
    return power;
}

gs_status gs_grow(void *items, int64_t count, size_t item_size)
{
    if (count & (count - 1))
        return GS_OK;
    void *old;
    memcpy(&old, items, sizeof old);
    void *grown = realloc(old, (size_t)gs_max(1, 2 * count) * item_size);
    if (!grown)
        return GS_NO_MEMORY();
    memcpy(items, &grown, sizeof grown);
    return GS_OK;
}
