/* What earlier results say of a machine: its memory, its nodes, and the rates of the cost model. */
#ifndef GS_PREDICT_FROM_RESULTS_H
#define GS_PREDICT_FROM_RESULTS_H

#include "plan/model/calibration.h"
#include "record/row.h"
#include "run/setup/session.h"

/* One interconnect, over one transport. */
typedef struct {
    char interconnect[GS_NAME_MAX], settings[GS_NAME_MAX];
    gs_transport_kind transport;
    gs_network network;
    bool known[GS_LEVELS]; /* elsewhere `network` holds a guess */
    gs_calibration_samples evidence;
} gs_prediction_source_network;

typedef struct {
    gs_row like; /* the first row that was used */
    gs_device_kind device;
    int64_t memory;
    int ranks_per_node, row_count;
    bool many_nodes;
    gs_speed *speeds;
    gs_prediction_source_network *networks;
    int speed_count, network_count;
} gs_prediction_source;

/* Which results to use, where the paths hold those of several machines. */
typedef struct {
    int device;         /* or GS_AUTO */
    const char *system; /* or NULL; one that no row has selects nothing out */
    bool share_gpu;
} gs_prediction_source_filter;

/* Fails unless the paths hold usable rows, all of one machine. Free it either way. */
gs_status gs_prediction_source_load(gs_prediction_source *basis, const char *const *paths,
                                    int count, const gs_prediction_source_filter *filter);
void gs_prediction_source_free(gs_prediction_source *basis);

/* basis_case.c. Plans what the row ran, and compares it with its times. One that this
 * release cannot plan is left out, with a warning. */
gs_status gs_prediction_source_add_row(gs_prediction_source *basis, const gs_row *row,
                                       const gs_machine *machine, gs_calibration_samples *evidence);

#endif
