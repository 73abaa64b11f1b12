/* Reads and writes VAR=VALUE text as people type it for a shell. Nothing is expanded, so whatever a
 * shell would read in another way is refused. No message holds a value, which may be a secret. */
#ifndef GS_COMM_FABRIC_ASSIGNMENTS_H
#define GS_COMM_FABRIC_ASSIGNMENTS_H

#include <stdbool.h>
#include <stdio.h>

#include "base/status.h"

typedef gs_status (*gs_assign)(void *context, const char *name, const char *value);

/*
 * Calls `assign` for each assignment in turn. A file's lines must end in LF, and a failure names
 * the line. A file may have spaces round the '=', but no '$' in double quotes, since no shell has
 * expanded its text.
 */
gs_status gs_assignments_read(const char *text, bool is_file, gs_assign assign, void *context);

/* Writes "VAR=VALUE" with the quotes that it needs to read back the same, from a file too. */
void gs_assignment_write(FILE *out, const char *assignment);

#endif
