/* What this build is, for --version and for result files. */
#ifndef GS_CLI_VERSION_H
#define GS_CLI_VERSION_H

#include "record/provenance.h"

extern const char gs_version[], gs_commit[];

void gs_version_print(void);

/* Adds the build, the command line, the time and the Slurm job. */
void gs_version_describe(gs_provenance *provenance, int argc, char *const *argv);

#endif
