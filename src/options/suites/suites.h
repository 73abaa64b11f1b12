/*
 * The cases files that are built into `contract`. Their sources are the CSV files in this folder.
 */
#ifndef GS_OPTIONS_SUITES_SUITES_H
#define GS_OPTIONS_SUITES_SUITES_H

#include "base/status.h"

#define GS_SUITE_NAMES "tccg, ccsd, ao2mo, attention, large"

/* Sets `text`, which the caller frees, to the suite that a value of --cases names, or to NULL if
 * it names a file. A bare name that could be either is an error: "./NAME" and "suite:NAME" say
 * which. */
gs_status gs_suite_load(const char *cases, char **text);

#endif
