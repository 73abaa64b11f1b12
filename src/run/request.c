#include "run/request.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "comm/fabric/nccl_conf.h"
#include "plan/model/comm_lower_bound.h"
#include "run/arithmetic.h"
#include "run/tuning/setting_text.h"

#define CTAS "ctas="

gs_transport_kind gs_request_transport(const gs_request *request, gs_device_kind device)
{
    if (request->transport != GS_AUTO)
        return (gs_transport_kind)request->transport;
    return device == GS_DEVICE_CUDA ? GS_TRANSPORT_NCCL : GS_TRANSPORT_MPI;
}

int gs_request_ctas(const gs_request *request, const gs_tuned *tuned, gs_source *by)
{
    gs_found found = request->ctas_found;
    if (found.source == GS_BY_DEFAULT) /* an entry for any case holds for `links` too */
        found = gs_tuned_find(tuned, GS_TUNE_CTAS, &(gs_tuning_key){""});
    int64_t ctas = request->ctas;
    if (ctas == GS_NCCL_CHOOSES)
        found.source = gs_nccl_ctas_are_set() ? GS_BY_OPTION : GS_BY_DEFAULT;
    else if (ctas > 0 || gs_nccl_ctas_are_set())
        found.source = GS_BY_OPTION;
    else if (found.setting.text[0])
        gs_setting_ctas(found.setting.text, &ctas);
    if (by)
        *by = found.source;
    return gs_nccl_ctas((int)ctas);
}

void gs_request_keep_channels(const gs_transport *transport, gs_row *row)
{
    if (transport->channels == 0 || row->channels != GS_UNKNOWN)
        return;
    row->channels = transport->channels;
    char settings[sizeof row->settings];
    gs_text_copy(settings, sizeof settings, row->settings);
    const char *count = strstr(settings, CTAS);
    if (!count || !isdigit((unsigned char)count[strlen(CTAS)]))
        return;
    count += strlen(CTAS);
    row->settings[count - settings] = '\0';
    gs_text_append(row->settings, sizeof row->settings, "%d%s", transport->channels,
                   count + strcspn(count, " "));
}

gs_machine gs_request_machine(const gs_request *request, gs_device_kind device,
                              const gs_machine *machine)
{
    gs_machine used = *machine;
    used.network.direct = gs_request_transport(request, device) == GS_TRANSPORT_MPI;
    return used;
}

gs_status gs_request_check(const gs_request *request, gs_device_kind device, int ranks)
{
    if (gs_request_replays(request) && ranks > 1)
        return GS_FAIL(GS_ERR_INPUT, "--replay runs on one rank, and this job has %d", ranks);
    if (gs_request_replays(request) && request->requested.grid.side[GS_AXIS_P] > 0)
        return GS_FAIL(GS_ERR_INPUT, "--replay names the grid; leave out --grid");
    if (request->transport == GS_TRANSPORT_NCCL && device != GS_DEVICE_CUDA)
        return GS_FAIL(GS_ERR_INPUT, "the nccl transport needs GPUs, and the device is the host; "
                                     "use --transport mpi");
    if (gs_max(request->timing.iterations, request->timing.warmup) > GS_MAX_SAMPLES / ranks)
        return GS_FAIL(GS_ERR_INPUT,
                       "--warmup and --iterations may be %" PRId64 " at most on %d ranks",
                       GS_MAX_SAMPLES / ranks, ranks);
    return GS_OK;
}

gs_status gs_request_resolve(const gs_request *request, gs_device_kind device,
                             const gs_machine *machine, int ranks, gs_resolved_case *resolved)
{
    GS_TRY(gs_request_check(request, device, ranks));
    const gs_machine used = gs_request_machine(request, device, machine);
    gs_plan_params requested = request->requested;
    requested.algorithm =
        requested.algorithm ? requested.algorithm : request->tuned_params.algorithm;
    requested.grid =
        requested.grid.side[GS_AXIS_P] > 0 ? requested.grid : request->tuned_params.grid;
    requested.panel = requested.panel > 0 ? requested.panel : request->tuned_params.panel;
    if (gs_request_replays(request)) {
        requested.grid = request->replay;
        ranks = gs_grid_ranks(requested.grid);
    }
    gs_status status = gs_case_resolve(&request->spec, &requested, &used, ranks, resolved);
    if (status == GS_ERR_INPUT && gs_request_replays(request))
        gs_error_set("on the grid of --replay %s: %s", gs_grid_format(requested.grid).text,
                     gs_error());
    return status;
}

