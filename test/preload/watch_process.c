/* Reports on standard error each aligned allocation of a MiB or more, and at the exit how many
 * threads the process has. */
#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    if (bytes >= 1 << 20)
        fprintf(stderr, "allocation %zu\n", bytes);
    return ((int (*)(void **, size_t, size_t))dlsym(RTLD_NEXT, "posix_memalign"))(memory, alignment,
                                                                                  bytes);
}

/* A BLAS ends its threads in a destructor, which runs after this one. */
__attribute__((destructor)) static void report_threads(void)
{
    glob_t threads = {0};
    glob("/proc/self/task/*", 0, NULL, &threads);
    fprintf(stderr, "threads %zu\n", threads.gl_pathc);
    globfree(&threads);
}
