/* A multiply step in the terms of a row-major, strided-batched GEMM. */
#ifndef GS_DEVICE_GEMM_H
#define GS_DEVICE_GEMM_H

#include "plan/plan.h"

/* Lengths are in elements. Steps with equal shapes share one prepared GEMM. */
typedef struct {
    gs_type type, out_type;
    int64_t m, n, k, batch;
    char op[2]; /* N, T or C */
    int64_t ld[GS_OPERANDS], batch_stride[GS_OPERANDS];
    int alignment[GS_OPERANDS]; /* bytes: of every matrix's start, up to 256 */
    int spared_sms;             /* multiprocessors to leave to a transfer that runs meanwhile */
} gs_gemm_shape;

typedef struct {
    const void *a, *b;
    void *c;
    gs_scalar alpha, beta;
} gs_gemm_call;

/* `buffers` are the plan's. Fails if the step's views are not matrices. */
gs_status gs_gemm_of(const gs_problem *problem, const gs_step *step, void *const *buffers,
                     gs_gemm_shape *shape, gs_gemm_call *call);

bool gs_gemm_shapes_equal(const gs_gemm_shape *a, const gs_gemm_shape *b);

/* Alpha or beta as a library reads it: one real or two, in the type that products are summed in. */
typedef union {
    double f64[2];
    float f32[2];
} gs_blas_scalar;

gs_blas_scalar gs_blas_scalar_of(gs_scalar value, gs_type type);

#endif
