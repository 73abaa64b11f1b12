/* The row that the cost model expects of a case. */
#ifndef GS_PREDICT_PREDICT_H
#define GS_PREDICT_PREDICT_H

#include "plan/model/cost.h"
#include "run/request.h"

/* What a predicted row was made from. */
typedef struct {
    gs_resolved_case resolved;
    gs_machine machine; /* with the rates that `cost` is by */
    gs_cost cost;
    bool chosen_by_given_rates; /* the plan is not the one that a run would choose */
} gs_forecast;

/* A run chooses its plan by the `typical` rates, and `rated` is the same machine with those to
 * predict by. The row has the run's plan, unless these rates favour another by more than the model
 * can be trusted; its note then says so. GS_ERR_INPUT leaves a `skipped` row, and
 * nothing in `shown`. */
gs_status gs_predict(const gs_request *request, gs_device_kind device, const gs_machine *typical,
                     const gs_machine *rated, int ranks, gs_row *row, gs_forecast *shown);

#endif
