/* Fits the machine's rates to measured times. */
#ifndef GS_PLAN_MODEL_CALIBRATION_H
#define GS_PLAN_MODEL_CALIBRATION_H

#include "plan/algorithm.h"
#include "plan/model/cost_transfer.h"

typedef struct {
    gs_comm_volume volume;
    double seconds, weight;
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

gs_status gs_calibration_samples_add(gs_calibration_samples *evidence, gs_timed_volume volume);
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
 * Moves `network` from its first guess to the rates that fit the samples best. A rate that no
 * sample bears on stays as it is.
 */
void gs_calibrate_network(const gs_calibration_samples *evidence, gs_network *network);

#endif
