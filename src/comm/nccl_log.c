#include "comm/nccl_log.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "comm/nccl_conf.h"

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB ..." */
static void read_adapters(gs_nccl_facts *facts, const char *list)
{
    for (const char *at = list; (at = strchr(at, '['));) {
        char *name;
        long number = strtol(++at, &name, 10);
        if (name == at || *name != ']' || number < 0 || number >= GS_MAX_ADAPTERS)
            continue;
        name += 1 + strspn(name + 1, " ");
        const char *layer = memchr(name, '/', strcspn(name, " "));
        if (layer && starts_with(layer, "/RoCE"))
            facts->adapter[number] = GS_PATHS(GS_PATH_ROCE);
        else if (layer && starts_with(layer, "/IB"))
            facts->adapter[number] = GS_PATHS(GS_PATH_IB);
    }
}

static gs_paths provider_named(const char *name)
{
    if (starts_with(name, "efa"))
        return GS_PATHS(GS_PATH_EFA);
    if (starts_with(name, "cxi"))
        return GS_PATHS(GS_PATH_SLINGSHOT);
    return starts_with(name, "tcp") || starts_with(name, "sockets") ? GS_PATHS(GS_PATH_SOCKET) : 0;
}

/* An adapter that NCCL made by joining ports has a number of its own, and no line. */
static gs_paths adapter_kind(const gs_nccl_facts *facts, long number)
{
    if (number >= 0 && number < GS_MAX_ADAPTERS && facts->adapter[number])
        return facts->adapter[number];
    gs_paths all = 0;
    for (int i = 0; i < GS_MAX_ADAPTERS; i++)
        all |= facts->adapter[i];
    return all & (all - 1) ? 0 : all;
}

/* What follows "via NET/": "IB/0/GDRDMA", "AWS Libfabric/0". */
static gs_paths network_of(const gs_nccl_facts *facts, const char *text)
{
    const char *number = strchr(text, '/');
    gs_paths path = 0;
    if (starts_with(text, "Socket/"))
        path = GS_PATHS(GS_PATH_SOCKET);
    else if (number && (starts_with(text, "IB/") || starts_with(text, "IBext")))
        path = adapter_kind(facts, strtol(number + 1, NULL, 10));
    else if (strcasestr(text, "Libfabric/") || starts_with(text, "OFI/"))
        path = facts->provider;
    return path != GS_PATHS(GS_PATH_SOCKET) && strstr(text, "/GDRDMA") ? path << 1 : path;
}

void gs_nccl_read_line(gs_nccl_facts *facts, const char *line)
{
    static const char selected[] = "Selected provider is ";
    const char *via = strstr(line, " via "), *provider = strcasestr(line, selected);
    const char *adapters = strstr(line, "NET/IB"), *channels = strstr(line, " coll channels");
    if (via && strstr(line, "Channel ")) {
        gs_paths path = 0;
        via += strlen(" via ");
        if (starts_with(via, "P2P/"))
            path = GS_PATHS(starts_with(via, "P2P/MNNVL") ? GS_PATH_MNNVL : GS_PATH_P2P);
        else if (starts_with(via, "SHM/"))
            path = GS_PATHS(GS_PATH_SHM);
        else if (starts_with(via, "NET/"))
            path = network_of(facts, via + strlen("NET/"));
        facts->seen |= path ? path : GS_PATHS(GS_PATH_UNKNOWN);
    } else if (channels) {
        while (channels > line && isdigit((unsigned char)channels[-1]))
            channels--;
        facts->channels = (int)strtol(channels, NULL, 10);
    } else if (provider) {
        facts->provider = provider_named(provider + strlen(selected));
    } else if (adapters) {
        read_adapters(facts, adapters);
    }
}

static struct {
    pthread_mutex_t lock;
    int pipe[2];
    FILE *user; /* NULL where the user asked for no log */
    bool passes_all, passes_warnings;
    char line[4096];
    size_t length;
    gs_nccl_facts facts;
} capture = {.lock = PTHREAD_MUTEX_INITIALIZER, .pipe = {-1, -1}};

