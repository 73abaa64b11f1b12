#include "run/check/observed_paths.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "comm/fabric/nccl_log.h"

static gs_level level_of(const gs_world *world, gs_group group, int member)
{
    return world->node_of[gs_group_rank(group, member)] == world->node_of[world->rank] ? GS_INTRA
                                                                                       : GS_INTER;
}

/* Whether data passes between this rank and that member, be the route a chain or a tree. */
static bool surely_meets(const gs_op *op, int member)
{
    int self = op->group.self, root = op->peer, next = (root + 1) % op->group.size;
    if (op->kind == GS_OP_BROADCAST)
        return (self == root && member == next) || (self == next && member == root);
    return op->kind != GS_OP_REDUCE || self == root || member == root;
}

/* Whatever its route, a piece has to reach every node that the group is on. Within a node, a
 * broadcast or a reduction may pass a rank's neighbours by, and then the quiet counters are no sign
 * of shared memory. */
void gs_count_operation(const gs_world *world, const gs_op *op, int64_t runs,
                        int64_t bytes[GS_LEVELS])
{
    const int64_t piece = runs * op->count * gs_types[op->type].size;
    if (gs_op_is_point_to_point(op)) {
        if (op->peer != op->group.self)
            bytes[level_of(world, op->group, op->peer)] += piece;
        return;
    }
    bool one_piece =
        op->kind == GS_OP_BROADCAST || op->kind == GS_OP_REDUCE || op->kind == GS_OP_ALL_REDUCE;
    int64_t pieces[GS_LEVELS] = {0};
    bool reaches[GS_LEVELS] = {false};
    for (int member = 0; member < op->group.size && piece > 0; member++) {
        gs_level level = level_of(world, op->group, member);
        if (member == op->group.self)
            continue;
        reaches[level] = true;
        if (level == GS_INTER || surely_meets(op, member))
            pieces[level] = one_piece ? 1 : pieces[level] + 1;
    }
    for (int level = 0; level < GS_LEVELS; level++)
        bytes[level] = gs_max(reaches[level], bytes[level] + pieces[level] * piece);
}

void gs_count_traffic(const gs_world *world, const gs_plan *plan, int64_t runs,
                      int64_t bytes[GS_LEVELS])
{
    for (const gs_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        for (int i = 0; step->lane == GS_LANE_COMM && i < step->op_count; i++)
            gs_count_operation(world, &plan->ops[step->first_op + i], runs, bytes);
}

/* What one rank saw, or all of them together. */
typedef struct {
    gs_route route;
    bool moved[GS_LEVELS];
    bool sockets_would_show; /* between nodes, in the counters */
    bool has_infiniband, port_errors;
    gs_interfaces over_infiniband;
} observation;

/* Whether the interface is of a kind that carries these paths between nodes. IP over InfiniBand
 * raises a port's counter too, and other traffic an interface's. */
static bool serves(const char *name, gs_paths paths)
{
    gs_paths sockets = GS_PATHS(GS_PATH_SOCKET), others = ~(sockets | GS_PATHS(GS_PATH_UNKNOWN));
    return strcmp(name, "lo") != 0 && paths & (strpbrk(name, ":/") ? others : sockets);
}

static gs_interfaces between_nodes(const gs_route *route)
{
    gs_interfaces all = route->interfaces, found = {""};
    for (char *rest = all.names, *name; (name = strsep(&rest, ","));)
        if (serves(name, route->paths[GS_INTER]))
            gs_interfaces_add(&found, name);
    return found;
}

static gs_route route_by_counters(const gs_session *session, const gs_counters *rise,
                                  const int64_t bytes[GS_LEVELS])
{
    gs_route route = {.interfaces = gs_counters_busy(rise, bytes)};
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++)
        route.paths[level] = GS_PATHS(gs_counters_path(rise, bytes, level));
    /* With GPU memory, what passes no counter may as well have gone from GPU to GPU. */
    if (route.paths[GS_INTRA] == GS_PATHS(GS_PATH_SHM) && session->device.kind == GS_DEVICE_CUDA &&
        !session->transport_settings.staged)
        route.paths[GS_INTRA] = GS_PATHS(GS_PATH_UNKNOWN);
    /* The counters are the node's, so of several they do not tell which is this rank's. */
    gs_interfaces used = between_nodes(&route);
    if (!strchr(used.names, ','))
        route.nic = used;
    return route;
}

