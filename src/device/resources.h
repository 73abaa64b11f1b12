/* What Linux lets this process use: memory and CPUs, within its cgroups. */
#ifndef GS_DEVICE_RESOURCES_H
#define GS_DEVICE_RESOURCES_H

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

int64_t gs_limit_memory(void);

/* A container's CPU quota, in whole cores; INT32_MAX without one. */
int gs_limit_cores(void);

/* How long a thread of this process has run, and waited for a core; NaN where Linux does not say.
 */
typedef struct {
    double ran_s, waited_s;
} gs_thread_times;
gs_thread_times gs_thread_times_of(int thread);

/* The largest cache of the CPU that this thread is on; 0 if unknown. */
int64_t gs_last_cache_bytes(void);

/* "0-3,8" */
void gs_cpus_format(const cpu_set_t *cpus, char *text, size_t size);

/* The NUMA nodes that this process may run on, as "0,1". */
void gs_numa_nodes_format(char *text, size_t size);

#endif
