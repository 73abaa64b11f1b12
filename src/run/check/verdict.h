/* Turns the ranks' errors into a row's verdict. */
#ifndef GS_RUN_CHECK_VERDICT_H
#define GS_RUN_CHECK_VERDICT_H

#include "run/trial.h"

/* Collective. Keeps this rank's error, and sets the row's verdict. A tolerance of 0 makes it a
 * count. */
gs_status gs_trial_judge(const gs_trial *trial, double error, double tolerance);

#endif
