/* Fits the machine's rates to measured times. */
#ifndef GS_PLAN_MODEL_CALIBRATION_H
#define GS_PLAN_MODEL_CALIBRATION_H

#include "plan/algorithm.h"
#include "plan/model/cost_transfer.h"

typedef struct {
    gs_comm_volume volume;
    double seconds;
    /* Of a lone operation: its static name, its job and its bytes. A product's `message` is 0. */
    const char *operation;
    int ranks, nodes;
    double message;
    bool is_short; /* it shows no rate, or a far longer message of the same kind shows it better */
    int domain_ranks; /* the ranks of a node if NVLink joined the job's nodes, and else 0 */
} gs_timed_volume;

/* The measurements of one network. It must start zeroed. */
typedef struct {
    gs_timed_volume *volumes;
    int count;
    double interference_sum, interference_weight;
} gs_calibration_samples;

/* The measured seconds of a row; NaN where unknown. */
typedef struct {
    double total, busy[GS_ACTIVITIES];
} gs_measured;

/* Which figures of a link were measured. */
typedef struct {
    bool rate, latency;
} gs_hop_known;

typedef struct {
    gs_hop_known within, between;
} gs_network_known;

/* Adds transfers that were timed on `machine`, and sets `domain_ranks` and others' `is_short`. */
gs_status gs_calibration_samples_add(gs_calibration_samples *evidence, gs_timed_volume volume,
                                     const gs_machine *machine);
double gs_timed_volume_predict(const gs_timed_volume *timed, gs_network network);
void gs_calibration_samples_free(gs_calibration_samples *evidence);

/*
 * Compares a measured case with the model on `machine`, which has typical rates. Adds the case's
 * transfers to `evidence`, unless that is NULL. The factor of `speed` is NaN where the case does
 * not determine one.
 */
gs_status gs_calibrate_case(const gs_problem *problem, const gs_plan_params *params,
                            const gs_machine *machine, const gs_measured *times, gs_speed *speed,
                            gs_calibration_samples *evidence);

/*
 * Moves `network` from its first guess to the rates that fit the samples best, and marks in `known`
 * what they showed. A figure that no sample bears on stays as it is.
 */
void gs_calibrate_network(const gs_calibration_samples *evidence, gs_network *network,
                          gs_network_known *known);

#endif
