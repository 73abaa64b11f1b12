/* A CSV file of the user's, in memory. Only rank 0 reads it. */
#ifndef GS_OPTIONS_INPUT_FILE_H
#define GS_OPTIONS_INPUT_FILE_H

#include "comm/world.h"

typedef struct {
    const char *path;
    char *text; /* with a final NUL; NULL without a file */
    int64_t size;
} gs_input_file;

/* Reads the file at `table->path`, as gs_text_file_read does. The caller frees `table->text`. */
gs_status gs_input_file_read(gs_input_file *table);

/* Collective. Broadcasts rank 0's text, unless `status`, the result of reading it, is a failure. */
gs_status gs_input_file_share(gs_input_file *table, gs_world *world, gs_status status);

#endif
