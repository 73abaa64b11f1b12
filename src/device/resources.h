/* What Linux lets this process use: memory and CPUs, within its cgroups. */
#ifndef GS_DEVICE_RESOURCES_H
#define GS_DEVICE_RESOURCES_H

#include <stdbool.h>
#include <stdint.h>

/* Returns the bytes of the node's memory that all the job's processes may use together. */
int64_t gs_limit_memory(void);

/* Returns the bytes that `ulimit -v` and `ulimit -d` leave this process, or INT64_MAX. */
int64_t gs_limit_address_space(void);

/* Returns a container's CPU quota in whole cores, or INT32_MAX without one. */
int gs_limit_cores(void);

/* Whether an OpenMP runtime is loaded, and pins its threads. */
bool gs_openmp_binds(void);

/* How long a thread of this process has run, and waited for a core; NaN where Linux does not say.
 */
typedef struct {
    double ran_s, waited_s;
} gs_thread_times;
gs_thread_times gs_thread_times_of(int thread);

#endif
