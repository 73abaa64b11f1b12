/* What the launcher (mpirun, srun, ...) says about this process, before MPI starts. */
#ifndef GS_COMM_LAUNCHER_H
#define GS_COMM_LAUNCHER_H

#include <stdbool.h>

typedef struct {
    bool found;
    int rank, size;     /* 0 of 1 without a launcher */
    const char *source; /* the variable that gave the size */
} gs_launcher;

gs_launcher gs_launcher_find(void);

/* A whole number from the environment, or `otherwise`. */
int gs_environment_number(const char *name, int otherwise);

#endif
