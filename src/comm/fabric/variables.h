/* Which library reads which environment variable. */
#ifndef GS_COMM_FABRIC_VARIABLES_H
#define GS_COMM_FABRIC_VARIABLES_H

#include "base/status.h"

/* A bit for each library that may read a variable. */
enum {
    GS_READ_BY_NCCL = 1,
    GS_READ_BY_OPEN_MPI = 2,
    GS_READ_BY_MPICH = 4, /* and all that derive from it */
    GS_READ_BY_INTEL_MPI = 8,
    GS_READ_BY_MVAPICH = 16,
    GS_READ_BY_UCX = 32,
    GS_READ_BY_LIBFABRIC = 64,
    GS_READ_BY_ANY_MPI = GS_READ_BY_OPEN_MPI | GS_READ_BY_MPICH | GS_READ_BY_INTEL_MPI |
                         GS_READ_BY_MVAPICH | GS_READ_BY_UCX | GS_READ_BY_LIBFABRIC,
};

/* Returns the bits of the libraries that read `setting`, which is a name or VAR=VALUE. */
unsigned gs_variable_readers(const char *setting);

/* Fails for the name of a library's variable that is spelled so that the library ignores it. */
gs_status gs_variable_check_name(const char *name);

#endif
