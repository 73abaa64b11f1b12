/*
 * A trial is one case on its way to a result. This module has what all kinds of case share: loading
 * a plan, and storing samples in the result, which is what "keep" means here. Every call here is
 * collective.
 */
#ifndef GS_RUN_TRIAL_H
#define GS_RUN_TRIAL_H

#include "record/hdf5/dump.h"
#include "record/hdf5/writer.h"
#include "run/request.h"

typedef struct {
    gs_session *session;
    const gs_request *request;
    const gs_resolved_case *resolved; /* NULL where nothing is multiplied */
    /* Where `resolved` is NULL: the case, in a type that its own functions know. */
    const void *detail;
    /* The plan holds the case this many times over; 0 counts as 1. */
    int repeats;
    const gs_observer *observer;
    bool dumps;
    gs_dump *dump; /* on rank 0 */
    gs_result *result;
} gs_trial;

typedef gs_status (*gs_trial_use)(const gs_trial *trial, gs_executor *executor);

/*
 * Loads a plan on every rank, calls `use`, and unloads and frees the plan. If a rank cannot load
 * it, the row becomes `failed` instead. gs_trial_with also makes the plan.
 */
gs_status gs_trial_with_plan(const gs_trial *trial, gs_plan *plan, gs_grid grid, gs_trial_use use);
gs_status gs_trial_with(const gs_trial *trial, const gs_problem *problem,
                        const gs_plan_params *params, gs_trial_use use);

/* Like gs_trial_with_plan, but the plan stays the caller's. */
gs_status gs_trial_load(const gs_trial *trial, const gs_plan *plan, gs_grid grid, gs_trial_use use);

/* Records where the choice of the library's kernels came from: the highest source on any rank. */
gs_status gs_trial_keep_tuning(const gs_trial *trial, gs_source mine);

/* Keeps `total_s` and the telemetry, and sets the row's times. */
gs_status gs_trial_keep_samples(const gs_trial *trial, gs_samples *samples);

/* On the host, keeps the samples' `preempted_share` under this name. */
gs_status gs_trial_keep_preemption(const gs_trial *trial, const char *name, gs_samples *samples);

/* Replaces each value with the largest of the ranks'; NaN where any rank's is unknown. */
gs_status gs_trial_largest(const gs_trial *trial, double *values, int count);

/*
 * Gathers each rank's values into a dataset of the result. On rank 0 `*all` then points at the
 * dataset's values, which the result owns; `all` may be NULL.
 */
gs_status gs_trial_keep(const gs_trial *trial, gs_dataset mine, const double **all);
gs_status gs_trial_keep_text(const gs_trial *trial, const char *name, const char *mine,
                             size_t size);

#endif
