/* Where a node's CPUs, caches, NUMA nodes and GPUs lie, from hwloc. */
#ifndef GS_DEVICE_TOPOLOGY_H
#define GS_DEVICE_TOPOLOGY_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The CPUs that this thread may run on. */
cpu_set_t gs_cpus_allowed(void);

/* Moves all threads of this process. */
bool gs_cpus_bind(const cpu_set_t *cpus);

/* The CPUs nearest to the PCI device at an address such as 0000:1B:00.0; all, if it is unknown. */
cpu_set_t gs_cpus_near(const char *pci);

/* "0-3,8" */
void gs_cpus_format(const cpu_set_t *cpus, char *text, size_t size);

/* The NUMA nodes of these CPUs, as "0,1". */
void gs_numa_nodes_format(const cpu_set_t *cpus, char *text, size_t size);

/* The largest cache of the first of these CPUs; 0 if unknown. */
int64_t gs_last_cache_bytes(const cpu_set_t *cpus);

/* Each of a node's ranks has the CPUs that its launcher bound it to, and those near its GPU. */
typedef struct {
    cpu_set_t bound, near;
} gs_affinity;

/* Where `rank` should run: on all the CPUs near its GPU that any of the ranks was given. False
 * where that would leave some rank fewer than `least` CPUs, or all ranks are near already. Every
 * rank comes to the same answer. */
bool gs_cpus_choose(const gs_affinity *ranks, int count, int rank, int least, cpu_set_t *chosen);

#endif
