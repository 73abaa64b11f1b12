#include "comm/fabric/nccl_lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"
#include "kernels/element.h"

/* What follows `mark` in the line, or NULL. */
static const char *after(const char *line, const char *mark)
{
    const char *at = strcasestr(line, mark);
    return at ? at + strlen(mark) : NULL;
}

static int number_after(const char *line, const char *mark)
{
    const char *at = after(line, mark);
    return at ? (int)gs_max(0, gs_min(strtol(at, NULL, 10), INT32_MAX)) : 0;
}

/*
 * Copies up to one of `ends` in lower-case letters, digits and dashes: "NCCL RDMA" gives
 * "nccl-rdma".
 */
static void copy_slug(char *slug, size_t size, const char *text, const char *ends)
{
    size_t length = 0;
    for (; !strchr(ends, *text) && length + 1 < size; text++)
        slug[length++] =
            (char)(isalnum((unsigned char)*text) ? tolower((unsigned char)*text) : '-');
    slug[length] = '\0';
}

/* Reads a device such as "mlx5_0:1/IB/SHARP", "mlx5_0:1:RAIL:PLANE/RoCE" or "eth0:192.0.2.1<0>". */
static void add_device(gs_nccl_adapters *adapters, long number, const char *text, bool socket)
{
    const char *layer = memchr(text, '/', strcspn(text, " "));
    size_t length = strcspn(text, ":/ ,");
    gs_paths path = GS_PATHS(GS_PATH_SOCKET);
    if (!socket) {
        if (!layer ||
            !(gs_starts_with_any_case(layer, "/IB") || gs_starts_with_any_case(layer, "/RoCE")))
            return;
        path = GS_PATHS(gs_starts_with_any_case(layer, "/IB") ? GS_PATH_IB : GS_PATH_ROCE);
        length += text[length] == ':' ? 1 + strspn(text + length + 1, "0123456789") : 0;
    }
    char *names = adapters->items[number].names;
    gs_text_set(names, sizeof adapters->items->names, "%s%s%.*s", names, names[0] ? "," : "",
                (int)length, text);
    gs_utf8_mend(names);
    adapters->items[number].path = path;
}

/* "NET/IB : Using [0]mlx5_0:1/IB [1]={[1] mlx5_1:1/IB, [2] mlx5_2:1/IB} [RO]; OOB ..." */
static void read_adapters(gs_nccl_facts *facts, const char *plugin, const char *list)
{
    bool socket = gs_starts_with_any_case(plugin, "Socket");
    gs_nccl_adapters *adapters = socket ? &facts->sockets : &facts->rdma, found = {.plugin = ""};
    copy_slug(found.plugin, sizeof found.plugin, plugin, " :");
    long joined = -1;
    for (const char *at = list; *(at += strcspn(at, "[};")) && *at != ';';) {
        if (*at++ == '}') {
            joined = -1;
            continue;
        }
        char *name;
        long number = strtol(at, &name, 10);
        if (name == at || *name++ != ']' || number < 0 || number >= GS_MAX_ADAPTERS)
            continue;
        if (gs_starts_with_any_case(name, "={"))
            joined = number;
        else
            add_device(&found, joined < 0 ? number : joined, name + strspn(name, " "), socket);
    }
    if (found.items[0].path)
        *adapters = found;
}

/* The plugins of HPC-X have names of their own, but list their devices as NET/IB. Beside another
 * plugin, such a list may be of devices that NCCL does not send through. */
static const gs_nccl_adapters *adapters_of(const gs_nccl_facts *facts, const char *plugin)
{
    static const char *const verbs[] = {"ib", "nccl-rdma", "spcx", "ucx"};
    if (strcmp(plugin, "socket") == 0)
        return &facts->sockets;
    bool listed =
        strcmp(plugin, facts->rdma.plugin) == 0 ||
        (GS_ANY(gs_starts_with_any_case, plugin, verbs) && strcmp(facts->rdma.plugin, "ib") == 0);
    return listed ? &facts->rdma : NULL;
}

