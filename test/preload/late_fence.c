/* Preloaded into a rank, this has it hear late of the first PMIx fence in MPI_Init, as a busy node
 * would. The rank goes on polling its sockets meanwhile. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

typedef void callback(int status, void *context);
typedef int fence(void *ranks, size_t rank_count, void *info, size_t info_count, callback *done,
                  void *context);
fence PMIx_Fence_nb;

static callback *first_done;
static int first_status;

static void *tell_late(void *context)
{
    sleep(1);
    fputs("the first fence ends late\n", stderr);
    first_done(first_status, context);
    return NULL;
}

static void hold_back(int status, void *context)
{
    pthread_t thread;
    first_status = status;
    if (pthread_create(&thread, NULL, tell_late, context) == 0)
        pthread_detach(thread);
}

int PMIx_Fence_nb(void *ranks, size_t rank_count, void *info, size_t info_count, callback *done,
                  void *context)
{
    fence *real = (fence *)dlsym(dlopen("libpmix.so.2", RTLD_NOW), "PMIx_Fence_nb");
    if (first_done)
        return real(ranks, rank_count, info, info_count, done, context);
    first_done = done;
    return real(ranks, rank_count, info, info_count, hold_back, context);
}
