/* Argmin and argmax on the host. A loop that tracks no index can be vectorised, so the search takes
 * each strip's highest rank, and looks for the index in the best strip only. */
#include "base/sizes.h"
#include "kernels/minmax_plan.h"

enum { STRIP = 2048 };

/* Ranks are shifted to signed numbers here, which baseline x86 vectors compare best. `Bits` may
 * alias, since the values were stored as floats, say. */
#define SEARCHES(bits)                                                                             \
    typedef int##bits##_t __attribute__((may_alias)) Bits##bits;                                   \
                                                                                                   \
    static inline int##bits##_t integer_rank##bits(int##bits##_t value, gs_ranking ranking)        \
    {                                                                                              \
        return (int##bits##_t)(value ^ (int##bits##_t)ranking.flip ^ INT##bits##_MIN);             \
    }                                                                                              \
                                                                                                   \
    static inline int##bits##_t float_rank##bits(int##bits##_t value, gs_ranking ranking)          \
    {                                                                                              \
        int##bits##_t size = (int##bits##_t)(value & INT##bits##_MAX);                             \
        int##bits##_t minus = (int##bits##_t) - ((value ^ (int##bits##_t)ranking.flip) < 0);       \
        int##bits##_t rank = (int##bits##_t)((size ^ minus) - minus);                              \
        return (int##bits##_t)(size > (int##bits##_t)ranking.last_number ? INT##bits##_MAX         \
                                                                         : rank);                  \
    }                                                                                              \
                                                                                                   \
    SEARCH(integer, bits)                                                                          \
    SEARCH(float, bits)

#define SEARCH(kind, bits)                                                                         \
    static int64_t search_##kind##bits(const void *data, int64_t count, gs_ranking ranking)        \
    {                                                                                              \
        const Bits##bits *values = data;                                                           \
        int##bits##_t best = INT##bits##_MIN;                                                      \
        int64_t index = 0;                                                                         \
        for (int64_t first = 0; first < count; first += STRIP) {                                   \
            int##bits##_t top = INT##bits##_MIN;                                                   \
            for (int64_t i = first, end = gs_min(first + STRIP, count); i < end; i++) {            \
                int##bits##_t rank = kind##_rank##bits(values[i], ranking);                        \
                top = (int##bits##_t)(rank > top ? rank : top);                                    \
            }                                                                                      \
            if (top > best) {                                                                      \
                best = top;                                                                        \
                index = first;                                                                     \
            }                                                                                      \
        }                                                                                          \
        while (kind##_rank##bits(values[index], ranking) != best)                                  \
            index++;                                                                               \
        return index;                                                                              \
    }

SEARCHES(8)
SEARCHES(16)
SEARCHES(32)
SEARCHES(64)

void gs_host_minmax(const gs_minmax *job)
{
    static int64_t (*const searches[][2])(const void *, int64_t,
                                          gs_ranking) = {[1] = {search_integer8, search_float8},
                                                         [2] = {search_integer16, search_float16},
                                                         [4] = {search_integer32, search_float32},
                                                         [8] = {search_integer64, search_float64}};
    gs_ranking ranking = gs_ranking_of(job->key, job->largest);
    *job->index = searches[gs_key_sizes[job->key]][ranking.last_number != 0](job->values,
                                                                             job->count, ranking);
}