/* A device that newer releases make by joining ports has a number of its own, and no entry. */
static gs_paths adapter_path(const gs_nccl_adapters *adapters, long number)
{
    if (number >= 0 && number < GS_MAX_ADAPTERS && adapters->items[number].path)
        return adapters->items[number].path;
    gs_paths all = 0;
    for (int i = 0; i < GS_MAX_ADAPTERS; i++)
        all |= adapters->items[i].path;
    return all & (all - 1) ? 0 : all;
}

/* Returns the network's path without GPUDirect, or 0 where the log does not tell. */
static gs_paths network_path(gs_nccl_facts *facts, const char *plugin, long number)
{
    const gs_nccl_adapters *adapters = adapters_of(facts, plugin);
    bool libfabric = strstr(plugin, "libfabric") || strcmp(plugin, "ofi") == 0;
    const char *name = libfabric ? facts->provider : plugin;
    if (strcmp(name, "tcp") == 0 || strcmp(name, "socket") == 0 || strcmp(name, "sockets") == 0)
        return GS_PATHS(GS_PATH_SOCKET);
    if (adapters)
        return adapter_path(adapters, number);
    if (gs_starts_with_any_case(name, "efa"))
        return GS_PATHS(GS_PATH_EFA);
    if (gs_starts_with_any_case(name, "cxi"))
        return GS_PATHS(GS_PATH_SLINGSHOT);
    if (!name[0] || strcmp(name, "ib") == 0) /* which may as well be RoCE */
        return 0;
    gs_text_copy(facts->route.plugin, sizeof facts->route.plugin, name);
    return GS_PATHS(GS_PATH_PLUGIN);
}

/* Both ends log "0[4] -> 8[0]": their ranks in the communicator, and their GPUs. */
static void add_connection(gs_nccl_facts *facts, const char *ranks, gs_paths paths)
{
    uint64_t end = 0;
    for (const char *c = ranks; *c && !gs_starts_with_any_case(c, " ["); c++)
        end = gs_random_bits(end, (unsigned char)*c);
    end = (end | 3) ^ (strstr(ranks, "[receive]") != NULL);
    for (int i = facts->connection_count - 1; i >= 0; i--) {
        if (facts->connections[i].end == end) {
            facts->connections[i].paths |= paths;
            return;
        }
    }
    if (gs_grow(&facts->connections, facts->connection_count, sizeof *facts->connections) == GS_OK)
        facts->connections[facts->connection_count++] = (gs_nccl_connection){end, paths};
    else
        facts->route.paths[GS_INTER] |= paths;
}

/* `text` is what follows "via NET/": "IB/0/GDRDMA", "NCCL RDMA Plugin v8/7(3)/GDRDMA(PCI)". */
static gs_paths read_network(gs_nccl_facts *facts, const char *line, const char *text)
{
    char plugin[GS_PATH_MAX];
    copy_slug(plugin, sizeof plugin, text, "/");
    long number = strchr(text, '/') ? strtol(strchr(text, '/') + 1, NULL, 10) : -1;
    const gs_nccl_adapters *adapters = adapters_of(facts, plugin);
    GS_AUTO_FREE char *unlisted = gs_text_format("%s/%ld", plugin, number);
    bool listed =
        adapters && number >= 0 && number < GS_MAX_ADAPTERS && adapters->items[number].path;
    const char *names = listed ? adapters->items[number].names : unlisted;
    gs_interfaces_add(&facts->route.interfaces, names);
    /* "Channel 00/1" is for send and receive, which always arrive at the GPU's nearest NIC. */
    if (strstr(line, "[receive]"))
        gs_interfaces_add(strstr(line, "/0 : ") ? &facts->ring_nics : &facts->route.nic, names);
    gs_paths path = network_path(facts, plugin, number);
    return path != GS_PATHS(GS_PATH_SOCKET) && strstr(text, "/GDRDMA") ? path << 1 : path;
}

