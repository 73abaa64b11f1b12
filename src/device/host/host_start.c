/* Keeps the BLAS from acting on the whole node while it is loaded, before `main`.
 *
 * OpenBLAS then starts a thread with a 128 MiB buffer for every CPU, whatever the command, and
 * waits for ever where `ulimit -v` refuses one. Under OMP_PROC_BIND, GCC's OpenMP binds the process
 * to one core, which would pass for all that the rank was given. So the libraries load while the
 * process has a single CPU, and afterwards it gets its own set back. Variables cannot do this:
 * the C library resets the environment after the only hook that runs before the BLAS's. */
#include <sched.h>
#include <stdbool.h>
#include <string.h>

#include "base/sizes.h"

int omp_get_max_threads(void) __attribute__((weak));

static cpu_set_t given;
static bool known;

/* An OpenMP BLAS starts no threads as it loads, but counts the CPUs that it will ever use. */
static bool openmp_needs_all(char **environment)
{
    static const char *const prefixes[] = {"OMP_", "GOMP_", "OPENBLAS_NUM_", "SLURM_CPUS_PER_TASK"};
    for (char **entry = environment; omp_get_max_threads && *entry; entry++)
        for (int i = 0; i < GS_COUNT(prefixes); i++)
            if (strncmp(*entry, prefixes[i], strlen(prefixes[i])) == 0)
                return true;
    return false;
}

static void before_libraries(int argc, char **argv, char **environment)
{
    (void)argc;
    (void)argv;
    int cpu = sched_getcpu();
    known = cpu >= 0 && sched_getaffinity(0, sizeof given, &given) == 0;
    if (!known || openmp_needs_all(environment))
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

__attribute__((used,
               section(".preinit_array"))) static void (*const first)(int, char **,
                                                                      char **) = before_libraries;

__attribute__((constructor)) static void after_libraries(void)
{
    if (known)
        sched_setaffinity(0, sizeof given, &given);
}
