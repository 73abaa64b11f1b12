/* Argmin and argmax on the host. A loop that tracks no index can be vectorised, so the search takes
 * each strip's highest rank, and looks for the index in the best strip only. */
#include "base/sizes.h"
#include "kernels/minmax/minmax_plan.h"

enum { STRIP = 2048 };

/* Ranks are shifted to signed numbers here, which baseline x86 vectors compare best. Masks stand in
 * for conditions, which would keep the compiler from vectorising. */
#define SEARCHES(Int, LEAST, MOST)                                                                 \
    static inline Int integer_rank_##Int(Int value, gs_ranking ranking)                            \
    {                                                                                              \
        return (Int)(value ^ (Int)ranking.flip ^ LEAST);                                           \
    }                                                                                              \
                                                                                                   \
    static inline Int float_rank_##Int(Int value, gs_ranking ranking)                              \
    {                                                                                              \
        const int top = 8 * sizeof(Int) - 1;                                                       \
        Int size = (Int)(value & MOST), minus = (Int)((Int)(value ^ (Int)ranking.flip) >> top);    \
        Int nan = (Int)((Int)((Int)ranking.last_number - size) >> top);                            \
        return (Int)((((size ^ minus) - minus) & ~nan) | (MOST & nan));                            \
    }                                                                                              \
                                                                                                   \
    SEARCH(integer, Int, LEAST)                                                                    \
    SEARCH(float, Int, LEAST)

#define SEARCH(kind, Int, LEAST)                                                                   \
    static int64_t kind##_search_##Int(const void *data, int64_t count, gs_ranking ranking)        \
    {                                                                                              \
        typedef Int __attribute__((may_alias)) stored; /* perhaps as a float */                    \
        const stored *values = data;                                                               \
        Int best = LEAST;                                                                          \
        int64_t index = 0;                                                                         \
        for (int64_t first = 0; first < count; first += STRIP) {                                   \
            Int top = LEAST;                                                                       \
            for (int64_t i = first, end = gs_min(first + STRIP, count); i < end; i++) {            \
                Int rank = kind##_rank_##Int(values[i], ranking);                                  \
                top = (Int)(rank > top ? rank : top);                                              \
            }                                                                                      \
            if (top > best) {                                                                      \
                best = top;                                                                        \
                index = first;                                                                     \
            }                                                                                      \
        }                                                                                          \
        while (kind##_rank_##Int(values[index], ranking) != best)                                  \
            index++;                                                                               \
        return index;                                                                              \
    }

SEARCHES(int8_t, INT8_MIN, INT8_MAX)
SEARCHES(int16_t, INT16_MIN, INT16_MAX)
SEARCHES(int32_t, INT32_MIN, INT32_MAX)
SEARCHES(int64_t, INT64_MIN, INT64_MAX)

void gs_host_minmax(const gs_minmax *job)
{
    static int64_t (*const searches[][2])(const void *, int64_t, gs_ranking) = {
        [1] = {integer_search_int8_t, float_search_int8_t},
        [2] = {integer_search_int16_t, float_search_int16_t},
        [4] = {integer_search_int32_t, float_search_int32_t},
        [8] = {integer_search_int64_t, float_search_int64_t}};
    gs_ranking ranking = gs_ranking_of(job->key, job->largest);
    *job->index = searches[gs_key_sizes[job->key]][ranking.last_number != 0](job->values,
                                                                             job->count, ranking);
}
