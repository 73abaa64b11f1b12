#include "run/trial.h"

#include <assert.h>
#include <math.h>

#include "base/text.h"

gs_status gs_trial_keep(const gs_trial *trial, gs_dataset mine, const double **all)
{
    gs_result *result = trial->result;
    assert(result->dataset_count < GS_MAX_DATASETS);
    gs_dataset *kept = &result->datasets[result->dataset_count++];
    *kept = (gs_dataset){mine.name, mine.units, mine.per_rank, NULL};
    int bytes = (int)(gs_max(1, mine.per_rank) * (int64_t)sizeof(double));
    GS_TRY(gs_world_gather(trial->session->world, mine.values, bytes, &kept->values));
    if (all)
        *all = kept->values;
    return GS_OK;
}

gs_status gs_trial_keep_text(const gs_trial *trial, const char *name, const char *mine, size_t size)
{
    gs_result *result = trial->result;
    assert(result->text_count < GS_MAX_DATASETS);
    gs_text_dataset *kept = &result->texts[result->text_count++];
    *kept = (gs_text_dataset){name, size, NULL};
    return gs_world_gather(trial->session->world, mine, (int)size, &kept->texts);
}

gs_status gs_trial_largest(const gs_trial *trial, double *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = isnan(values[i]) ? INFINITY : values[i];
    GS_TRY(gs_world_max(trial->session->world, values, count));
    for (int i = 0; i < count; i++)
        values[i] = isinf(values[i]) ? NAN : values[i];
    return GS_OK;
}

static gs_status keep_telemetry(const gs_trial *trial, gs_samples *samples)
{
    const gs_session *session = trial->session;
    double sums[] = {session->counts_energy ? samples->energy_j : 0, session->telemetry.gpu != NULL,
                     samples->ecc_errors > 0};
    GS_TRY(gs_world_sum(session->world, sums, GS_COUNT(sums)));
    if (sums[1] == 0)
        return GS_OK;
    if (!gs_request_replays(trial->request)) /* the column is for all the grid's GPUs */
        trial->result->row.energy_j = sums[0];
    if (sums[2] > 0)
        gs_row_note(&trial->result->row,
                    "a GPU counted ECC errors meanwhile; see ecc_errors in the file");
    gs_reading *read = &samples->telemetry;
    const gs_dataset datasets[] = {{"clock_hz", "Hz", 0, &read->clock_hz},
                                   {"power_w", "W", 0, &read->power_w},
                                   {"temperature_c", "degC", 0, &read->temperature_c},
                                   {"ecc_errors", "1", 0, &samples->ecc_errors},
                                   {"throttle_reasons", "bits", 0, &read->throttle_reasons}};
    for (int i = 0; i < GS_COUNT(datasets); i++)
        GS_TRY(gs_trial_keep(trial, datasets[i], NULL));
    return GS_OK;
}

/* The median over the iterations of the most that any rank took; `all` has a rank in each row. */
static double median_of_slowest(const double *all, int ranks, int64_t count, double *scratch)
{
    for (int64_t i = 0; i < count; i++) {
        scratch[i] = all[i];
        for (int r = 1; r < ranks; r++)
            scratch[i] = fmax(scratch[i], all[r * count + i]);
    }
    gs_sort(scratch, count);
    return gs_interval_of(scratch, count).median;
}

gs_status gs_trial_keep_preemption(const gs_trial *trial, const char *name, gs_samples *samples)
{
    if (trial->session->device.kind != GS_DEVICE_HOST)
        return GS_OK;
    return gs_trial_keep(trial, (gs_dataset){name, "1", 0, &samples->preempted_share}, NULL);
}

