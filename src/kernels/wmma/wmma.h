/* Our own GEMM on the tensor cores. */
#ifndef GS_KERNELS_WMMA_WMMA_H
#define GS_KERNELS_WMMA_WMMA_H

#include <stdint.h>

#include "base/types.h"

/* In place of a tile: the plain version, in which each warp reads its own operands from memory. */
enum { GS_WMMA_WARP = -1 };

/*
 * C = A B, all row-major and of any size. A and B are f16 or bf16, and C is f32. Every matrix
 * starts on a 16-byte boundary, and so does every row. What lies between rows is never used, and
 * may be NaN.
 */
typedef struct {
    gs_type type;
    const void *a, *b;
    float *c;
    int64_t m, n, k;
    int64_t lda, ldb, ldc; /* in elements */
    int tile;              /* of the pipelined version, or GS_WMMA_WARP */
} gs_wmma;

/* Tile 0 is the default. Names, such as 128x256x32x4, go into rows and tuning files. */
extern const int gs_wmma_tile_count;
extern const char *const gs_wmma_tile_names[];

#endif
