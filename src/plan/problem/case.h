/* A GEMM or a contraction as the user gave it, and the problem that it becomes on a number of
 * ranks. */
#ifndef GS_PLAN_PROBLEM_CASE_H
#define GS_PLAN_PROBLEM_CASE_H

#include "plan/problem/einsum.h"
#include "plan/problem/formula.h"

typedef enum { GS_STRONG, GS_WEAK, GS_WEAK_WORK } gs_scaling;
enum { GS_SCALING_COUNT = GS_WEAK_WORK + 1 };
extern const char *const gs_scaling_names[GS_SCALING_COUNT];

/* The names of a GEMM's sizes, in the order of gs_role. */
#define GS_SIZE_LETTERS "mnk"
/* Those that weak scaling can grow, with b for the batch. */
#define GS_GROWING_LETTERS GS_SIZE_LETTERS "b"

/* Enough for the text of gs_problem_extents, if the operands are within GS_MAX_ELEMENTS. */
enum { GS_EXTENTS_TEXT_MAX = 192 };

typedef struct {
    int64_t size[GS_MAX_GIVEN_INDICES]; /* for each of gs_case_letters, before weak scaling */
    int64_t batch;                      /* of a GEMM */
    char op[3];                         /* of a GEMM: two of N, T and C */
    gs_type type;
    gs_type out_type; /* applies to narrow types alone */
    gs_scalar alpha, beta;
    gs_scaling scaling;
    int64_t weak_base;
    /* The indices that weak scaling grows. If it is empty, each role's longest index grows. */
    char grow[GS_MAX_GIVEN_INDICES + 1];
    /*
     * If `names` is set, weak scaling grows those instead, and the sizes follow by their formulas.
     * There is a formula for each size, and for a GEMM's batch at GS_BATCH; an empty one leaves the
     * size as it is. Both are borrowed.
     */
    const gs_named_sizes *names;
    const gs_short_string *formula;
    bool contraction;
    gs_einsum einsum; /* of a contraction */
} gs_case;

/* Returns "gemm" or "contract". */
const char *gs_case_kind(const gs_case *spec);

/* Returns the names of the case's sizes: m, n and k, or the expression's indices. */
const char *gs_case_letters(const gs_case *spec);

gs_type gs_case_out_type(const gs_case *spec);

/* Whether weak scaling grows `spec->size[size]`, in a case without named sizes. */
bool gs_case_grows(const gs_case *spec, int size);

/* Returns the names or indices that weak scaling grows, as "m,n". The caller frees the text. */
char *gs_case_growing(const gs_case *spec);

/* Returns the names that weak scaling grows, with their values on `ranks` ranks, as "o=48,v=480".
 * The caller frees the text. */
char *gs_case_grown_sizes(const gs_case *spec, int ranks);

/* Sets the sizes that have a formula, for those values of the names. */
gs_status gs_case_evaluate(gs_case *spec, const gs_named_sizes *names);

/*
 * Makes the problem on `ranks` ranks, with the indices that the user wrote. Fails where it cannot
 * grow as asked, is too large, or has values that do not suit its type.
 */
gs_status gs_case_problem(const gs_case *spec, int ranks, gs_problem *problem);

/* Writes the canonical text of the case, which is the same on any number of ranks. */
gs_status gs_case_describe(const gs_case *spec, char *text, size_t size);

#endif
