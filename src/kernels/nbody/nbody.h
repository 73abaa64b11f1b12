/* All-pairs forces: a_i = sum over j of w_j d / (|d|^2 + softening)^(3/2), where d = x_j - x_i. */
#ifndef GS_KERNELS_NBODY_NBODY_H
#define GS_KERNELS_NBODY_NBODY_H

#include <stdint.h>

#include "base/types.h"

#define GS_NBODY_SOFTENING 0.0078125 /* exact in both types */

/* Flops for each pair: 3 differences, 6 multiply-adds, 3 products and a reciprocal square root. */
enum { GS_NBODY_FLOPS = 19 };

typedef struct {
    gs_type type;       /* f32 or f64 */
    const void *bodies; /* x, y, z and w of each, from a 32-byte boundary */
    void *forces;       /* x, y and z of each */
    int64_t count;
    int tile; /* on a GPU, an index into gs_nbody_tile_names */
} gs_nbody;

/* Each tile gives a block's threads, and a thread's bodies. The first tile is the default. */
#define GS_NBODY_TILES(TILE)                                                                       \
    TILE(256, 2) TILE(128, 1) TILE(256, 1) TILE(128, 2) TILE(128, 4) TILE(256, 4)

extern const int gs_nbody_tile_count;
extern const char *const gs_nbody_tile_names[];

void gs_host_nbody(const gs_nbody *job);

#endif
