/* For LD_PRELOAD: makes the ranks of any program create their CUDA contexts in the order of their
 * numbers.
 *
 * Processes that share a GPU get their time slices in a fixed cycle. Data needs one such cycle to
 * go round NCCL's ring where the two orders agree, and up to one for each hop where they do not.
 * Left to chance, two launches of one program on four ranks differ by a factor of up to three.
 *
 * IN_TURN_AFTER names a file to wait for, and IN_TURN_DONE the one to create. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_MS = 30000 };

static void require(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "in-turn: cannot %s\n", what);
    _exit(1);
}

__attribute__((constructor)) static void create_context(void)
{
    const char *after = getenv("IN_TURN_AFTER"), *done = getenv("IN_TURN_DONE");
    unsetenv("LD_PRELOAD"); /* the driver may start programs of its own */
    /* The driver's threads inherit the CPUs, and gemmscale has only one while its libraries load.
     */
    cpu_set_t own, all;
    memset(&all, 0xFF, sizeof all);
    bool widened =
        sched_getaffinity(0, sizeof own, &own) == 0 && sched_setaffinity(0, sizeof all, &all) == 0;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    require(driver && done, "load libcuda.so.1, or IN_TURN_DONE is not set");
    int (*init)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    int (*get)(int *, int) = (int (*)(int *, int))dlsym(driver, "cuDeviceGet");
    int (*retain)(void **, int) = (int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain");
    int device = 0;
    require(init && get && retain && init(0) == 0 && get(&device, 0) == 0, "find a GPU");
    for (int waited = 0; after && access(after, F_OK) != 0; waited++) {
        require(waited < PATIENCE_MS, "wait any longer for the rank before");
        usleep(1000);
    }
    void *context;
    require(retain(&context, device) == 0, "create a CUDA context");
    if (widened)
        sched_setaffinity(0, sizeof own, &own);
    require(close(creat(done, 0600)) == 0, "tell the next rank");
}
