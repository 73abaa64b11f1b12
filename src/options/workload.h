/*
 * A workload is a list of terms whose times add up to a total: a suite, a cases file with counts or
 * named sizes, or the steps of a chain. See docs/guides/workloads.md.
 */
#ifndef GS_OPTIONS_WORKLOAD_H
#define GS_OPTIONS_WORKLOAD_H

#include "options/arguments.h"
#include "options/value_list.h"

/* A row of a cases file, or a step of its chain. Each combination of the axes makes it a case. */
typedef struct {
    const char *cells[GS_MAX_OPTIONS]; /* by option; NULL where the command line applies */
    int line;                          /* in the file, or 0 */
    gs_einsum einsum;
    gs_short_string formula[GS_MAX_GIVEN_INDICES]; /* as in gs_case */
    char grow[GS_MAX_GIVEN_INDICES + 1];           /* as in gs_case */
    int64_t count;
    gs_chain_step step;
} gs_term;

typedef struct gs_workload {
    const char *name;  /* NULL if this is a lone case, which is in no workload */
    const char *scope; /* its suite's, or NULL */
    const char *set;   /* the text of --set, if that replaces the extents of indices; or NULL */
    bool contracts;
    bool is_one_row;       /* it is an expression's, and not a whole file's */
    bool sized_by_names;   /* names are in its sizes, and not just in its counts */
    bool named_by_indices; /* the named sizes are the indices of a chain */
    gs_named_sizes names;
    gs_term *terms;
    int count;
    struct gs_workload *next; /* in its owner's list */
} gs_workload;

/* Returns `status`. If that is a failure, its message gets the line of the file, unless that is 0.
 */
gs_status gs_at_line(int line, gs_status status);

/* Frees a list of workloads. */
void gs_workloads_free(gs_workload *list);

/*
 * Completes a workload that has all its terms. It evaluates their counts, drops the names that no
 * term uses, and settles how the others grow. `grow` is the text of --grow. If that is NULL, the
 * names of `default_grow` grow, or all if that is NULL too.
 */
gs_status gs_workload_complete(gs_workload *workload, const char *grow, const char *default_grow);

/* Each returns the text of the row's column of that name, which the caller frees. */
char *gs_workload_column(const gs_workload *workload);
/* `axes` has a list for each option, at its value for this pass; it is empty if no term takes it.
 */
char *gs_workload_options_column(const gs_workload *workload, const gs_value_list *axes,
                                 const gs_arguments *arguments);

#endif
