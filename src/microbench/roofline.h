/*
 * The roofline: the bandwidth and compute roofs that a launch measured, and how close each of its
 * cases came to them.
 */
#ifndef GS_MICROBENCH_ROOFLINE_H
#define GS_MICROBENCH_ROOFLINE_H

#include "microbench/suite.h"

/*
 * Adds the cases that measure the roofs: a copy that is far larger than the cache, and a large
 * product in the type of every listed case that has flops.
 */
gs_status gs_roofline_add_roofs(gs_suite *suite, const gs_kernel_site *site);

typedef gs_status (*gs_result_use)(void *context, gs_result *result);

/*
 * Takes a row for each of the suite's cases. Calls `use` with a result for each roof, and then for
 * the cases in the order of their share of the roof. The trial's own result is not used.
 */
gs_status gs_roofline(gs_trial trial, const gs_suite *suite, const gs_row *rows, gs_result_use use,
                      void *context);

#endif
