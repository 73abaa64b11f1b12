#include "device/resources.h"

#include <ctype.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/text.h"

/* The number after `prefix` in a file, or `otherwise` where there is none, as in "max". */
static int64_t number_in(const char *folder, const char *name, const char *prefix,
                         int64_t otherwise)
{
    char line[64] = "";
    gs_text_read_line(gs_file_path("%s/%s", folder, name).text, prefix, line, sizeof line);
    return isdigit((unsigned char)line[0]) ? strtoll(line, NULL, 10) : otherwise;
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
    GS_AUTO_FREE char *line = gs_text_line_after(gs_file_path("%s/cpu.max", folder).text, "");
    if (!line || !isdigit((unsigned char)line[0]))
        return INT64_MAX;
    char *period;
    int64_t quota = strtoll(line, &period, 10);
    return gs_max(1, quota / gs_max(1, strtoll(period, NULL, 10)));
}

/* The tightest limit on our cgroup under `mount` or on any above it. Slurm sets a job's there. */
static int64_t tightest(const char *mount, const char *controller,
                        int64_t (*limit)(const char *folder))
{
    GS_AUTO_FREE char *group = NULL;
    for (int hierarchy = 0; hierarchy < 32 && !group; hierarchy++) {
        GS_AUTO_FREE char *prefix = gs_text_format("%d:%s:", hierarchy, controller);
        group = gs_text_line_after("/proc/self/cgroup", prefix);
    }
    GS_AUTO_FREE char *folder = gs_text_format("%s%s", mount, group ? group : "");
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

static int64_t left_under(int resource, const char *used)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - number_in("/proc/self", "status", used, 0) * GS_KIB;
}

int64_t gs_limit_address_space(void)
{
    return gs_min(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"));
}

int gs_limit_cores(void)
{
    return (int)gs_min(INT32_MAX, tightest("/sys/fs/cgroup", "", cores_v2));
}

bool gs_openmp_binds(void)
{
    int (*policy)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_proc_bind");
    return policy && policy() != 0;
}

gs_thread_times gs_thread_times_of(int thread)
{
    char line[96], *rest;
    GS_AUTO_FREE char *path = gs_text_format("/proc/self/task/%d/schedstat", thread);
    if (!gs_text_read_line(path, "", line, sizeof line))
        return (gs_thread_times){NAN, NAN};
    double ran_ns = strtod(line, &rest);
    return (gs_thread_times){1e-9 * ran_ns, 1e-9 * strtod(rest, NULL)};
}
