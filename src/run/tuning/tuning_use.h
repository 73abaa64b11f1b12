/* Watches what a job takes from the user's tuning file, and warns of entries that were likely meant
 * for it and are not used. */
#ifndef GS_RUN_TUNING_TUNING_USE_H
#define GS_RUN_TUNING_TUNING_USE_H

#include "record/tuning.h"

/* It must start zeroed, with `path` and `file` set. */
typedef struct {
    const char *path;
    const gs_tuning *file;
    bool matched;
    int look_ups;
    char nearest[GS_MESSAGE_MAX]; /* how the nearest entry differs from the job */
    int nearest_distance;
    int warned[8], warning_count; /* the lines that were warned of */
} gs_tuning_use;

/* Takes note of a look-up in the file, which gave `found`. */
void gs_tuning_use_note(gs_tuning_use *use, const gs_device_id *job, gs_tunable what,
                        const gs_tuning_key *key, const gs_found *found);

/* Warns that the entry on `line` is not used, once for each line. */
void gs_tuning_use_warn(gs_tuning_use *use, int line, const char *why);

/* Warns if no entry has matched. */
void gs_tuning_use_report(const gs_tuning_use *use);

#endif
