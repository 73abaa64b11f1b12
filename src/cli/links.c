/* gemmscale links: times collectives over a range of sizes, and every pair of ranks. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/measuring.h"
#include "plan/choose.h"
#include "run/links.h"
#include "run/pairs.h"

#define MATRIX_BYTES (16 * GS_MIB)

const gs_syntax gs_links_syntax = {
    "links", GS_OPTION_OF_LINKS, "[OPERATION...]",
    "Time broadcast, all-gather, reduce-scatter, all-reduce, all-to-all, send-receive and the "
    "rank-to-rank matrix, or those named, and check their data."
    "\vExample:\n  mpirun -np 8 gemmscale links all-reduce -b 8 -e 1Gi -f 4"};

typedef struct {
    gs_session *session;
    const gs_launch *launch;
    gs_outlet outlet;
    bool counting; /* a first pass over the cases only counts them */
    int total;
} run;

/* A bit for each operation that was asked for. */
static gs_status read_operations(const gs_arguments *arguments, unsigned *chosen)
{
    *chosen = arguments->word_count > 0 ? 0 : ~0U;
    for (int i = 0; i < arguments->word_count; i++) {
        char copy[256];
        gs_text_copy(copy, sizeof copy, arguments->words[i]);
        for (char *rest = copy; rest;) {
            int index;
            GS_TRY(gs_name_find("operation", strsep(&rest, ","), gs_link_names, GS_LINK_OPERATIONS,
                                &index));
            *chosen |= 1U << index;
        }
    }
    return GS_OK;
}

gs_status gs_links_sweep(gs_sweep *sweep, gs_arguments arguments)
{
    unsigned chosen;
    GS_TRY(read_operations(&arguments, &chosen));
    const char **max_time = &arguments.text[gs_option_find("max-time")];
    *max_time = *max_time ? *max_time : "0.5";
    return gs_sweep_expand_sizeless(sweep, arguments);
}

static gs_status read_options(gs_launch *launch, int ranks)
{
    gs_settings *settings = &launch->settings;
    if (!launch->arguments.text[gs_option_find("maxbytes")])
        settings->last_bytes = gs_max(settings->last_bytes, settings->first_bytes);
    if (settings->last_bytes < settings->first_bytes)
        return GS_FAIL(GS_ERR_INPUT, "-e is below -b");
    if (ranks < 2)
        return GS_FAIL(GS_ERR_INPUT, "links needs 2 ranks or more; start it with mpirun or srun");
    GS_TRY(gs_links_sweep(&launch->sweep, launch->arguments));
    for (int i = 0; i < launch->sweep.count; i++)
        GS_TRY(gs_wish_check(&launch->sweep.requests[i].wish, ranks));
    return GS_OK;
}

static gs_status prepare(gs_launch *launch, gs_world *world)
{
    return gs_world_agree(world, read_options(launch, world->size));
}

/* The grid that was asked for, or else the squarest, with the longer rows. */
static gs_grid grid_of(const gs_request *request, int ranks)
{
    if (request->wish.grid.side[GS_AXIS_P] > 0)
        return request->wish.grid;
    int p = (int)sqrt(ranks);
    while (ranks % p != 0)
        p--;
    return (gs_grid){{p, ranks / p, 1}};
}

static gs_status run_sizes(run *r, gs_trial trial, gs_link_operation operation, int group)
{
    const gs_settings *settings = &r->launch->settings;
    int ranks = r->session->world->size;
    gs_link_case link = {operation,
                         group == GS_GROUP_WORLD ? (gs_grid){{1, ranks, 1}}
                                                 : grid_of(trial.request, ranks),
                         group == GS_GROUP_COLUMN ? GS_AXIS_P : GS_AXIS_Q, settings->first_bytes};
    if (link.grid.side[link.axis] < 2)
        return GS_FAIL(GS_ERR_INPUT, "a %s of the grid %s has one rank; give another --grid",
                       gs_group_names[group], gs_grid_format(link.grid).text);
    for (; link.bytes <= settings->last_bytes;
         link.bytes = gs_mul_capped(link.bytes, settings->factor)) {
        r->total += r->counting && gs_link_bytes(&link) > 0;
        if (r->counting || gs_link_bytes(&link) == 0)
            continue;
        gs_result result = {0};
        trial.result = &result;
        gs_link_row(&trial, operation, gs_group_names[group], gs_link_bytes(&link));
        if (group != GS_GROUP_WORLD)
            GS_ROW_SET(&result.row, grid, gs_grid_format(link.grid).text);
        gs_outlet_announce(&r->outlet, &result.row, 0);
        gs_status status = gs_link_run(&trial, &link);
        if (status == GS_OK)
            status = gs_outlet_keep(&r->outlet, &result);
        gs_result_free(&result);
        GS_TRY(status);
    }
    return GS_OK;
}

