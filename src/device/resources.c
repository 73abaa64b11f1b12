#include "device/resources.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"

/* The number after `prefix` in a file, or `otherwise` where there is none, as in "max". */
static int64_t number_in(const char *folder, const char *name, const char *prefix,
                         int64_t otherwise)
{
    char path[PATH_MAX] = "", line[64];
    gs_text_append(path, sizeof path, "%s/%s", folder, name);
    if (!gs_text_read_line(path, prefix, line, sizeof line) || !isdigit((unsigned char)line[0]))
        return otherwise;
    return strtoll(line, NULL, 10);
}

/* The page cache counts against a cgroup too, but gives way; anonymous memory does not. */
static int64_t memory_left_v2(const char *folder)
{
    return number_in(folder, "memory.max", "", INT64_MAX) -
           number_in(folder, "memory.stat", "anon ", 0);
}

static int64_t memory_left_v1(const char *folder)
{
    return number_in(folder, "memory.limit_in_bytes", "", INT64_MAX) -
           number_in(folder, "memory.stat", "total_rss ", 0);
}

static int64_t cores_v2(const char *folder)
{
    char path[PATH_MAX] = "", line[64], *period;
    gs_text_append(path, sizeof path, "%s/cpu.max", folder);
    if (!gs_text_read_line(path, "", line, sizeof line) || !isdigit((unsigned char)line[0]))
        return INT64_MAX;
    int64_t quota = strtoll(line, &period, 10);
    return gs_max(1, quota / gs_max(1, strtoll(period, NULL, 10)));
}

/* The tightest limit on our cgroup under `mount` or on any above it. Slurm sets a job's there. */
static int64_t tightest(const char *mount, const char *controller,
                        int64_t (*limit)(const char *folder))
{
    char folder[PATH_MAX] = "", group[PATH_MAX / 2] = "";
    bool found = false;
    for (int hierarchy = 0; hierarchy < 32 && !found; hierarchy++) {
        char prefix[32] = "";
        gs_text_append(prefix, sizeof prefix, "%d:%s:", hierarchy, controller);
        found = gs_text_read_line("/proc/self/cgroup", prefix, group, sizeof group);
    }
    gs_text_append(folder, sizeof folder, "%s%s", mount, group);
    int64_t least = limit(folder);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        least = gs_min(least, limit(folder));
    }
    return least;
}

int64_t gs_limit_memory(void)
{
    int64_t total_kib = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / GS_KIB);
    int64_t bytes = number_in("/proc", "meminfo", "MemAvailable:", total_kib) * GS_KIB;
    bytes = gs_min(bytes, tightest("/sys/fs/cgroup", "", memory_left_v2));
    return gs_min(bytes, tightest("/sys/fs/cgroup/memory", "memory", memory_left_v1));
}

int gs_limit_cores(void)
{
    return (int)gs_min(INT32_MAX, tightest("/sys/fs/cgroup", "", cores_v2));
}

gs_thread_times gs_thread_times_of(int thread)
{
    char path[64] = "", line[96], *rest;
    gs_text_append(path, sizeof path, "/proc/self/task/%d/schedstat", thread);
    if (!gs_text_read_line(path, "", line, sizeof line))
        return (gs_thread_times){NAN, NAN};
    double ran_ns = strtod(line, &rest);
    return (gs_thread_times){1e-9 * ran_ns, 1e-9 * strtod(rest, NULL)};
}

int64_t gs_last_cache_bytes(void)
{
    enum { MOST_CACHES = 8 };
    int64_t kib = 0;
    for (int index = 0; index < MOST_CACHES; index++) {
        char folder[96] = "";
        gs_text_append(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/cache/index%d",
                       sched_getcpu(), index);
        kib = gs_max(kib, number_in(folder, "size", "", 0));
    }
    return kib > 0 ? kib * GS_KIB : gs_max(0, sysconf(_SC_LEVEL3_CACHE_SIZE));
}

void gs_cpus_format(const cpu_set_t *cpus, char *text, size_t size)
{
    text[0] = '\0';
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        int first = cpu;
        while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, cpus))
            cpu++;
        gs_text_append(text, size, "%s%d", text[0] ? "," : "", first);
        if (cpu > first)
            gs_text_append(text, size, "-%d", cpu);
    }
}

void gs_numa_nodes_format(char *text, size_t size)
{
    static const char folder[] = "/sys/devices/system/node/node";
    cpu_set_t mine, nodes;
    glob_t found = {0};
    text[0] = '\0';
    CPU_ZERO(&nodes);
    if (sched_getaffinity(0, sizeof mine, &mine) != 0 ||
        glob("/sys/devices/system/node/node*/cpu[0-9]*", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *rest;
        long node = strtol(found.gl_pathv[i] + strlen(folder), &rest, 10);
        if (CPU_ISSET(strtol(rest + strlen("/cpu"), NULL, 10), &mine) && !CPU_ISSET(node, &nodes)) {
            CPU_SET(node, &nodes);
            gs_text_append(text, size, "%s%ld", text[0] ? "," : "", node);
        }
    }
    globfree(&found);
}
