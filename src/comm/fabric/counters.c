#include "comm/fabric/counters.h"

#include <glob.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/text.h"

/* Less than this is lost among a node's own traffic. */
#define LEAST_VISIBLE (64 * GS_KIB)

static void add(gs_counters *counters, const char *name, gs_counter values)
{
    if (counters->count == GS_MAX_COUNTERS)
        return;
    gs_counter *counter = &counters->items[counters->count++];
    *counter = values;
    gs_text_copy(counter->name, sizeof counter->name, name);
    gs_utf8_mend(counter->name);
}

/* After its name a line has eight numbers for each direction, of which bytes come first and errors
 * third. */
static void read_interfaces(gs_counters *counters, const char *root)
{
    char line[512];
    FILE *file = fopen(gs_file_path("%s/proc/net/dev", root).text, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *numbers = strrchr(line, ':');
        if (!numbers)
            continue;
        *numbers++ = '\0';
        int64_t sums[8] = {0};
        for (int column = 0; column < 16; column++)
            sums[column % 8] += strtoll(numbers, &numbers, 10);
        add(counters, gs_text_trim(line),
            (gs_counter){.path = GS_PATH_SOCKET, .bytes = sums[0], .errors = sums[2]});
    }
    if (file)
        fclose(file);
}

static bool read_in(const char *folder, const char *name, char line[64])
{
    return gs_text_read_line(gs_file_path("%s/%s", folder, name).text, "", line, 64);
}

/* `folder` is .../infiniband/ADAPTER/ports/PORT. */
static void read_port(gs_counters *counters, const char *folder, const char *adapter)
{
    char layer[64], sent[64], received[64], state[64];
    GS_AUTO_FREE char *name =
        gs_text_format("%.*s:%s", (int)strcspn(adapter, "/"), adapter, strrchr(folder, '/') + 1);
    if (!read_in(folder, "link_layer", layer) ||
        !read_in(folder, "counters/port_xmit_data", sent) ||
        !read_in(folder, "counters/port_rcv_data", received))
        return;
    gs_path path = strcmp(layer, "Ethernet") == 0 ? GS_PATH_ROCE : GS_PATH_UNKNOWN;
    static const char *const kinds[] = {"counters/symbol_error", "counters/port_rcv_errors",
                                        "counters/link_error_recovery", "counters/link_downed"};
    int64_t errors = 0;
    for (int i = 0; i < GS_COUNT(kinds); i++) {
        char line[64];
        errors += read_in(folder, kinds[i], line) ? strtoll(line, NULL, 10) : 0;
    }
    /* The data counters count words of four bytes. */
    add(counters, name,
        (gs_counter){.path = strcmp(layer, "InfiniBand") == 0 ? GS_PATH_IB : path,
                     .down = read_in(folder, "state", state) && !strstr(state, "ACTIVE"),
                     .bytes = 4 * (strtoll(sent, NULL, 10) + strtoll(received, NULL, 10)),
                     .errors = errors});
}

void gs_counters_read(gs_counters *counters, const char *root)
{
    counters->root = root;
    counters->count = 0;
    gs_pathname adapters = gs_file_path("%s/sys/class/infiniband/", root);
    glob_t ports = {0};
    if (glob(gs_file_path("%s*/ports/*", adapters.text).text, 0, NULL, &ports) == 0)
        for (size_t i = 0; i < ports.gl_pathc; i++)
            read_port(counters, ports.gl_pathv[i], ports.gl_pathv[i] + strlen(adapters.text));
    globfree(&ports);
    read_interfaces(counters, root);
}

void gs_counters_subtract(gs_counters *counters, const gs_counters *before)
{
    for (int i = 0; i < counters->count; i++) {
        gs_counter *counter = &counters->items[i];
        const gs_counter *was = counter;
        for (int j = 0; j < before->count; j++)
            if (strcmp(before->items[j].name, counter->name) == 0)
                was = &before->items[j];
        counter->bytes -= was->bytes;
        counter->errors -= was->errors;
    }
}

static bool is_loopback(const gs_counter *counter)
{
    return strcmp(counter->name, "lo") == 0;
}

bool gs_counters_would_show(const gs_counters *rise, int64_t bytes)
{
    for (int i = 0; i < rise->count; i++)
        if (is_loopback(&rise->items[i])) /* every node has it, if the counters can be read */
            return bytes >= LEAST_VISIBLE;
    return false;
}

