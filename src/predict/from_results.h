/*
 * Learns a machine from earlier results, for `plan --from`: its memory, its nodes, and the rates of
 * the cost model.
 */
#ifndef GS_PREDICT_FROM_RESULTS_H
#define GS_PREDICT_FROM_RESULTS_H

#include "plan/model/calibration.h"
#include "predict/source_rows.h"

/* The network as measured on one interconnect, over one transport. */
typedef struct {
    char interconnect[GS_NAME_MAX], settings[GS_NAME_MAX];
    gs_transport_kind transport; /* the `library` of its gs_transport_traits */
    bool copy_engines;           /* some row used copy engines */
    bool imported;               /* some row is from another tool's log */
    gs_network network;
    gs_network_known known; /* for the other figures, `network` holds a guess */
    bool splits_domain;     /* a job that would fit an NVLink domain used the network */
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

/* Fails unless the paths hold usable rows, all of one machine. Free `source` either way. */
gs_status gs_prediction_source_load(gs_prediction_source *source, const char *const *paths,
                                    int count, const gs_prediction_source_filter *filter);
void gs_prediction_source_free(gs_prediction_source *source);

/*
 * Plans the case that the row ran, and compares the model with the row's times. A row that this
 * release cannot plan is left out, with a warning. It is in row_to_plan.c.
 */
gs_status gs_prediction_source_add_row(gs_prediction_source *source, const gs_row *row,
                                       const gs_machine *machine, gs_calibration_samples *evidence);

#endif
