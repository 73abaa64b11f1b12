/* Reads the results of `plan --from`, and picks the rows that can calibrate the model. */
#ifndef GS_PREDICT_SOURCE_ROWS_H
#define GS_PREDICT_SOURCE_ROWS_H

#include "plan/model/calibration.h"
#include "record/row.h"
#include "run/setup/session.h"

/* Which results to use, where the paths hold those of several machines. */
typedef struct {
    int device;         /* or GS_AUTO */
    const char *system; /* or NULL; a name that no row has excludes nothing */
    bool share_gpu;
    int ranks_per_node;             /* of the jobs to predict, or 0 for the most that any row had */
    const gs_machine_file *machine; /* the rates to start from; if NULL, those of the rows' GPU */
} gs_prediction_source_filter;

typedef struct {
    gs_row row;
    int64_t memory;
    gs_pair probe[GS_LEVELS];    /* with the first row of a file, whose transport it took */
    const gs_machine_file *file; /* the rates to start from, or NULL */
    gs_transport_kind transport;
    bool stands_in;     /* its operation is not one that plans use */
    bool tells_rate;    /* it shows more of its links than their latency */
    bool fits_domain;   /* its nodes are several, and one NVLink domain could hold them */
    bool uses_network;  /* as observed, or as a log's rates suggest */
    bool leaves_domain; /* its transfers count for the link between nodes */
    bool on_nvlink;     /* they do, although NVLink carried them */
    bool only_compute;  /* they are no evidence, since other jobs used the network */
    bool left_out;
} gs_source_row;

typedef struct {
    gs_source_row *rows;
    int count;
} gs_source_rows;

/* Fails if the paths hold no usable row. Free `picked->rows` either way. */
gs_status gs_source_rows_read(gs_source_rows *picked, const char *const *paths, int count,
                              const gs_prediction_source_filter *filter);

int gs_source_row_per_node(const gs_source_row *e);

#endif
