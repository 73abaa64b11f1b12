/* Makes the MPI describe itself by the text in MPI_VERSION_TEXT. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int MPI_Get_library_version(char *version, int *resultlen)
{
    const char *text = getenv("MPI_VERSION_TEXT");
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", text ? text : "");
    return MPI_SUCCESS;
}
