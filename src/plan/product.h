/* The shape of one multiply, whatever the views' layouts: the dimensions of each role, with their
 * strides in each operand. The GEMM libraries, the fused kernel and the cost model start from it.
 */
#ifndef GS_PLAN_PRODUCT_H
#define GS_PLAN_PRODUCT_H

#include "plan/view.h"

typedef struct {
    int64_t extent;
    int64_t stride[GS_OPERANDS]; /* in elements; 0 in an operand without the dimension */
} gs_dim;

/*
 * The dimensions of one role, in no particular order; there may be none. No extent is 1, and no two
 * dimensions could be joined in all their operands.
 */
typedef struct {
    int count;
    gs_dim dim[GS_MAX_GIVEN_ORDER];
} gs_dims;

typedef struct {
    gs_type type, out_type;
    gs_dims role[GS_PRODUCT_ROLES];
    bool conjugate[2]; /* of A and of B; only ever set in a GEMM */
} gs_product;

/* Returns the shape of a multiply. The views must agree on their extents, and none may be 0. */
gs_product gs_product_of(const gs_problem *problem, const gs_view *const views[GS_OPERANDS]);

/* Adds a dimension, and joins it with those that it continues in all operands. */
void gs_dims_add(gs_dims *dims, gs_dim dim);
int64_t gs_dims_size(const gs_dims *dims);
double gs_product_flops(const gs_product *product);
/* Libraries and our own kernels are fastest where they can move this many aligned bytes at once. */
enum { GS_VECTOR_BYTES = 16 };

/*
 * Returns the elements in each aligned, unbroken piece of an operand that starts aligned. That is a
 * power of two, and divides `most`.
 */
int gs_product_aligned_run(const gs_product *product, int operand, int most);

/* Returns the dimension with the least stride among those that `operand` has, or NULL. */
const gs_dim *gs_dims_fastest(const gs_dims *dims, int operand);

bool gs_products_equal(const gs_product *a, const gs_product *b);

/* A row-major, strided-batched GEMM. Lengths are in elements. */
typedef struct {
    int64_t m, n, k, batch;
    char op[2]; /* N, T or C */
    int64_t ld[GS_OPERANDS], batch_stride[GS_OPERANDS];
    bool swapped; /* C lies transposed, so this GEMM's first operand is B, and its second A */
} gs_matrices;

/*
 * Expresses the product as one such GEMM with the largest matrices, or returns false. A row or
 * column dimension may serve as the batch, with a stride of 0 in the operand that lacks it.
 */
bool gs_product_matrices(const gs_product *product, gs_matrices *matrices);

/* Returns the largest of the GEMM's sides, batch and leading dimensions. */
int64_t gs_matrices_longest(const gs_matrices *matrices);

#endif