/* `line` starts at the channel's number. */
static void read_connection(gs_nccl_facts *facts, const char *line, const char *via)
{
    gs_paths path = 0;
    facts->mnnvl |= gs_starts_with_any_case(via, "P2P/MNNVL");
    if (gs_starts_with_any_case(via, "P2P/") || gs_starts_with_any_case(via, "SHM/")) {
        facts->route.paths[GS_INTRA] |=
            GS_PATHS(gs_starts_with_any_case(via, "P2P/") ? GS_PATH_P2P : GS_PATH_SHM);
        return;
    }
    if (gs_starts_with_any_case(via, "NET/"))
        path = read_network(facts, line, via + strlen("NET/"));
    else if (gs_starts_with_any_case(via, "COLLNET/SHARP")) /* the switches of InfiniBand reduce */
        path = GS_PATHS(strstr(via, "/GDRDMA") ? GS_PATH_IB_GDR : GS_PATH_IB);
    add_connection(facts, line + strcspn(line, ":"), path ? path : GS_PATHS(GS_PATH_UNKNOWN));
}

/* Every GPU with NVSwitch logs a fabric, whether or not NCCL lets NVLink leave the node. */
static void read_domain(gs_nccl_facts *facts, const char *line)
{
    const char *fabric = after(line, "fabric UUID "), *clique = after(line, "cliqueId ");
    char *domain = facts->route.nvlink_domain;
    if (fabric && clique && !domain[0])
        GS_TEXT_SET(facts->route.nvlink_domain, "%.*s/%lx",
                    (int)strspn(fabric, "0123456789abcdef."), fabric, strtoul(clique, NULL, 16));
    /* Under MNNVL, NCCL counts a whole domain as one node. */
    int ranks = number_after(line, " MNNVL ") == 1
                    ? number_after(line, clique ? "cliqueSize " : "localRanks ")
                    : 0;
    if (strstr(line, "Cross-clique P2P enabled")) {
        ranks = number_after(line, "nvlDomainSize=");
        domain[strcspn(domain, "/")] = '\0';
    }
    facts->mnnvl |= ranks > 0;
    facts->domain_ranks = (int)gs_max(facts->domain_ranks, ranks);
}

void gs_nccl_read_line(gs_nccl_facts *facts, const char *line)
{
    const char *channel = strstr(line, "Channel "), *channels = strstr(line, " coll channels");
    channel = channel ? channel : strstr(line, "CollNet ");
    const char *via = channel ? after(channel, " via ") : NULL;
    const char *provider = after(line, "Selected provider is "), *plugin = after(line, "NET/");
    const char *devices = plugin ? after(plugin, ": Using") : NULL;
    if (via && isdigit((unsigned char)channel[strlen("Channel ")])) {
        read_connection(facts, channel, via);
    } else if (channels) {
        while (channels > line && isdigit((unsigned char)channels[-1]))
            channels--;
        facts->channels = number_after(channels, "");
    } else if (strstr(line, "NVLS comm ")) { /* the switch's buffers, which have no "via" */
        facts->route.paths[GS_INTRA] |= GS_PATHS(GS_PATH_P2P);
    } else if (provider) {
        copy_slug(facts->provider, sizeof facts->provider, provider, " ,;");
    } else if (devices) {
        read_adapters(facts, plugin, devices);
    } else {
        read_domain(facts, line);
    }
}

gs_route gs_nccl_route(const gs_nccl_facts *facts, int node_ranks)
{
    gs_route route = facts->route;
    if (!route.nic.names[0])
        route.nic = facts->ring_nics;
    if (!facts->mnnvl)
        route.nvlink_domain[0] = '\0';
    /* P2P/MNNVL describes the communicator, so peers on one node log it too. */
    bool spans_nodes = facts->domain_ranks == 0 || facts->domain_ranks > node_ranks;
    if (facts->mnnvl && spans_nodes && route.paths[GS_INTRA] & GS_PATHS(GS_PATH_P2P))
        route.paths[GS_INTER] |= GS_PATHS(GS_PATH_MNNVL);
    return route;
}
