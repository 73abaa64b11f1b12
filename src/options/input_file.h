/* A CSV file of the user's, in memory. Only rank 0 reads it. */
#ifndef GS_OPTIONS_INPUT_FILE_H
#define GS_OPTIONS_INPUT_FILE_H

#include "comm/world.h"

typedef struct {
    const char *path;
    char *text; /* from gs_text_file_read; NULL without a file */
} gs_input_file;

/* Collective. Broadcasts rank 0's text, unless `status`, the result of reading it, is a failure. */
gs_status gs_input_file_share(gs_input_file *table, gs_world *world, gs_status status);

#endif
