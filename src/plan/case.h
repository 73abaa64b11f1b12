/* A GEMM as the user gave it, and the problem that it becomes on a number of ranks. */
#ifndef GS_PLAN_CASE_H
#define GS_PLAN_CASE_H

#include "plan/problem.h"

typedef enum { GS_STRONG, GS_WEAK, GS_WEAK_WORK } gs_scaling;
enum { GS_SCALING_COUNT = GS_WEAK_WORK + 1 };
extern const char *const gs_scaling_names[GS_SCALING_COUNT];

/* The names of the sizes, in the order of gs_role. */
#define GS_SIZE_LETTERS "mnk"

/* No matrix may have more elements. It leaves every byte count and offset far inside int64_t. */
#define GS_MAX_ELEMENTS ((int64_t)1 << 50)

typedef struct {
    int64_t size[GS_SPLIT_ROLES]; /* m, n and k, before weak scaling */
    int64_t batch;
    char op[3]; /* two of N, T and C */
    gs_type type;
    gs_type out_type; /* applies to narrow types alone */
    gs_scalar alpha, beta;
    gs_scaling scaling;
    int64_t weak_base;
    bool grows[GS_SPLIT_ROLES];
} gs_case;

gs_type gs_case_out_type(const gs_case *gemm);

/* The problem on `ranks` ranks. Fails where it is too large, or its scalars do not suit its type.
 */
gs_status gs_case_problem(const gs_case *gemm, int ranks, gs_problem *problem);

/* Canonical text of the case, the same on any number of ranks. */
gs_status gs_case_describe(const gs_case *gemm, char *text, size_t size);

#endif
