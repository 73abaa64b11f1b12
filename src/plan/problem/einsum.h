/* Reads a two-operand einsum, and the extents of its indices. A failure shows the text with a mark
 * under the place. */
#ifndef GS_PLAN_PROBLEM_EINSUM_H
#define GS_PLAN_PROBLEM_EINSUM_H

#include "plan/problem/problem.h"

enum { GS_MAX_GIVEN_INDICES = 2 * GS_MAX_GIVEN_ORDER, GS_INDEX_NAMES = 52 };

/* No operand may have more elements. It leaves every byte count and offset far inside int64_t. */
#define GS_MAX_ELEMENTS ((int64_t)1 << 50)

typedef struct {
    char term[GS_OPERANDS][GS_MAX_GIVEN_ORDER + 1]; /* slowest index first */
    char letters[GS_MAX_GIVEN_INDICES + 1];         /* each index once, capitals first */
} gs_einsum;

/*
 * Parses NumPy's "ab,bc->ac" or "ab,bc", or TCCG's "ca-ba-cb", which is column-major and has the
 * output first.
 */
gs_status gs_einsum_parse(const char *text, gs_einsum *einsum);

/* Returns the expression in NumPy's notation, with the output. */
gs_short_string gs_einsum_format(const gs_einsum *einsum);

/* A list such as "a=64,b=4Ki,*=16". */
typedef struct {
    const char *text;
    int count;
    struct {
        char name; /* an index, or '*' for every index that is not named */
        int place; /* its offset in the text */
        int64_t extent;
    } item[GS_INDEX_NAMES + 1];
} gs_extents;

/* Parses such a list. `extents` keeps pointing at `text`, which may be NULL for an empty list. */
gs_status gs_extents_parse(const char *text, gs_extents *extents);

/* Returns the item that gives the index its extent, or -1. */
int gs_extents_find(const gs_extents *extents, char letter);

/* Fails if the list names an index that the expression lacks. */
gs_status gs_extents_check(const gs_extents *extents, const gs_einsum *einsum);

/* Finds an extent for each of the expression's `letters`: in `own`, or else in `shared`. */
gs_status gs_einsum_extents(const gs_einsum *einsum, const gs_extents *own,
                            const gs_extents *shared, int64_t *extents);

#endif
