/* The tiles of the pipelined GEMM, for its kernels and for their names. */
#ifndef GS_KERNELS_WMMA_WMMA_TILES_H
#define GS_KERNELS_WMMA_WMMA_TILES_H

/* Each entry has a block's rows, columns, depth and stages, and then a warp's rows and columns. */
#define GS_WMMA_TILES(X)                                                                           \
    X(128, 256, 64, 3, 64, 64)                                                                     \
    X(128, 128, 32, 4, 64, 64)                                                                     \
    X(64, 128, 64, 3, 32, 64)                                                                      \
    X(64, 64, 64, 4, 32, 32)

#endif
