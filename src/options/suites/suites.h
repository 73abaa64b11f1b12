/* The cases files that are built in. Their sources are the CSV files in this folder. */
#ifndef GS_OPTIONS_SUITES_SUITES_H
#define GS_OPTIONS_SUITES_SUITES_H

#include <stdbool.h>

#include "base/status.h"

#define GS_GEMM_SUITE_NAMES "transformer, llama-8b, llama-70b, llama-405b, gpt3-175b"
#define GS_CONTRACTION_SUITE_NAMES "ccsd-iteration, ccsd, ao2mo, attention, large, tccg"

typedef struct {
    const char *name;
    const char *files[3]; /* their texts, which all start with the same header line */
    const char *sizes;    /* the defaults of --set; a value may use the other names */
    const char *grow;     /* the default of --grow, or NULL for all names */
    const char *type;     /* the default of --type, or NULL for the usual one */
    const char *scope;    /* what its total covers, as one word of a label; or NULL */
    bool narrow_output;   /* by default a narrow type gives a C of 16 bits */
    bool contracts;       /* its cases are contractions, which only `contract` runs */
} gs_builtin_suite;

/* Returns the suite that a value of --cases names for `contract` or else for `gemm`; or NULL. */
const gs_builtin_suite *gs_builtin_suite_find(const char *cases, bool contracts);

/*
 * Fails if `cases`, for which gs_builtin_suite_find gave `suite`, is neither a suite nor a file, or
 * could be both: "./NAME" and "suite:NAME" say which.
 */
gs_status gs_builtin_suite_check(const char *cases, const gs_builtin_suite *suite);

/* Returns the suite as one cases file, which the caller frees. */
char *gs_builtin_suite_text(const gs_builtin_suite *suite);

#endif
