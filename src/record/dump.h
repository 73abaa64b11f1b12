/* The file of --dump: whole operands in float64 or complex128, written a box at a time. */
#ifndef GS_RECORD_DUMP_H
#define GS_RECORD_DUMP_H

#include "plan/view.h"

typedef struct gs_dump gs_dump;

/* Nothing appears at `path` before gs_dump_publish, which also reports any failure to write. */
gs_status gs_dump_create(gs_dump **dump, const char *path, bool overwrite);

/* Starts the dataset that the following boxes belong to. */
void gs_dump_begin(gs_dump *dump, const char *name, const gs_problem *problem, int operand);
void gs_dump_write(gs_dump *dump, const gs_box *box, const double *values);

gs_status gs_dump_publish(gs_dump *dump);
void gs_dump_close(gs_dump *dump);

#endif
