/* Holds rank 0 up for 1.5 s after its second MPI_Sendrecv, as a slow link or a busy node would.
 * It reports a message that is not of the length that was expected. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    static int calls;
    __typeof__(MPI_Sendrecv) *real = (__typeof__(real))dlsym(RTLD_NEXT, "MPI_Sendrecv");
    __typeof__(MPI_Get_count) *count_of = (__typeof__(count_of))dlsym(RTLD_NEXT, "MPI_Get_count");
    MPI_Status arrival;
    (void)status;
    int count = 0, error = real(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                                recvtype, source, recvtag, comm, &arrival);
    count_of(&arrival, recvtype, &count);
    if (count != recvcount)
        fputs("a stray message arrived\n", stderr);
    if (dest == 1 && ++calls == 2)
        usleep(1500000);
    return error;
}