static void set_requested(const gs_request *request, gs_row *row)
{
    const gs_plan_params *requested = &request->requested;
    bool grid_given = requested->grid.side[GS_AXIS_P] > 0;
    GS_ROW_SET(row, asked_grid, grid_given ? gs_grid_format(requested->grid).text : "auto");
    GS_ROW_SET(row, asked_algorithm, requested->algorithm ? requested->algorithm->name : "auto");
    GS_ROW_SET(row, asked_panel,
               requested->panel ? gs_format_real((double)requested->panel).text : "auto");
    GS_ROW_SET(row, asked_strategy, gs_strategy_names[requested->strategy]);
    bool asked = grid_given || requested->algorithm || requested->panel > 0;
    gs_row_tuned(row, GS_TUNE_PLAN,
                 asked && request->plan_by == GS_BY_DEFAULT ? GS_BY_OPTION : request->plan_by);
    GS_ROW_SET(row, scaling, gs_scaling_names[request->spec.scaling]);
    if (request->spec.scaling == GS_STRONG)
        return;
    row->weak_base = request->spec.weak_base;
    const char *letters = gs_case_letters(&request->spec);
    for (int i = 0; letters[i]; i++)
        if (gs_case_grows(&request->spec, i))
            gs_text_append(row->grow, sizeof row->grow, "%s%c", row->grow[0] ? "," : "",
                           letters[i]);
}

_Static_assert(sizeof((gs_row){0}.extents) >= GS_EXTENTS_TEXT_MAX, "extents would be cut");

static void set_sizes(const gs_problem *problem, gs_row *row)
{
    gs_problem_expr(problem, row->expr, sizeof row->expr);
    gs_problem_extents(problem, row->extents, sizeof row->extents);
    row->m = gs_problem_size(problem, GS_ROWS);
    row->n = gs_problem_size(problem, GS_COLUMNS);
    row->k = gs_problem_size(problem, GS_CONTRACTED);
    row->batch = gs_problem_size(problem, GS_BATCH);
}

void gs_request_row(const gs_request *request, gs_device_kind device, int ranks,
                    const gs_resolved_case *resolved, gs_row *row)
{
    const gs_case *spec = &request->spec;
    gs_row_clear(row);
    row->status = resolved ? GS_ROW_OK : GS_ROW_SKIPPED;
    if (!resolved)
        gs_row_note(row, "%s", gs_error());
    row->kind = spec->contraction ? GS_KIND_CONTRACT : GS_KIND_GEMM;
    GS_ROW_SET(row, name, request->name);
    GS_ROW_SET(row, type, gs_types[spec->type].name);
    GS_ROW_SET(row, out_type, gs_types[gs_case_out_type(spec)].name);
    GS_ROW_SET(row, op, spec->op);
    gs_row_host_arithmetic(device, spec->type, row);
    row->device = device;
    GS_ROW_SET(row, transport, gs_transport_names[gs_request_transport(request, device)]);
    GS_ROW_SET(row, interconnect, "default");
    if (gs_request_replays(request))
        ranks = gs_grid_ranks(request->replay);
    row->ranks = ranks;
    set_requested(request, row);
    if (spec->contraction) /* known even where weak scaling makes it too large */
        GS_ROW_SET(row, expr, gs_einsum_format(&spec->einsum).text);
    gs_problem problem;
    if (gs_case_describe(spec, row->problem, sizeof row->problem) == GS_OK &&
        gs_case_problem(spec, ranks, &problem) == GS_OK)
        set_sizes(&problem, row);
    if (!resolved)
        return;
    GS_ROW_SET(row, grid, gs_grid_format(resolved->params.grid).text);
    GS_ROW_SET(row, algorithm, resolved->params.algorithm->name);
    GS_ROW_SET(row, strategy, gs_strategy_names[resolved->params.strategy]);
    row->panel = resolved->depth;
    row->bytes_received = resolved->bytes_received;
    row->memory_bytes = resolved->memory;
    if (!gs_request_replays(request))
        GS_ROW_SET(row, placement, gs_grid_format_node(resolved->params.grid).text);
    double least = gs_least_bytes(&resolved->problem, ranks);
    if (least > 0)
        row->bytes_over_bound = (double)resolved->bytes_received / least;
    /* A large contraction can leave ranks idle too, if it is all batch, or its indices are short.
     */
    int idle = ranks - gs_plan_params_busy_ranks(&resolved->params, &resolved->problem);
    if (spec->contraction && idle > 0 && gs_problem_flops(&resolved->problem) > 0) {
        gs_row_note(row, "%d of %d ranks have no part of the product", idle, ranks);
    }
}

