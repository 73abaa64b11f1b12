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
struct gs_bench_gemm_form {
    gs_bench_gemm_way way;
    int terms;
    bool waits; /* the host waits for each call */
};

typedef struct {
    gs_plan plan;
    gs_program program;
} gs_loaded_product;

/*
 * Loads the case with the transposes `op`. Free `product` after a failure too. The plan's pieces
 * and buffers are A, B and C, in that order.
 */
gs_status gs_bench_gemm_prepare(gs_loaded_product *product, gs_bench *bench,
                                const gs_kernel_case *c, const char *op);
void gs_bench_gemm_free(gs_loaded_product *product);
gs_status gs_bench_gemm_run(const gs_loaded_product *product, bool waits);

/* Ready-made functions for a gs_kernel that has `forms`, and a state that starts with a
 * gs_loaded_product. */
gs_status gs_bench_gemm_cost(const gs_kernel_case *c, gs_device_kind device, gs_kernel_cost *cost);
gs_status gs_bench_gemm_load(gs_bench *bench);
void gs_bench_gemm_unload(gs_bench *bench);
gs_status gs_bench_gemm_call(gs_bench *bench);
gs_status gs_bench_gemm_poison(gs_bench *bench);
gs_status gs_bench_gemm_check(gs_bench *bench, double *error, double *tolerance);

/* The fields of a gs_kernel that only calls the library, in one of `its_forms` for each variant. */
#define GS_LIBRARY_PRODUCT(its_forms)                                                              \
    .types = GS_ALL_REALS, .multiplies = true, .uses_library = true, .forms = (its_forms),         \
    .cost = gs_bench_gemm_cost, .state_size = sizeof(gs_loaded_product),                           \
    .load = gs_bench_gemm_load, .unload = gs_bench_gemm_unload, .call = gs_bench_gemm_call,        \
    .poison = gs_bench_gemm_poison, .check = gs_bench_gemm_check

#endif
