/* Gives all launches of a study the same size for -n auto and -n 80%. */
#ifndef GS_STUDY_FIT_H
#define GS_STUDY_FIT_H

#include "options/sweep.h"
#include "options/value_list.h"
#include "study/study.h"

/*
 * Tells the launches what to fit to, and sizes the sweep as they will, for the sake of the time
 * limits. `counts` are the jobs' sizes, in units of `ranks_each`. A memory `limit` of
 * GS_NO_LIMIT may be replaced by what the sizes assume.
 */
gs_status gs_study_fit(gs_study *study, gs_sweep *sweep, const gs_settings *settings,
                       gs_value_list *counts, int64_t ranks_each, gs_device_kind device,
                       int64_t *limit);

/* Whether the launches fit their sizes, and so need a --fit-file in common. */
bool gs_study_fits(const gs_study *study);

#endif
