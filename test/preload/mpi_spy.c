/* Stands between the program and MPI_Allreduce, which only `links --collectives mpi` calls. On rank
 * 0 it logs each call, and where the environment says so, delays one or spoils a byte of each. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    static long calls;
    __typeof__(MPI_Allreduce) *real = (__typeof__(real))dlsym(RTLD_NEXT, "MPI_Allreduce");
    __typeof__(MPI_Comm_rank) *rank_in = (__typeof__(rank_in))dlsym(RTLD_NEXT, "MPI_Comm_rank");
    int rank;
    rank_in(comm, &rank);
    if (rank != 0)
        return real(sendbuf, recvbuf, count, datatype, op, comm);

    fprintf(stderr, "spy: MPI_Allreduce %d %s\n", count,
            sendbuf == MPI_IN_PLACE ? "in place" : "apart");
    if (++calls == setting("SPY_SLOW_CALL") || setting("SPY_SLOW_CALL") < 0)
        usleep((useconds_t)(1000 * setting("SPY_SLOW_MS")));
    int error = real(sendbuf, recvbuf, count, datatype, op, comm);
    if (setting("SPY_SPOIL") > 0)
        ((char *)recvbuf)[setting("SPY_SPOIL")] ^= 1;
    return error;
}
