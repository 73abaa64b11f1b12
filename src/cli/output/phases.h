/* What --verbose says of each case. A case reports its phases from between its timed iterations, so
 * their times are only added up there, and are logged when the case has ended. */
#ifndef GS_CLI_OUTPUT_PHASES_H
#define GS_CLI_OUTPUT_PHASES_H

#include "record/row.h"

enum { GS_MAX_PHASES = 12 };

typedef struct {
    const char *name[GS_MAX_PHASES];
    double seconds[GS_MAX_PHASES];
    int count, current;
    double entered_at;
} gs_phases;

/* Ends the current phase, if there is one. `name` must outlive `phases`. */
void gs_phases_enter(gs_phases *phases, const char *name);

/* Logs what the row's case chose and how long its phases took, and empties `phases`. */
void gs_phases_log(gs_phases *phases, int number, const char *subject, const gs_row *row);

#endif
