#include "comm/fabric/nccl_log.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "comm/fabric/nccl_conf.h"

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

/* Takes the lock. NCCL has written a line by the time that its call returns, so the facts are then
 * up to date. */
static gs_nccl_facts *lock_facts(void)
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
    return &capture.facts;
}

int gs_nccl_log_channels(void)
{
    int channels = lock_facts()->channels;
    pthread_mutex_unlock(&capture.lock);
    return channels;
}

static int by_end(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* The log numbers ranks within a communicator that it does not name, so a line does not tell the
 * peer's node. But both ends log a connection alike: it is local if its other end is on this node.
 */
static gs_status place(const gs_world *world, const gs_nccl_connection *fresh, int count,
                       gs_paths paths[GS_LEVELS])
{
    int64_t most = world->nodes > 1 ? -count : 0;
    GS_TRY(gs_world_least(world, &most));
    size_t each = (size_t)-most + 1, all = each * (size_t)world->node_size;
    GS_AUTO_FREE uint64_t *mine = calloc(each, sizeof *mine), *theirs = NULL;
    if (!mine)
        return GS_NO_MEMORY();
    for (int i = 0; world->nodes > 1 && i < count; i++)
        mine[i] = fresh[i].end;
    GS_TRY(gs_node_gather(world, mine, (int)(each * sizeof *mine), &theirs));
    memset(theirs + each * (size_t)world->node_rank, 0, each * sizeof *theirs);
    qsort(theirs, all, sizeof *theirs, by_end);
    for (int i = 0; i < count; i++) {
        uint64_t other_end = fresh[i].end ^ 1;
        bool local = world->nodes == 1 || bsearch(&other_end, theirs, all, sizeof *theirs, by_end);
        paths[local ? GS_INTRA : GS_INTER] |= fresh[i].paths;
    }
    return GS_OK;
}

gs_status gs_nccl_log_route(const gs_world *world, gs_route *route)
{
    static gs_paths placed[GS_LEVELS];
    /* Once every rank is here, both ends of each connection are in the logs. */
    GS_TRY(gs_world_barrier(world));
    gs_nccl_facts *facts = lock_facts();
    gs_nccl_connection *fresh = facts->connections;
    int count = facts->connection_count;
    facts->connections = NULL;
    facts->connection_count = 0;
    *route = gs_nccl_route(facts, world->node_size);
    pthread_mutex_unlock(&capture.lock);

    gs_status status = place(world, fresh, count, placed);
    free(fresh);
    for (int level = 0; level < GS_LEVELS; level++)
        route->paths[level] |= placed[level];
    return status;
}

static void *follow(void *unused)
{
    for (;;) {
        poll(&(struct pollfd){.fd = capture.pipe[0], .events = POLLIN}, 1, -1);
        lock_facts();
        pthread_mutex_unlock(&capture.lock);
    }
    return unused;
}

/* With NCCL's own placeholders: %h for the host, and %p for the process. */
static FILE *open_users_file(const char *pattern, const char *host)
{
    GS_AUTO_FREE char *path = gs_text_empty();
    for (const char *c = pattern; *c; c++) {
        if (c[0] == '%' && c[1] == 'h')
            gs_text_add(&path, "%.*s", (int)strcspn(host, "."), host);
        else if (c[0] == '%' && c[1] == 'p')
            gs_text_add(&path, "%d", (int)getpid());
        else
            gs_text_add(&path, "%c", *c);
        c += c[0] == '%' && c[1] && strchr("hp%", c[1]);
    }
    FILE *file = strncmp(path, "/dev/std", 8) == 0 ? NULL : fopen(path, "we");
    return file ? file : stderr;
}

/* Connections are logged under INIT, which says nothing while transfers are timed. `list` names
 * the subsystems that the user wants, or after a ^ those that they do not. */
static void include_init(char *list)
{
    GS_AUTO_FREE char *text = gs_text_empty();
    if (list[0] != '^') {
        gs_text_add(&text, "%s%sINIT", list, list[0] ? "," : "");
    } else {
        for (char *rest = list + 1, *name; (name = strsep(&rest, ","));)
            if (strcasecmp(name, "INIT") != 0 && strcasecmp(name, "ALL") != 0)
                gs_text_add(&text, "%c%s", text[0] ? ',' : '^', name);
    }
    setenv("NCCL_DEBUG_SUBSYS", text[0] ? text : "ALL", true);
}

gs_status gs_nccl_log_capture(const char *host)
{
    char level[16], file[PATH_MAX], subsystems[256] = "";
    gs_nccl_variable("NCCL_DEBUG", level, sizeof level);
    gs_nccl_variable("NCCL_DEBUG_FILE", file, sizeof file);
    if (level[0] && !gs_starts_with_any_case(level, "NONE")) {
        capture.user = open_users_file(file, host);
        capture.passes_all = gs_starts_with_any_case(level, "INFO") ||
                             gs_starts_with_any_case(level, "ABORT") ||
                             gs_starts_with_any_case(level, "TRACE");
        capture.passes_warnings = !gs_starts_with_any_case(level, "VERSION");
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
