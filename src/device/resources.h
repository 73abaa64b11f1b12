/* What Linux lets this process use: memory and CPUs, within its cgroups. */
#ifndef GS_DEVICE_RESOURCES_H
#define GS_DEVICE_RESOURCES_H

#include <stdbool.h>
#include <stdint.h>

/* Of the node, for all the processes of the job. */
int64_t gs_limit_memory(void);

/* What `ulimit -v` and `ulimit -d` leave this one process; INT64_MAX without them. */
int64_t gs_limit_address_space(void);

/* A container's CPU quota, in whole cores; INT32_MAX without one. */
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
