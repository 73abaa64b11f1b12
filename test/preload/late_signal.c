/* For LD_PRELOAD: a SIGTERM while MPI ends, as a launcher sends when another rank has exited. */
#include <signal.h>
#include <unistd.h>

int PMPI_Finalize(void);

int MPI_Finalize(void)
{
    kill(getpid(), SIGTERM);
    for (unsigned left = 2; left > 0;)
        left = sleep(left);
    return PMPI_Finalize();
}