gs_status gs_trial_keep_samples(const gs_trial *trial, gs_samples *samples)
{
    static const char *const names[GS_TIMES] = {"total_s", "compute_s", "pack_s", "comm_s",
                                                "wait_s"};
    for (int64_t i = 0; i < samples->count && trial->repeats > 1; i++) {
        samples->times[GS_TIME_TOTAL][i] /= trial->repeats;
        samples->slowest[i] /= trial->repeats;
    }
    samples->energy_j /= (double)gs_max(1, trial->repeats);
    const double *all[GS_TIMES] = {NULL};
    for (int t = 0; t < (trial->resolved ? GS_TIMES : 1); t++)
        GS_TRY(gs_trial_keep(trial, (gs_dataset){names[t], "s", samples->count, samples->times[t]},
                             &all[t]));
    gs_row *row = &trial->result->row;
    if (all[GS_TIME_PACK]) /* this rank's own samples have been copied, and make room */
        row->pack_s = median_of_slowest(all[GS_TIME_PACK], trial->session->world->size,
                                        samples->count, samples->times[GS_TIME_PACK]);
    gs_interval time = gs_interval_of(samples->slowest, samples->count);
    row->iterations = samples->count;
    row->time_s = time.median;
    if (samples->count >= GS_LEAST_FOR_INTERVAL) {
        row->time_lo_s = fmin(time.low, time.median / (1 + samples->wander));
        row->time_hi_s = fmax(time.high, time.median * (1 + samples->wander));
    }
    if (!trial->resolved)
        return keep_telemetry(trial, samples);
    GS_TRY(gs_trial_keep_preemption(trial, "preempted_share", samples));
    double flops = gs_problem_flops(&trial->resolved->problem);
    if (flops > 0 && gs_scalar_is(trial->resolved->problem.alpha, 0))
        gs_row_note(row, "no rate: with alpha 0 a BLAS may skip the product");
    else
        row->tflops = flops > 0 ? flops / time.median * 1e-12 : 0;
    return keep_telemetry(trial, samples);
}

gs_status gs_trial_keep_tuning(const gs_trial *trial, gs_source mine)
{
    double source = mine;
    if (trial->session->device.ops->gemm_kernels)
        GS_TRY(gs_world_max(trial->session->world, &source, 1));
    gs_row_tuned(&trial->result->row, GS_TUNE_BLAS, (gs_source)source);
    return GS_OK;
}

gs_status gs_trial_load(const gs_trial *trial, const gs_plan *plan, gs_grid grid, gs_trial_use use)
{
    gs_session *session = trial->session;
    gs_transport *transport;
    GS_TRY(plan->status);
    GS_TRY(gs_session_transport(session, gs_request_transport(trial->request, session->device.kind),
                                gs_request_ctas(trial->request, session->tuned, NULL), &transport));
    GS_TRY(transport->ops->connect(transport, grid));
    gs_request_keep_channels(transport, &trial->result->row);
    gs_executor executor;
    gs_status status =
        gs_world_agree(session->world,
                       gs_executor_open(&executor, session, transport, plan, trial->request->seed));
    if (status == GS_OK) {
        status = use(trial, &executor);
    } else if (session->world->failure_shared) {
        if (trial->result->row.status == GS_ROW_OK) /* a failed check is the graver news */
            trial->result->row.status = GS_ROW_FAILED;
        gs_row_note(&trial->result->row, "%s", gs_error());
        status = gs_world_agree(session->world, GS_OK);
    }
    if (status == GS_OK)
        gs_executor_close(&executor);
    else
        gs_executor_stop(&executor);
    return status;
}

gs_status gs_trial_with_plan(const gs_trial *trial, gs_plan *plan, gs_grid grid, gs_trial_use use)
{
    gs_status status = gs_trial_load(trial, plan, grid, use);
    gs_plan_free(plan);
    return status;
}

gs_status gs_trial_with(const gs_trial *trial, const gs_problem *problem,
                        const gs_plan_params *params, gs_trial_use use)
{
    gs_plan plan;
    int rank = trial->session->world->rank % gs_grid_ranks(params->grid);
    GS_TRY(gs_plan_make(problem, &trial->session->machine, params, rank, &plan));
    return gs_trial_with_plan(trial, &plan, params->grid, use);
}