void gs_request_place(const gs_request *request, const gs_session *session, gs_row *row)
{
    row->mode = session->transport_settings.gpus_shared ? GS_MODE_SHARED_GPU : GS_MODE_MEASURED;
    GS_ROW_SET(row, device_name, session->mixed ? "mixed" : session->device.name);
    GS_ROW_SET(row, interconnect, session->interconnect->name);
    row->nodes = session->world->nodes;
    if (gs_request_replays(request)) {
        row->mode = GS_MODE_REPLAY;
        row->nodes = GS_UNKNOWN;
    }
    row->oversubscribed = session->oversubscribed;
    if (session->device.kind == GS_DEVICE_HOST)
        row->threads = session->device.threads;
    if (session->tuned->given)
        GS_ROW_SET(row, settings, GS_TUNED);
    if (!row->transport[0])
        return;
    const char *gap = row->settings[0] ? " " : "";
    if (gs_request_transport(request, session->device.kind) == GS_TRANSPORT_NCCL) {
        gs_source by;
        int ctas = gs_request_ctas(request, session->tuned, &by);
        /* One rank has no log to count its channels in, and must match the rest of its series. */
        if (ctas != GS_NCCL_CHOOSES && session->world->size == 1)
            ctas = gs_nccl_channels_for(ctas);
        gs_text_append(row->settings, sizeof row->settings, "%s" CTAS "%s", gap,
                       ctas == GS_NCCL_CHOOSES ? "nccl" : gs_format_real(ctas).text);
        gs_row_tuned(row, GS_TUNE_CTAS, by);
    } else {
        gs_text_append(row->settings, sizeof row->settings, "%smessage-size=%" PRId64 "%s", gap,
                       session->transport_settings.message_bytes,
                       session->transport_settings.staging_forced ? " mpi-staging" : "");
    }
    if (session->device.kind == GS_DEVICE_CUDA && row->kind != GS_KIND_LINKS)
        gs_row_cublas_arithmetic(request->spec.type, row);
}

gs_status gs_request_resolve_here(const gs_request *request, const gs_session *session,
                                  gs_resolved_case *resolved)
{
    if (!session->has_type[request->spec.type])
        return GS_FAIL(GS_ERR_INPUT, "not every GPU of this job has tensor cores for %s",
                       gs_types[request->spec.type].name);
    return gs_request_resolve(request, session->device.kind,
                              gs_request_replays(request) ? &session->replayed : &session->machine,
                              session->world->size, resolved);
}

gs_status gs_request_start(const gs_request *request, const gs_session *session,
                           gs_resolved_case *resolved, gs_row *row)
{
    gs_status status = gs_request_resolve_here(request, session, resolved);
    if (status != GS_OK)
        resolved->params.algorithm = NULL;
    gs_request_row(request, session->device.kind, session->world->size,
                   status == GS_OK ? resolved : NULL, row);
    gs_request_place(request, session, row);
    return status;
}
