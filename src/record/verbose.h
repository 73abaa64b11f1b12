/* The log of --verbose, on stderr. Every line passes the filter for secrets. Only the main thread
 * may call these functions, and never inside a timed region. */
#ifndef GS_RECORD_VERBOSE_H
#define GS_RECORD_VERBOSE_H

#include <stdbool.h>

#include "base/status.h"

/* Turns the log on or off for this process, and starts the clock of its first phase. */
void gs_verbose_start(bool on);
bool gs_verbose_is_on(void);

void gs_verbose(const char *format, ...) GS_PRINTF(1, 2);

/* Logs that `phase` has just ended, with the time since the phase before it ended. */
void gs_verbose_phase(const char *phase);

/* Logs a command that is about to run. `argv` ends in NULL. */
void gs_verbose_command(const char *const *argv);

#endif