static gs_status keep_own(const gs_trial *trial, const gs_route *route, double errors)
{
    static const char *const names[GS_LEVELS] = {"path_intra", "path_inter"};
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++) {
        char text[sizeof trial->result->row.path_intra] = "";
        gs_paths_format(route->paths[level], route->plugin, text, sizeof text);
        GS_TRY(gs_trial_keep_text(trial, names[level], text, sizeof text));
    }
    size_t size = sizeof route->interfaces.names;
    GS_TRY(gs_trial_keep_text(trial, "interfaces", route->interfaces.names, size));
    GS_TRY(gs_trial_keep_text(trial, "nic", route->nic.names, size));
    GS_TRY(gs_trial_keep_text(trial, GS_NVLINK_DOMAINS, route->nvlink_domain,
                              sizeof route->nvlink_domain));
    return gs_trial_keep(trial, (gs_dataset){"port_errors", "1", 0, &errors}, NULL);
}

static gs_status observe_own(const gs_trial *trial, const int64_t bytes[GS_LEVELS],
                             const gs_counters *rise, observation *mine)
{
    const gs_session *session = trial->session;
    bool nccl = gs_request_library(trial->request, session->device.kind) == GS_TRANSPORT_NCCL;
    gs_route *route = &mine->route;
    if (nccl)
        GS_TRY(gs_nccl_log_route(session->world, route));
    else
        *route = route_by_counters(session, rise, bytes);
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++) {
        mine->moved[level] = bytes[level] > 0;
        route->paths[level] = mine->moved[level] ? route->paths[level] : 0;
    }
    if (trial->copied) {
        mine->moved[GS_INTRA] = true;
        route->paths[GS_INTRA] |= GS_PATHS(GS_PATH_COPY_ENGINES);
    }
    double errors = rise->count > 0 ? 0 : NAN;
    for (int i = 0; i < rise->count; i++) {
        errors += (double)rise->items[i].errors;
        mine->has_infiniband |= rise->items[i].path == GS_PATH_IB && !rise->items[i].down;
    }
    mine->port_errors = errors > 0;
    mine->sockets_would_show = !nccl && gs_counters_would_show(rise, bytes[GS_INTER]);
    if ((route->paths[GS_INTRA] | route->paths[GS_INTER]) & GS_PATHS(GS_PATH_SOCKET))
        mine->over_infiniband = gs_counters_over_infiniband(rise, &route->interfaces);
    GS_TRY(keep_own(trial, route, errors));
    /* Counters that tell one rank nothing are no sign of a second path; a strange log line is. */
    for (gs_level level = GS_INTRA; !nccl && level <= GS_INTER; level++)
        route->paths[level] &= ~GS_PATHS(GS_PATH_UNKNOWN);
    return GS_OK;
}

static void join(observation *all, const observation *one)
{
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++) {
        all->route.paths[level] |= one->route.paths[level];
        all->moved[level] |= one->moved[level];
    }
    if (!all->route.plugin[0])
        GS_TEXT_SET(all->route.plugin, "%s", one->route.plugin);
    gs_interfaces_add(&all->route.interfaces, one->route.interfaces.names);
    gs_interfaces_add(&all->over_infiniband, one->over_infiniband.names);
    all->sockets_would_show |= one->sockets_would_show;
    all->has_infiniband |= one->has_infiniband;
    all->port_errors |= one->port_errors;
}

/* A rank in the middle of a ring may see nothing of a level, so it is unknown only if all do. */
static gs_status join_ranks(const gs_world *world, observation *seen)
{
    observation *all;
    gs_status status = gs_world_gather(world, seen, sizeof *seen, &all);
    for (int rank = 1; status == GS_OK && all && rank < world->size; rank++)
        join(seen, &all[rank]);
    free(all);
    GS_TRY(status);
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++)
        if (seen->moved[level] && !seen->route.paths[level])
            seen->route.paths[level] = GS_PATHS(GS_PATH_UNKNOWN);
    return gs_world_broadcast(world, seen, sizeof *seen);
}

static const char *const places[GS_LEVELS] = {"within a node", "between nodes"};

static void refute(const gs_trial *trial, gs_level level, const char *expected, const char *took)
{
    gs_row_note(&trial->result->row, "--interconnect %s expects %s %s, and the data took %s",
                trial->session->interconnect->name, expected, places[level], took);
    trial->result->row.status = GS_ROW_WRONG_PATH;
}

