/* The row that the cost model expects of a case. */
#ifndef GS_PREDICT_PREDICT_H
#define GS_PREDICT_PREDICT_H

#include "run/request.h"

/* A run chooses its plan by the `typical` rates, and `rated` is the same machine with those to
 * predict by. The row has the run's plan, unless these rates favour another by more than the model
 * can be trusted; its note then says so. GS_ERR_INPUT leaves a `skipped` row. */
gs_status gs_predict(const gs_request *request, gs_device_kind device, const gs_machine *typical,
                     const gs_machine *rated, int ranks, gs_row *row);

#endif
