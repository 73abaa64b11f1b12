/* A row of `links`, or of a log, as a sample for the calibration. */
#ifndef GS_PREDICT_LINK_SAMPLE_H
#define GS_PREDICT_LINK_SAMPLE_H

#include "plan/model/calibration.h"
#include "record/row.h"

/* Whether the model has the row's operation. */
bool gs_link_sample_fits(const gs_row *row);

/* Whether the row shows a link's rate, and not just its latency. */
bool gs_link_sample_is_long(const gs_row *row);

/* Does nothing if the row does not fit, or `evidence` is NULL. */
gs_status gs_link_sample_add(const gs_row *row, const gs_machine *machine,
                             gs_calibration_samples *evidence);

#endif
