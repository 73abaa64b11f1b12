/* What the launcher (mpirun, srun, ...) says about this process, before MPI starts. */
#ifndef GS_COMM_LAUNCHER_H
#define GS_COMM_LAUNCHER_H

#include <stdbool.h>

typedef struct {
    bool found;
    int rank, size;     /* 0 of 1 without a launcher */
    const char *source; /* the environment variable that gave the size */
} gs_launcher;

gs_launcher gs_launcher_find(void);

/*
 * Whether that MPI library is unlikely to start under the launcher. This is only a guess, since a
 * site may have built Open MPI with Slurm's older PMI.
 */
bool gs_launcher_is_doubtful(gs_launcher launcher, const char *mpi_version);

/* Returns the whole number in an environment variable, or `otherwise`. */
int gs_environment_number(const char *name, int otherwise);

/* Returns this process's rank on its node before MPI starts, or -1 if the launcher gives none. */
int gs_launcher_local_rank(void);

/* Whether Slurm was asked to give each task GPUs of its own. */
bool gs_launcher_binds_gpus(void);

#endif
