/*
 * Named sizes, such as the o and v of CCSD, and formulas in them, such as 2*ffn or hidden/heads.
 * Weak scaling grows the names, so that the sizes of a workload's terms stay tied to each other.
 */
#ifndef GS_PLAN_PROBLEM_FORMULA_H
#define GS_PLAN_PROBLEM_FORMULA_H

#include <stdbool.h>

#include "base/numbers.h"

enum { GS_MAX_SIZE_NAMES = 52, GS_SIZE_NAME_MAX = 32 };

/* What parts a formula's names and numbers. */
#define GS_FORMULA_SIGNS "+*/() \t"

typedef struct {
    char name[GS_SIZE_NAME_MAX];
    int64_t value;
    bool grows; /* under weak scaling */
} gs_named_size;

typedef struct {
    int count;
    gs_named_size item[GS_MAX_SIZE_NAMES];
    /* The highest power of the growing names in any operand of the workload, and in any product. */
    int memory_degree, flop_degree;
    /*
     * If this is not 0, the growing names are all multiples of it, and grow in steps of that
     * fraction of themselves. That keeps the workload's divisions exact.
     */
    int64_t steps;
} gs_named_sizes;

/* Returns the number of the name among the items, or -1. */
int gs_named_sizes_find(const gs_named_sizes *names, const char *name);
gs_status gs_named_sizes_add(gs_named_sizes *names, const char *name, int64_t value);
/* Returns text such as "o=40,v=400", which the caller frees. */
char *gs_named_sizes_format(const gs_named_sizes *names, const char *separator);

/* Returns the length of the name at the start of `text`: a letter or '_', then digits too; or 0. */
size_t gs_name_length(const char *text);

/* Whether the text is meant as a formula, and not as a plain number. */
bool gs_is_formula(const char *text);
bool gs_formula_has_name(const char *text);

typedef struct {
    int64_t value;
    int degree;     /* in the growing names */
    uint64_t names; /* a bit for each item that the formula uses */
    /* A number that divides all that grows in its divisions; 0 if nothing does. */
    int64_t quotient;
} gs_formula_value;

/* Evaluates numbers and names with +, *, / and parentheses. A division must leave no remainder. */
gs_status gs_formula_evaluate(const char *text, const gs_named_sizes *names,
                              gs_formula_value *result);

#endif
