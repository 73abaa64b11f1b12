/* Makes any MPI look like one that was built for CUDA. With CUDA_TURNED_ON in the environment, its
 * control variables agree. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

int MPIX_Query_cuda_support(void)
{
    return 1;
}

int MPI_T_cvar_read(MPI_T_cvar_handle handle, void *buf)
{
    __typeof__(MPI_T_cvar_read) *real = (__typeof__(real))dlsym(RTLD_NEXT, "MPI_T_cvar_read");
    int error = real(handle, buf);
    if (getenv("CUDA_TURNED_ON"))
        *(bool *)buf = true;
    return error;
}