static void end_line(void)
{
    const char *line = capture.line;
    capture.line[capture.length] = '\0';
    capture.length = 0;
    gs_nccl_read_line(&capture.facts, line);
    if (capture.user && (capture.passes_all || strstr(line, "NCCL version") ||
                         (capture.passes_warnings && strstr(line, "NCCL WARN")))) {
        fprintf(capture.user, "%s\n", line);
        fflush(capture.user);
    }
}

/* NCCL has written a line by the time that its call returns, so this is up to date. */
static gs_nccl_facts current_facts(void)
{
    char block[4096];
    pthread_mutex_lock(&capture.lock);
    for (ssize_t count; (count = read(capture.pipe[0], block, sizeof block)) > 0;) {
        for (ssize_t i = 0; i < count; i++) {
            if (block[i] != '\n')
                capture.line[capture.length++] = block[i];
            if (block[i] == '\n' || capture.length + 1 == sizeof capture.line)
                end_line();
        }
    }
    gs_nccl_facts facts = capture.facts;
    pthread_mutex_unlock(&capture.lock);
    return facts;
}

gs_paths gs_nccl_log_paths(void)
{
    return current_facts().seen;
}

int gs_nccl_log_channels(void)
{
    return current_facts().channels;
}

static void *follow(void *unused)
{
    for (;;) {
        poll(&(struct pollfd){.fd = capture.pipe[0], .events = POLLIN}, 1, -1);
        current_facts();
    }
    return unused;
}

/* With NCCL's own placeholders: %h for the host, and %p for the process. */
static FILE *open_users_file(const char *pattern, const char *host)
{
    char path[PATH_MAX] = "";
    for (const char *c = pattern; *c; c++) {
        if (c[0] == '%' && c[1] == 'h')
            gs_text_append(path, sizeof path, "%.*s", (int)strcspn(host, "."), host);
        else if (c[0] == '%' && c[1] == 'p')
            gs_text_append(path, sizeof path, "%d", (int)getpid());
        else
            gs_text_append(path, sizeof path, "%c", *c);
        c += c[0] == '%' && c[1] && strchr("hp%", c[1]);
    }
    FILE *file = strncmp(path, "/dev/std", 8) == 0 ? NULL : fopen(path, "we");
    return file ? file : stderr;
}

/* Connections are logged under INIT, which says nothing while transfers are timed. `list` names
 * the subsystems that the user wants, or after a ^ those that they do not. */
static void include_init(char *list)
{
    char text[512] = "";
    if (list[0] != '^') {
        gs_text_append(text, sizeof text, "%s%sINIT", list, list[0] ? "," : "");
    } else {
        for (char *rest = list + 1, *name; (name = strsep(&rest, ","));)
            if (strcasecmp(name, "INIT") != 0 && strcasecmp(name, "ALL") != 0)
                gs_text_append(text, sizeof text, "%c%s", text[0] ? ',' : '^', name);
    }
    setenv("NCCL_DEBUG_SUBSYS", text[0] ? text : "ALL", true);
}

gs_status gs_nccl_log_capture(const char *host)
{
    char level[16], file[PATH_MAX], subsystems[256] = "";
    gs_nccl_variable("NCCL_DEBUG", level, sizeof level);
    gs_nccl_variable("NCCL_DEBUG_FILE", file, sizeof file);
    if (level[0] && !starts_with(level, "NONE")) {
        capture.user = open_users_file(file, host);
        capture.passes_all = starts_with(level, "INFO") || starts_with(level, "ABORT") ||
                             starts_with(level, "TRACE");
        capture.passes_warnings = !starts_with(level, "VERSION");
    }
    pthread_t thread;
    if (pipe2(capture.pipe, O_CLOEXEC) != 0 || fcntl(capture.pipe[0], F_SETFL, O_NONBLOCK) != 0 ||
        pthread_create(&thread, NULL, follow, NULL) != 0)
        return GS_FAIL(GS_ERR_RUN, "cannot start reading NCCL's log");
    pthread_detach(thread);

    /* NCCL's default subsystems include INIT. */
    if (!capture.passes_all || gs_nccl_variable("NCCL_DEBUG_SUBSYS", subsystems, sizeof subsystems))
        include_init(subsystems);
    setenv("NCCL_DEBUG", capture.passes_all ? level : "INFO", true);
    snprintf(file, sizeof file, "/proc/self/fd/%d", capture.pipe[1]);
    setenv("NCCL_DEBUG_FILE", file, true);
    return GS_OK;
}
