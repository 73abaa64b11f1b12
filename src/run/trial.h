/*
 * A trial is one case on its way to a result. This module has what all kinds of case share: saying
 * where it runs, loading a plan, and storing samples in the result, which is what "keep" means
 * here. Every call here but gs_trial_place is collective.
 */
#ifndef GS_RUN_TRIAL_H
#define GS_RUN_TRIAL_H

#include "record/hdf5/writer.h"
#include "run/request.h"

typedef struct {
    gs_session *session;
    const gs_request *request;
    const gs_observer *observer;
    gs_result *result;
    gs_found ctas;   /* the tuning's entry for this very case, if it has one */
    gs_route *route; /* if set, it gets the paths that the ranks observed */
    bool copied;     /* copy engines carry some of this rank's data */
} gs_trial;

/*
 * Adds to the row the columns that say where the case runs. Unless the row's kind is `kernels`,
 * those include the transport and its settings.
 */
void gs_trial_place(const gs_trial *trial);

/* Gives the request's transport, which the session owns. */
gs_status gs_trial_transport(const gs_trial *trial, gs_transport **transport);

/*
 * Records the channels of the connected transport, which replace a count of CTAs in the row's
 * settings that NCCL did not follow. Later calls for the same row change nothing.
 */
void gs_trial_keep_channels(const gs_trial *trial, const gs_transport *transport);

typedef gs_status (*gs_trial_use)(const gs_trial *trial, gs_executor *executor, void *context);

/*
 * Loads a plan on every rank, calls `use` with `context`, and unloads the plan. If a rank cannot
 * load it, the row becomes `failed` instead. gs_trial_with also makes and frees the plan.
 */
gs_status gs_trial_load(const gs_trial *trial, const gs_plan *plan, gs_grid grid, gs_trial_use use,
                        void *context);
gs_status gs_trial_with(const gs_trial *trial, const gs_problem *problem,
                        const gs_plan_params *params, gs_trial_use use, void *context);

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
