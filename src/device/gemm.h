/* A multiply step in the terms of a device: a strided-batched GEMM, or the fused kernel. */
#ifndef GS_DEVICE_GEMM_H
#define GS_DEVICE_GEMM_H

#include "plan/plan.h"

/* Steps with equal shapes share one prepared GEMM. */
typedef struct {
    gs_product product;
    bool fused;
    gs_matrices matrices;       /* unless fused */
    int alignment[GS_OPERANDS]; /* bytes: of every matrix's start, up to 256, in the call's order */
    int reserved_sms;           /* multiprocessors to leave to a transfer that runs meanwhile */
    int kernel; /* from 1, among those that the library offers; 0 leaves the choice to it */
} gs_gemm_shape;

/* What tells one of the library's kernels from another. */
enum { GS_KERNEL_TRAITS = 9, GS_MAX_KERNELS = 24 };
extern const char *const gs_kernel_trait_names[GS_KERNEL_TRAITS];

typedef struct {
    const void *a, *b;
    void *c;
    gs_scalar alpha, beta;
} gs_gemm_call;

/* `buffers` are the plan's.  */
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
