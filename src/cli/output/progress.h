/* Shows on stderr where a run is: one changing line on a terminal, a few plain lines in a log. */
#ifndef GS_CLI_OUTPUT_PROGRESS_H
#define GS_CLI_OUTPUT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool terminal, drawn;
    int total;
    double shown_at;
    const char *shown_phase;
    char what[128];
} gs_progress;

gs_progress gs_progress_for(int total);

/* `number` counts from 1. */
void gs_progress_case(gs_progress *progress, int number, const char *subject);
/* A negative `done` shows no count. */
void gs_progress_phase(gs_progress *progress, const char *phase, int64_t done);
/* Erases the progress line. Call it before anything else is printed. */
void gs_progress_clear(gs_progress *progress);

#endif
