#include "device/topology.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

/* Loaded on first use and kept; NULL if that fails. Finding the PCI devices takes far longer than
 * the rest, so the first caller says whether they are needed. */
static hwloc_topology_t topology(bool with_pci)
{
    static hwloc_topology_t loaded;
    static bool has_pci;
    if (loaded && (has_pci || !with_pci))
        return loaded;
    if (loaded)
        hwloc_topology_destroy(loaded);
    has_pci = with_pci;
    if (hwloc_topology_init(&loaded) != 0)
        return loaded = NULL;
    /* A GPU may lie beside CPUs that this job's cgroup lacks. */
    hwloc_topology_set_flags(loaded, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    if (with_pci)
        hwloc_topology_set_type_filter(loaded, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(loaded) != 0) {
        hwloc_topology_destroy(loaded);
        loaded = NULL;
    }
    return loaded;
}

/* The caller frees it. */
static hwloc_bitmap_t bitmap_of(const cpu_set_t *cpus)
{
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    if (bitmap)
        hwloc_cpuset_from_glibc_sched_affinity(NULL, bitmap, cpus, sizeof *cpus);
    return bitmap;
}

static cpu_set_t cpus_of(hwloc_obj_t object)
{
    cpu_set_t cpus;
    hwloc_cpuset_to_glibc_sched_affinity(NULL, object->cpuset, &cpus, sizeof cpus);
    return cpus;
}

static cpu_set_t every_cpu(void)
{
    cpu_set_t cpus;
    memset(&cpus, 0xFF, sizeof cpus);
    return cpus;
}

static int count_common(const cpu_set_t *a, const cpu_set_t *b)
{
    cpu_set_t both;
    CPU_AND(&both, a, b);
    return CPU_COUNT(&both);
}

cpu_set_t gs_cpus_allowed(void)
{
    cpu_set_t cpus; /* the call fails where there are more CPUs than the set holds */
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? cpus : every_cpu();
}

bool gs_cpus_bind(const cpu_set_t *cpus)
{
    hwloc_topology_t node = topology(false);
    hwloc_bitmap_t bitmap = bitmap_of(cpus);
    bool bound = node && bitmap && hwloc_set_cpubind(node, bitmap, HWLOC_CPUBIND_PROCESS) == 0;
    hwloc_bitmap_free(bitmap);
    return bound;
}

cpu_set_t gs_cpus_near(const char *pci)
{
    hwloc_topology_t node = pci[0] ? topology(true) : NULL;
    hwloc_obj_t device = node ? hwloc_get_pcidev_by_busidstring(node, pci) : NULL;
    return device ? cpus_of(hwloc_get_non_io_ancestor_obj(node, device)) : every_cpu();
}

void gs_cpus_format(const cpu_set_t *cpus, char *text, size_t size)
{
    hwloc_bitmap_t bitmap = bitmap_of(cpus);
    text[0] = '\0';
    if (bitmap)
        hwloc_bitmap_list_snprintf(text, size, bitmap);
    hwloc_bitmap_free(bitmap);
}

/* hwloc also gives CPUs to nodes that have only memory, such as a Grace Hopper's GPU memory. Those
 * come after the CPUs' own. */
void gs_numa_nodes_format(const cpu_set_t *cpus, char *text, size_t size)
{
    hwloc_topology_t node = topology(false);
    cpu_set_t left = *cpus;
    GS_AUTO_FREE char *list = gs_text_empty();
    for (hwloc_obj_t numa = NULL;
         node && (numa = hwloc_get_next_obj_by_type(node, HWLOC_OBJ_NUMANODE, numa));) {
        cpu_set_t its = cpus_of(numa);
        CPU_AND(&its, &its, &left);
        CPU_XOR(&left, &left, &its);
        if (CPU_COUNT(&its) > 0)
            gs_text_join(&list, ",", "%u", numa->os_index);
    }
    gs_text_set(text, size, "%s", list);
}

int64_t gs_last_cache_bytes(const cpu_set_t *cpus)
{
    hwloc_topology_t node = topology(false);
    unsigned first = 0;
    while (first < CPU_SETSIZE && !CPU_ISSET(first, cpus))
        first++;
    int64_t bytes = 0;
    for (hwloc_obj_t at = node ? hwloc_get_pu_obj_by_os_index(node, first) : NULL; at;
         at = at->parent)
        if (hwloc_obj_type_is_dcache(at->type))
            bytes = gs_max(bytes, (int64_t)at->attr->cache.size);
    return bytes;
}

bool gs_cpus_choose(const gs_affinity *ranks, int count, int rank, int least, cpu_set_t *chosen)
{
    cpu_set_t given;
    CPU_ZERO(&given);
    bool any_far = false;
    for (const gs_affinity *r = ranks; r < ranks + count; r++) {
        CPU_OR(&given, &given, &r->bound);
        any_far = any_far || count_common(&r->bound, &r->near) < CPU_COUNT(&r->bound);
    }
    for (const gs_affinity *r = ranks; r < ranks + count; r++) {
        int sharers = 0;
        for (const gs_affinity *other = ranks; other < ranks + count; other++)
            sharers += count_common(&r->near, &other->near) > 0;
        if (count_common(&given, &r->near) < sharers * least)
            return false;
    }
    CPU_AND(chosen, &given, &ranks[rank].near);
    return any_far;
}
