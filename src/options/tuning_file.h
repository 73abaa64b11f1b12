/* --tuning: reading the file for a launch, and merging into it. */
#ifndef GS_OPTIONS_TUNING_FILE_H
#define GS_OPTIONS_TUNING_FILE_H

#include "options/arguments.h"

/*
 * Loads the tuning. It is collective, unless `world` is NULL. Only `tune` may name a file that is
 * not there yet. Free `tuned` after a failure too.
 */
gs_status gs_tuning_file_load(gs_tuned *tuned, const gs_arguments *arguments,
                              const gs_settings *settings, gs_world *world);

/*
 * Adds `entry`, which may be NULL, to the file. It reads the file afresh, since another job may
 * have added to it.
 */
gs_status gs_tuning_file_merge(const char *path, const gs_tuning_entry *entry);

#endif
