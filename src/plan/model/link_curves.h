/*
 * What a machine's published curves say of a transfer: how far NCCL stays below the link's rate in
 * that operation, at that size.
 */
#ifndef GS_PLAN_MODEL_LINK_CURVES_H
#define GS_PLAN_MODEL_LINK_CURVES_H

#include "plan/machine.h"

typedef struct {
    gs_curve_operation operation;
    double bytes;       /* as nccl-tests counts them; of sends, those to one peer */
    double ranks, here; /* the group's members, and those of them on one node */
    bool between;       /* the group spans nodes */
    int channels;       /* of sends between nodes: those that NCCL gives each peer; else 0 */
} gs_curve_query;

typedef struct {
    double factor; /* the bytes take so many times as long as at `rate` */
    double rate;   /* of one GPU's link on the machine that was measured; 0 without a curve */
} gs_slowdown;

/* Takes the curve of the nearest number of ranks; if the machine has none, the default machine's.
 */
gs_slowdown gs_curve_slowdown(const gs_machine *machine, gs_curve_query query);

#endif
