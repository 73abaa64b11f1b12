#include "run/observe.h"

#include <string.h>

#include "base/text.h"
#include "comm/nccl_log.h"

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
static void count_operation(const gs_world *world, const gs_op *op, int64_t piece,
                            int64_t bytes[GS_LEVELS])
{
    if (op->kind == GS_OP_SEND || op->kind == GS_OP_RECEIVE) {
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
    for (const gs_op *op = plan->ops; op < plan->ops + plan->op_count; op++)
        count_operation(world, op, runs * op->count * gs_types[op->type].size, bytes);
}

/* NCCL's log numbers ranks within their communicator, so it does not tell a peer's node. A rank
 * that is connected to nothing over a local link reaches its own node over the network too. */
static gs_paths nccl_paths(const gs_world *world, gs_level level, bool any_local)
{
    gs_paths seen = gs_nccl_log_paths();
    if (world->nodes == 1)
        return seen;
    return level == GS_INTRA && any_local ? seen & GS_LOCAL_PATHS : seen & ~GS_LOCAL_PATHS;
}

static gs_status own_paths(const gs_trial *trial, const gs_counters *rise,
                           const int64_t bytes[GS_LEVELS], gs_paths paths[GS_LEVELS])
{
    const gs_session *session = trial->session;
    bool nccl = gs_request_transport(trial->request, session->device.kind) == GS_TRANSPORT_NCCL;
    double any_local = nccl && gs_nccl_log_paths() & GS_LOCAL_PATHS;
    GS_TRY(gs_world_max(session->world, &any_local, 1));
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++) {
        if (bytes[level] == 0)
            continue;
        paths[level] = nccl ? nccl_paths(session->world, level, any_local > 0)
                            : GS_PATHS(gs_counters_path(rise, bytes, level));
        /* With GPU memory, what passes no counter may as well have gone from GPU to GPU. */
        if (!nccl && paths[level] == GS_PATHS(GS_PATH_SHM) &&
            session->device.kind == GS_DEVICE_CUDA && gs_mpi_takes_gpu_memory())
            paths[level] = GS_PATHS(GS_PATH_UNKNOWN);
    }
    return GS_OK;
}

/* A rank in the middle of a ring may see nothing of a level, so it is unknown only if all are. */
static gs_status join_ranks(const gs_world *world, bool moved, gs_paths *paths)
{
    double seen[GS_PATH_COUNT];
    for (int path = 0; path < GS_PATH_UNKNOWN; path++)
        seen[path] = *paths >> path & 1;
    seen[GS_PATH_UNKNOWN] = moved;
    GS_TRY(gs_world_max(world, seen, GS_PATH_COUNT));
    *paths = 0;
    for (int path = 0; path < GS_PATH_COUNT; path++)
        if (seen[path] > 0 && (path != GS_PATH_UNKNOWN || *paths == 0))
            *paths |= GS_PATHS(path);
    return GS_OK;
}

static void judge(const gs_interconnect *asked, gs_level level, gs_paths paths, const char *text,
                  gs_row *row)
{
    const char *expected = asked->expected[level];
    const char *where = level == GS_INTRA ? "within a node" : "between nodes";
    char note[GS_MESSAGE_MAX] = "";
    if (!gs_paths_satisfy(paths, expected)) {
        GS_ROW_SET(row, status, "wrong-path");
        gs_text_append(note, sizeof note, "--interconnect %s expects %s %s, and the data took %s",
                       asked->name, expected, where, text);
    } else if (expected[0] && paths == GS_PATHS(GS_PATH_UNKNOWN)) {
        gs_text_append(note, sizeof note, "the path %s could not be observed, so %s is unconfirmed",
                       where, expected);
    }
    if (note[0])
        gs_row_note(row, note);
}

/* `between` are the job's paths between nodes. */
static gs_status check_ports(const gs_trial *trial, const gs_counters *rise, gs_paths between)
{
    double errors = 0, infiniband = 0;
    for (int i = 0; i < rise->count; i++) {
        errors += (double)rise->items[i].errors;
        infiniband += rise->items[i].path == GS_PATH_IB && !rise->items[i].down;
    }
    GS_TRY(gs_trial_keep(trial, (gs_dataset){"port_errors", "1", 0, &errors}, NULL));
    double any[] = {errors, infiniband};
    GS_TRY(gs_world_max(trial->session->world, any, GS_COUNT(any)));
    if (any[0] > 0)
        gs_row_note(&trial->result->row,
                    "a network port counted errors meanwhile; see port_errors in the file");
    if (any[1] > 0 && between & GS_PATHS(GS_PATH_SOCKET) &&
        !trial->session->interconnect->expected[GS_INTER][0])
        gs_row_note(&trial->result->row,
                    "the nodes have InfiniBand, and the data took sockets; try --interconnect ib, "
                    "and check that the job may use /dev/infiniband");
    return GS_OK;
}

gs_status gs_observe_paths(const gs_trial *trial, const int64_t bytes[GS_LEVELS],
                           const gs_counters *before)
{
    const gs_session *session = trial->session;
    gs_row *row = &trial->result->row;
    gs_counters rise;
    gs_counters_read(&rise, "");
    gs_counters_subtract(&rise, before);
    gs_paths paths[GS_LEVELS] = {0};
    GS_TRY(own_paths(trial, &rise, bytes, paths));

    char text[sizeof row->path_intra] = "";
    gs_counters_busy(&rise, bytes, text, sizeof text);
    GS_TRY(gs_trial_keep_text(trial, "interfaces", text, sizeof text));
    static const char *const names[GS_LEVELS] = {"path_intra", "path_inter"};
    char *const columns[GS_LEVELS] = {row->path_intra, row->path_inter};
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++) {
        gs_paths_format(paths[level], text, sizeof text);
        GS_TRY(gs_trial_keep_text(trial, names[level], text, sizeof text));
        GS_TRY(join_ranks(session->world, bytes[level] > 0, &paths[level]));
        gs_paths_format(paths[level], columns[level], sizeof text);
        judge(session->interconnect, level, paths[level], columns[level], row);
    }
    return check_ports(trial, &rise, paths[GS_INTER]);
}
