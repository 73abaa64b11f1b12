/* Where a node's CPUs, caches, NUMA nodes and GPUs lie, from hwloc. */
#ifndef GS_DEVICE_TOPOLOGY_H
#define GS_DEVICE_TOPOLOGY_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the CPUs that this thread may run on. */
cpu_set_t gs_cpus_allowed(void);

/* Binds all threads of this process to `cpus`. */
bool gs_cpus_bind(const cpu_set_t *cpus);

/*
 * Returns the CPUs nearest to the PCI device at an address such as 0000:1B:00.0, or all CPUs if the
 * address is unknown.
 */
cpu_set_t gs_cpus_near(const char *pci);

/* Writes the set as text such as "0-3,8". */
void gs_cpus_format(const cpu_set_t *cpus, char *text, size_t size);

/* Writes the NUMA nodes of these CPUs as text such as "0,1". */
void gs_numa_nodes_format(const cpu_set_t *cpus, char *text, size_t size);

/* Returns the size of the largest cache of the first of these CPUs, or 0 if it is unknown. */
int64_t gs_last_cache_bytes(const cpu_set_t *cpus);

/* Each of a node's ranks has the CPUs that its launcher bound it to, and those near its GPU. */
typedef struct {
    cpu_set_t bound, near;
} gs_affinity;

/*
 * Chooses the CPUs for `rank` of a node: all those near its GPU that any of the ranks was given.
 * Returns false where that would leave some rank fewer than `least` CPUs, or where all ranks are
 * near their GPUs already. Every rank comes to the same answer.
 */
bool gs_cpus_choose(const gs_affinity *ranks, int count, int rank, int least, cpu_set_t *chosen);

#endif
