/* What a measuring command was asked to do, read alike on every rank. */
#ifndef GS_CLI_LAUNCH_H
#define GS_CLI_LAUNCH_H

#include "options/sweep.h"

typedef struct {
    int argc;
    char **argv;
    gs_arguments arguments;
    gs_settings settings;
    gs_interconnect interconnect;
    gs_sweep sweep;
    gs_tuned tuned;
} gs_launch;

/* Reads the options, and sets the interconnect's variables. It comes before MPI, and leaves usable
 * settings even if it fails. */
gs_status gs_launch_read(gs_launch *launch, const gs_syntax *syntax, int argc, char **argv);

void gs_launch_free(gs_launch *launch);

/* Parses --interconnect, which one launch takes once. */
gs_status gs_launch_interconnect(const gs_arguments *arguments, const gs_settings *settings,
                                 gs_interconnect *interconnect);

/* These four are collective. Ranks that were asked different things would hang, or worse. */
gs_status gs_launch_check_alike(const gs_launch *launch, gs_world *world);
/* Shares the cases file, which only rank 0 reads; and the second then makes the sweep. */
gs_status gs_launch_cases(gs_launch *launch, gs_world *world);
gs_status gs_launch_sweep(gs_launch *launch, gs_world *world);
/* The last check before the session: of the interconnect, and of the files to be written. */
gs_status gs_launch_check_files(const gs_launch *launch, gs_world *world);

#endif
