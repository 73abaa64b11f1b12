/* Writes a study's sweep as a cases file. */
#ifndef GS_STUDY_CASES_H
#define GS_STUDY_CASES_H

#include "options/arguments.h"

/*
 * Makes the text of a cases file with a row for each case of the sweep, in the order of running.
 * `table` is the text of the user's own file, or NULL, and is overwritten.
 */
gs_status gs_study_cases(const gs_arguments *arguments, char *table, char **cases);

#endif
