/* Times one collective at one size, in the terms of nccl-tests. */
#ifndef GS_RUN_LINKS_H
#define GS_RUN_LINKS_H

#include "run/trial.h"

typedef enum {
    GS_LINK_BROADCAST,
    GS_LINK_ALL_GATHER,
    GS_LINK_REDUCE_SCATTER,
    GS_LINK_ALL_REDUCE,
    GS_LINK_ALL_TO_ALL,
    GS_LINK_SEND_RECEIVE,
    GS_LINK_MATRIX,
} gs_link_operation;
enum { GS_LINK_OPERATIONS = GS_LINK_MATRIX + 1 };
extern const char *const gs_link_names[GS_LINK_OPERATIONS];

typedef struct {
    gs_link_operation operation;
    gs_grid grid;
    int axis; /* every group along it runs the operation at the same time */
    int64_t bytes;
    gs_transport_kind transport;
} gs_link_case;

/* The size as it will run: whole elements, in equal pieces. It may come to 0. */
int64_t gs_link_bytes(const gs_link_case *link);

/* Starts the row of any operation. */
void gs_link_row(const gs_trial *trial, gs_link_operation operation, const char *group,
                 int64_t bytes);

/* Collective, like gs_trial_run; not for the matrix. */
gs_status gs_link_run(const gs_trial *trial, const gs_link_case *link);

/* Collective. Sets `verified`, and if any rank has `wrong` elements, the status and its name. */
gs_status gs_link_judge(const gs_trial *trial, double wrong);

#endif