/* After the matrix's own row, one for each level that has pairs. */
static gs_status keep_levels(run *r, gs_trial trial, const gs_pair typical[GS_LEVELS])
{
    const gs_world *world = r->session->world;
    const gs_row *all = &trial.result->row;
    const bool has[GS_LEVELS] = {world->nodes<world->size, world->nodes> 1};
    for (int level = 0; level < GS_LEVELS; level++) {
        if (!has[level] || strcmp(all->status, "ok") != 0)
            continue;
        gs_result result = {0};
        trial.result = &result;
        gs_link_row(&trial, GS_LINK_MATRIX, level == GS_INTRA ? "intra-node" : "inter-node",
                    all->bytes);
        if (level == GS_INTRA)
            GS_ROW_SET(&result.row, path_intra, all->path_intra);
        else
            GS_ROW_SET(&result.row, path_inter, all->path_inter);
        result.row.verified = all->verified;
        result.row.latency_s = typical[level].latency_s;
        result.row.bandwidth = result.row.bus_bandwidth = typical[level].bandwidth;
        GS_TRY(gs_outlet_keep(&r->outlet, &result));
    }
    return GS_OK;
}

static gs_status run_matrix(run *r, gs_trial trial)
{
    const gs_world *world = r->session->world;
    if (r->counting) {
        r->total += 1 + (world->nodes < world->size) + (world->nodes > 1);
        return GS_OK;
    }
    int64_t bytes =
        gs_min(gs_min(MATRIX_BYTES, r->launch->settings.last_bytes), r->session->machine.memory);
    gs_result result = {0};
    gs_pair typical[GS_LEVELS] = {{0}};
    trial.result = &result;
    gs_link_row(&trial, GS_LINK_MATRIX, "world", gs_max(4, bytes / 4 * 4));
    gs_outlet_announce(&r->outlet, &result.row, INFINITY);
    gs_status status = gs_pairs_matrix(&trial, typical);
    if (status == GS_OK)
        status = gs_outlet_keep(&r->outlet, &result);
    if (status == GS_OK)
        status = keep_levels(r, trial, typical);
    gs_result_free(&result);
    return status;
}

static gs_status run_all(run *r)
{
    unsigned chosen;
    GS_TRY(read_operations(&r->launch->arguments, &chosen));
    for (int i = 0; i < r->launch->sweep.count; i++) {
        const gs_request *request = &r->launch->sweep.requests[i];
        GS_TRY(gs_request_check(request, r->session->device.kind, r->session->world->size));
        const gs_trial trial = {
            .session = r->session, .request = request, .observer = &r->outlet.observer};
        for (int operation = 0; operation < GS_LINK_MATRIX; operation++)
            for (int group = 0; group < GS_GROUPS; group++)
                if (chosen >> operation & r->launch->settings.groups >> group & 1)
                    GS_TRY(run_sizes(r, trial, (gs_link_operation)operation, group));
        if (chosen >> GS_LINK_MATRIX & 1)
            GS_TRY(run_matrix(r, trial));
    }
    return r->total > 0 ? GS_OK
                        : GS_FAIL(GS_ERR_INPUT, "no size gives each rank 4 bytes; raise -e");
}

static gs_status run_links(gs_session *session, const gs_launch *launch)
{
    run r = {session, launch, .counting = true};
    GS_TRY(gs_world_agree(session->world, run_all(&r)));
    r.counting = false;
    gs_status status = gs_outlet_open(&r.outlet, session, launch,
                                      (gs_printer){.format = launch->settings.format}, r.total);
    return gs_outlet_close(&r.outlet, status == GS_OK ? run_all(&r) : status);
}

gs_status gs_command_links(int argc, char **argv)
{
    static const gs_measuring_command links = {&gs_links_syntax, prepare, run_links};
    return gs_measuring_main(&links, argc, argv);
}
