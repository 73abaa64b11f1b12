/* --interconnect: settings that steer NCCL and MPI onto a link, and the path that should follow. */
#ifndef GS_COMM_INTERCONNECT_H
#define GS_COMM_INTERCONNECT_H

#include <stdbool.h>

#include "base/status.h"

/* Within a node, and between nodes. */
typedef enum { GS_INTRA, GS_INTER } gs_level;
enum { GS_LEVELS = GS_INTER + 1, GS_PATH_MAX = 32 };

typedef struct {
    char name[64]; /* letters, digits, '-', '_' and '.' */
    bool custom;
    int count;
    char **settings;                       /* "VAR=VALUE" */
    char expected[GS_LEVELS][GS_PATH_MAX]; /* empty: any path */
} gs_interconnect;

/* A preset's name, NAME:VAR=VALUE VAR="A B" expect=PATH, or NAME:@FILE with a setting on each line.
 * Free it after a failure too. */
gs_status gs_interconnect_parse(const char *spec, gs_interconnect *out);
void gs_interconnect_free(gs_interconnect *interconnect);

/* Text that parses to the same, and needs no file. The caller frees it; NULL without memory. */
char *gs_interconnect_spec(const gs_interconnect *interconnect);

/* Sets the variables. The libraries read them once, so this comes before MPI and NCCL start. */
void gs_interconnect_apply(const gs_interconnect *interconnect);

#endif
