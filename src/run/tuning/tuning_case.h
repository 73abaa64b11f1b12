/*
 * Normalizes the `case` column of a tuning file. Cases are compared as text, so one that a person
 * has typed is first respelt as `tune` would write it.
 */
#ifndef GS_RUN_TUNING_TUNING_CASE_H
#define GS_RUN_TUNING_TUNING_CASE_H

#include "record/tuning.h"

/*
 * Puts the parts in order, and their values in one spelling. Fails for a case that no job can have.
 */
gs_status gs_tuning_case_respell(gs_tunable what, gs_tuning_key *key);

#endif
