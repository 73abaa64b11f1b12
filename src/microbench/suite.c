#include "microbench/suite.h"

#include <stdlib.h>

#include "base/text.h"

const gs_kernel *const gs_kernels[GS_KERNEL_COUNT] = {
    &gs_blas_kernel, &gs_wmma_kernel,    &gs_precision_kernel, &gs_batch_kernel, &gs_fused_kernel,
    &gs_copy_kernel, &gs_permute_kernel, &gs_minmax_kernel,    &gs_nbody_kernel, &gs_stress_kernel};

static bool same_case(const gs_kernel_case *a, const gs_kernel_case *b)
{
    return a->kernel == b->kernel && a->n == b->n && a->variant == b->variant &&
           a->type == b->type && a->batch == b->batch && a->cache == b->cache &&
           a->tile == b->tile && a->duration_s == b->duration_s;
}

/* NULL for a case that has none, or cannot run. */
static const char *reference_of(const gs_kernel_case *c, const gs_kernel_site *site,
                                gs_kernel_case *reference)
{
    gs_kernel_cost cost;
    *reference = *c;
    if (!c->kernel->reference || gs_kernel_fit(c, site, &cost) != GS_OK)
        return NULL;
    reference->tile = GS_AUTO;
    return c->kernel->reference(reference);
}

static gs_status find_or_append(gs_suite *suite, const gs_kernel_case *c, int *place)
{
    for (*place = 0; *place < suite->count; ++*place)
        if (same_case(&suite->cases[*place].c, c))
            return GS_OK;
    if (suite->count == GS_MAX_KERNEL_CASES)
        return GS_FAIL(GS_ERR_INPUT,
                       "that is more than %d cases; step the ranges, as in 1Ki:8Ki:x2",
                       GS_MAX_KERNEL_CASES);
    GS_TRY(gs_grow(&suite->cases, suite->count, sizeof *suite->cases));
    suite->cases[suite->count++] = (gs_suite_case){*c, GS_NO_CASE, NULL, false};
    return GS_OK;
}

gs_status gs_suite_add(gs_suite *suite, const gs_kernel_case *c, const gs_kernel_site *site,
                       int *place)
{
    gs_kernel_case reference;
    const char *name = reference_of(c, site, &reference);
    int theirs = GS_NO_CASE, ours;
    if (name)
        GS_TRY(find_or_append(suite, &reference, &theirs));
    GS_TRY(find_or_append(suite, c, &ours));
    suite->cases[ours].reference = theirs;
    suite->cases[ours].reference_name = name;
    if (name && reference.kernel == c->kernel) {
        suite->cases[theirs].reference = theirs;
        suite->cases[theirs].reference_name = name;
    }
    if (place)
        *place = ours;
    return GS_OK;
}

gs_status gs_suite_add_rival(gs_suite *suite, const gs_kernel_case *c, const gs_kernel_site *site)
{
    gs_kernel_case reference;
    if (!reference_of(c, site, &reference) || reference.kernel == c->kernel)
        return GS_OK;
    return gs_suite_add(suite, &reference, site, NULL);
}

void gs_suite_free(gs_suite *suite)
{
    free(suite->cases);
    *suite = (gs_suite){0};
}

void gs_suite_compare(const gs_suite *suite, int place, gs_row *rows)
{
    const gs_suite_case *item = &suite->cases[place];
    gs_row *row = &rows[place];
    if (item->reference == GS_NO_CASE || row->status != GS_ROW_OK)
        return;
    GS_ROW_SET(row, reference, item->reference_name);
    if (rows[item->reference].status == GS_ROW_OK)
        row->reference_ratio = rows[item->reference].time_s / row->time_s;
}
