/* A multiply step in the terms of a device: a strided-batched GEMM, or the fused kernel. */
#ifndef GS_DEVICE_GEMM_H
#define GS_DEVICE_GEMM_H

#include "plan/plan.h"

/* Steps with equal shapes share one prepared GEMM. */
typedef struct {
    gs_product product;
    bool fused;
    bool reads_c;         /* if fused: beta is not 0 */
    gs_matrices matrices; /* unless fused */
    /* The alignment in bytes, up to 256, of the start of every matrix, in gs_gemm_call's order. */
    int alignment[GS_OPERANDS];
    int reserved_sms; /* multiprocessors to leave to a transfer that runs meanwhile */
    int kernel;       /* one of the library's kernels, counted from 1; 0 lets the library choose */
} gs_gemm_shape;

/* The traits are the attributes that tell one of the library's kernels from another. */
enum { GS_KERNEL_TRAITS = 9, GS_MAX_KERNELS = 24 };
extern const char *const gs_kernel_trait_names[GS_KERNEL_TRAITS];

typedef struct {
    const void *a, *b;
    void *c;
    gs_scalar alpha, beta;
} gs_gemm_call;

/*
 * Turns a multiply step into a shape and a call. `buffers` holds the address of each plan buffer.
 */
gs_status gs_gemm_of(const gs_plan *plan, const gs_step *step, void *const *buffers,
                     gs_gemm_shape *shape, gs_gemm_call *call);

bool gs_gemm_shapes_equal(const gs_gemm_shape *a, const gs_gemm_shape *b);

/* Alpha or beta as a library reads it: one real or two, in the type that products are summed in. */
typedef union {
    double f64[2];
    float f32[2];
} gs_blas_scalar;

gs_blas_scalar gs_blas_scalar_of(gs_scalar value, gs_type type);

#endif
