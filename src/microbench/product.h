/*
 * What the benchmarks that multiply matrices share. Each is a plan for one rank, so that it can use
 * the inputs and the check of `gemm`.
 */
#ifndef GS_MICROBENCH_PRODUCT_H
#define GS_MICROBENCH_PRODUCT_H

#include "microbench/suite.h"

typedef enum {
    GS_IN_ONE_CALL,
    GS_BY_MATRIX, /* a call for each matrix of the batch */
    GS_BY_TERM,   /* a call for each term, which adds to C */
    GS_OWN_CALL,  /* the plan has no step, and every row starts on a 16-byte boundary */
} gs_bench_gemm_way;

/* C is the sum of `terms` products of n x n matrices, which lie side by side along k. */
typedef struct {
    gs_bench_gemm_way way;
    int terms;
    const char *op; /* NULL for gs_kernel_op's */
} gs_bench_gemm_form;

typedef struct {
    gs_plan plan;
    gs_program program;
} gs_loaded_product;

gs_status gs_bench_gemm_cost(const gs_kernel_case *c, gs_bench_gemm_form form,
                             gs_device_kind device, gs_kernel_cost *cost);

/*
 * Loads the case. Free `product` after a failure too. The plan's pieces and buffers are A, B and C,
 * in that order.
 */
gs_status gs_bench_gemm_load(gs_loaded_product *product, gs_bench *bench, const gs_kernel_case *c,
                             gs_bench_gemm_form form);
void gs_bench_gemm_free(gs_loaded_product *product);
gs_status gs_bench_gemm_run(const gs_loaded_product *product, bool waits);

/* Ready-made functions for a gs_kernel whose state starts with a gs_loaded_product. */
void gs_bench_gemm_unload(gs_bench *bench);
gs_status gs_bench_gemm_call(gs_bench *bench);
gs_status gs_bench_gemm_poison(gs_bench *bench);
gs_status gs_bench_gemm_check(gs_bench *bench, double *error, double *tolerance);

#endif