gs_path gs_counters_path(const gs_counters *rise, const int64_t bytes[GS_LEVELS], gs_level level)
{
    int64_t loopback = 0, sockets = 0, rdma = 0, busiest = 0, enough = bytes[level] / 2;
    gs_path fabric = GS_PATH_UNKNOWN;
    for (const gs_counter *c = rise->items; c < rise->items + rise->count; c++) {
        if (is_loopback(c))
            loopback = c->bytes;
        else
            *(c->path == GS_PATH_SOCKET ? &sockets : &rdma) += c->bytes;
        if (c->path != GS_PATH_SOCKET && c->bytes > busiest) {
            busiest = c->bytes;
            fabric = c->path;
        }
    }
    if (!gs_counters_would_show(rise, bytes[level]))
        return GS_PATH_UNKNOWN;
    /* IP over InfiniBand raises a port's counter as much as its interface's. */
    if (level == GS_INTER && sockets >= enough && sockets >= rdma / 2)
        return GS_PATH_SOCKET;
    if (level == GS_INTER)
        return rdma >= enough ? fabric : GS_PATH_UNKNOWN;
    if (loopback >= enough)
        return GS_PATH_SOCKET;
    /* Shared memory has no counter: it is what remains. A busy port may carry both levels. */
    if (rdma < enough)
        return GS_PATH_SHM;
    return GS_PATH_UNKNOWN;
}

static bool is_busy(const gs_counter *counter, const int64_t bytes[GS_LEVELS])
{
    int64_t moved = bytes[is_loopback(counter) || bytes[GS_INTER] == 0 ? GS_INTRA : GS_INTER];
    return moved >= LEAST_VISIBLE && counter->bytes >= gs_max(moved / 8, LEAST_VISIBLE / 2);
}

static bool lies_under(const char *root, const gs_counter *lower, const gs_counter *upper)
{
    gs_pathname link = gs_file_path("%s/sys/class/net/%s/upper_%s", root, lower->name, upper->name);
    return lower != upper && gs_file_exists(link.text);
}

gs_interfaces gs_counters_busy(const gs_counters *rise, const int64_t bytes[GS_LEVELS])
{
    gs_interfaces busy = {""};
    const gs_counter *end = rise->items + rise->count;
    for (const gs_counter *c = rise->items; c < end; c++) {
        bool listed = is_busy(c, bytes);
        for (const gs_counter *upper = rise->items; listed && upper < end; upper++)
            listed = !is_busy(upper, bytes) || !lies_under(rise->root, c, upper);
        if (listed)
            gs_interfaces_add(&busy, c->name);
    }
    return busy;
}

gs_interfaces gs_counters_over_infiniband(const gs_counters *counters, const gs_interfaces *used)
{
    gs_interfaces found = {""};
    for (const gs_counter *c = counters->items; c < counters->items + counters->count; c++) {
        char type[64];
        gs_pathname folder = gs_file_path("%s/sys/class/net/%s", counters->root, c->name);
        if (gs_interfaces_have(used, c->name) && read_in(folder.text, "type", type) &&
            strtol(type, NULL, 10) == ARPHRD_INFINIBAND)
            gs_interfaces_add(&found, c->name);
    }
    return found;
}

void gs_counters_rates(const char *root, char *text, size_t size)
{
    gs_counters counters;
    gs_counters_read(&counters, root);
    GS_AUTO_FREE char *rates = gs_text_empty();
    for (const gs_counter *c = counters.items; c < counters.items + counters.count; c++) {
        char line[64];
        const char *port = strrchr(c->name, ':');
        bool rdma = c->path != GS_PATH_SOCKET && port;
        gs_pathname folder = rdma ? gs_file_path("%s/sys/class/infiniband/%.*s/ports/%s", root,
                                                 (int)(port - c->name), c->name, port + 1)
                                  : gs_file_path("%s/sys/class/net/%s", root, c->name);
        /* A port states Gb/s, an interface Mb/s, or -1. */
        double rate = read_in(folder.text, rdma ? "rate" : "speed", line) ? strtod(line, NULL) : 0;
        if (rate > 0 && !c->down)
            gs_text_join(&rates, ", ", "%s %g Gb/s", c->name, rdma ? rate : rate / 1000);
    }
    gs_text_set(text, size, "%s", rates);
}