static void doubt(const gs_trial *trial, gs_level level, const char *expected)
{
    gs_row_note(&trial->result->row, "the path %s could not be observed, so %s is unconfirmed",
                places[level], expected);
}

static void judge_path(const gs_trial *trial, const observation *seen, gs_level level,
                       const char *text)
{
    const char *expected = trial->session->interconnect->expected[level];
    gs_paths paths = seen->route.paths[level];
    if (gs_paths_contradict(text, expected))
        refute(trial, level, expected, text);
    else if (level == GS_INTER && paths == GS_PATHS(GS_PATH_UNKNOWN) && seen->sockets_would_show &&
             strcmp(expected, "net/socket") == 0)
        refute(trial, level, expected, "a way that passes no interface");
    else if (expected[0] && paths & GS_PATHS(GS_PATH_UNKNOWN))
        doubt(trial, level, expected);
}

/* Within a node only the loopback interface can be expected. */
static void judge_interfaces(const gs_trial *trial, const observation *seen, gs_level level,
                             const char *path)
{
    const gs_interfaces *expected = &trial->session->interconnect->interfaces[level];
    if (!expected->names[0] || !seen->moved[level])
        return;
    gs_interfaces used = level == GS_INTER ? between_nodes(&seen->route) : seen->route.interfaces;
    gs_interfaces names = used;
    bool met = false, strayed = false, unnamed = false;
    for (char *rest = names.names, *name; used.names[0] && (name = strsep(&rest, ","));) {
        bool wanted = gs_interfaces_have(expected, name);
        met |= wanted;
        unnamed |= strchr(name, '/') != NULL;
        strayed |= !wanted && !strchr(name, '/') && level == GS_INTER;
    }
    if (strayed || (!met && !unnamed && strcmp(path, "unknown") != 0))
        refute(trial, level, expected->names, strayed ? used.names : path);
    else if (!met || unnamed)
        doubt(trial, level, expected->names);
}

static void remark(const gs_trial *trial, const observation *seen)
{
    gs_row *row = &trial->result->row;
    const gs_interconnect *asked = trial->session->interconnect;
    if (seen->port_errors)
        gs_row_note(row, "a network port counted errors meanwhile; see port_errors in the file");
    if (seen->over_infiniband.names[0])
        gs_row_note(row, "the sockets ran on IP over InfiniBand, through %s",
                    seen->over_infiniband.names);
    if (seen->has_infiniband && seen->route.paths[GS_INTER] & GS_PATHS(GS_PATH_SOCKET) &&
        !asked->expected[GS_INTER][0] && !asked->interfaces[GS_INTER].names[0])
        gs_row_note(row,
                    "the nodes have InfiniBand, and the data took sockets; try --interconnect ib, "
                    "and check that the job may use /dev/infiniband");
}

static gs_status keep_error_ports(const gs_trial *trial, const gs_counters *rise)
{
    gs_interfaces ports = {""};
    for (int i = 0; i < rise->count; i++)
        if (rise->items[i].errors > 0)
            gs_interfaces_add(&ports, rise->items[i].name);
    return gs_trial_keep_text(trial, "error_ports", ports.names, sizeof ports.names);
}

gs_status gs_observe_paths(const gs_trial *trial, const int64_t bytes[GS_LEVELS],
                           const gs_counters *before)
{
    gs_counters rise;
    gs_counters_read(&rise, before->root);
    gs_counters_subtract(&rise, before);
    observation seen = {0};
    GS_TRY(observe_own(trial, bytes, &rise, &seen));
    GS_TRY(join_ranks(trial->session->world, &seen));
    if (trial->route)
        *trial->route = seen.route;

    if (seen.port_errors)
        GS_TRY(keep_error_ports(trial, &rise));

    gs_row *row = &trial->result->row;
    gs_interfaces_format(&seen.route.interfaces, row->interfaces, sizeof row->interfaces);
    char *const columns[GS_LEVELS] = {row->path_intra, row->path_inter};
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++) {
        gs_paths_format(seen.route.paths[level], seen.route.plugin, columns[level],
                        sizeof row->path_intra);
        judge_path(trial, &seen, level, columns[level]);
        judge_interfaces(trial, &seen, level, columns[level]);
    }
    remark(trial, &seen);
    return GS_OK;
}
