#include "kernels/nbody/nbody.h"

#include "base/sizes.h"
#include "kernels/nbody/nbody_group.h"

#define NAME(threads, bodies) #threads "x" #bodies,
const char *const gs_nbody_tile_names[] = {GS_NBODY_TILES(NAME)};
const int gs_nbody_tile_count = GS_COUNT(gs_nbody_tile_names);

/* The baseline of x86-64 has no multiply-add, so the loader picks a second copy where it can. */
#if defined(__x86_64__) && __has_attribute(target_clones)
#define WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define WITH_FMA
#endif

enum { LANES = GS_NBODY_MAX_LANES, STRIP = 1 << 20 };

#define ALL_PAIRS(real)                                                                            \
    WITH_FMA static void all_pairs_##real(const gs_nbody *job)                                     \
    {                                                                                              \
        const gs_body_##real *bodies = job->bodies;                                                \
        for (int64_t first = 0; first < job->count; first += LANES) {                              \
            gs_bodies_##real group;                                                                \
            gs_bodies_load_##real(&group, LANES, job, first, 1);                                   \
            for (int64_t j = 0; j < job->count; j += STRIP)                                        \
                gs_bodies_pull_##real(&group, LANES, bodies + j,                                   \
                                      (int)gs_min(STRIP, job->count - j));                         \
            gs_bodies_store_##real(&group, LANES, job, first, 1);                                  \
        }                                                                                          \
    }

ALL_PAIRS(float)
ALL_PAIRS(double)

void gs_host_nbody(const gs_nbody *job)
{
    if (job->type == GS_F64)
        all_pairs_double(job);
    else
        all_pairs_float(job);
}
