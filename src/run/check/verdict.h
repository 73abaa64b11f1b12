/* Turns the ranks' errors into a row's verdict. */
#ifndef GS_RUN_CHECK_VERDICT_H
#define GS_RUN_CHECK_VERDICT_H

#include "run/trial.h"

/*
 * Collective. Stores this rank's error, and sets the row's verdict. With a tolerance of 0, `error`
 * is a count of wrong values.
 */
gs_status gs_trial_judge(const gs_trial *trial, double error, double tolerance);

#endif
