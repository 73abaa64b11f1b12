/* The product to compute, as a contraction: C = alpha A B + beta C over named indices. */
#ifndef GS_PLAN_PROBLEM_H
#define GS_PLAN_PROBLEM_H

#include <stdint.h>

#include "base/numbers.h"
#include "base/types.h"

enum { GS_MAX_ORDER = 12, GS_MAX_INDICES = 2 * GS_MAX_ORDER };

/* An index is in A and C (rows), B and C (columns), A and B (summed), or all three (batch). */
typedef enum { GS_ROWS, GS_COLUMNS, GS_SUMMED, GS_BATCH } gs_role;
enum { GS_SPLIT_ROLES = GS_BATCH }; /* the roles that a grid splits */

enum { GS_A, GS_B, GS_C, GS_OPERANDS };

typedef struct {
    int order;
    uint8_t index[GS_MAX_ORDER]; /* slowest first, as in NumPy */
    gs_type type;
    bool conjugate;
} gs_operand;

typedef struct {
    int index_count;
    char letter[GS_MAX_INDICES];
    gs_role role[GS_MAX_INDICES];
    int64_t extent[GS_MAX_INDICES];
    int lead[GS_SPLIT_ROLES]; /* each role's longest index: the one that is cut into blocks */
    gs_operand operand[GS_OPERANDS];
    gs_scalar alpha, beta;
} gs_problem;

/* Sets up `terms` such as "bmk", "bkn", "bmn", with an extent for each of `letters`. Every letter
 * is in two terms or three, and there is a row, a column and a summed index. Alpha is 1, beta 0. */
void gs_problem_init(gs_problem *problem, const char *const terms[GS_OPERANDS], const char *letters,
                     const int64_t *extents, gs_type type, gs_type out_type);

/* The product of the extents of one role's indices: m, n, k or the batch. */
int64_t gs_problem_size(const gs_problem *problem, gs_role role);

/* The same without the role's lead index: the depth of one step along that index. */
int64_t gs_problem_inner(const gs_problem *problem, gs_role role);

int64_t gs_problem_elements(const gs_problem *problem, int operand);
double gs_problem_flops(const gs_problem *problem);

/* Root mean square of an element of the result, for inputs uniform in [-1, 1). */
double gs_problem_typical(const gs_problem *problem);

/* "mk,kn->mn" and "m=4,n=5,k=6". */
void gs_problem_expr(const gs_problem *problem, char *text, size_t size);
void gs_problem_extents(const gs_problem *problem, char *text, size_t size);

static inline bool gs_scalar_is(gs_scalar value, double real)
{
    return value.re == real && value.im == 0;
}

#endif
