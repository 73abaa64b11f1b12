/* gemmscale doctor: where each rank runs, which link it uses, and what is doubtful about that. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/driver.h"
#include "cli/version.h"
#include "run/copy_engines.h"
#include "run/links/links.h"
#include "run/setup/checkup.h"
#include "run/setup/health.h"
#include "run/setup/wear.h"

enum { LINES_SHOWN = 32, RATES_SHOWN = 4 };

static gs_status prepare(gs_launch *launch, gs_world *world)
{
    launch->settings.session.share_gpu = true; /* it is one of the things to report */
    gs_arguments arguments = launch->arguments;
    gs_arguments_default(&arguments, "iterations", "2");
    gs_arguments_default(&arguments, "warmup", "0");
    return gs_world_agree(world, gs_sweep_expand_sizeless(&launch->sweep, arguments));
}

static const char *or_dash(const char *text)
{
    return text[0] ? text : "-";
}

static void show_versions(gs_session *session, FILE *out)
{
    GS_SCOPED(gs_provenance) provenance = {0};
    gs_session_describe(session, &provenance);
    fprintf(out, "%-16s %s (%s)\n%-16s %s, %s\n", "gemmscale", gs_version, gs_commit, "device",
            gs_device_names[session->device.kind], session->device.name);
    for (int i = 0; i < provenance.count; i++)
        fprintf(out, "%-16s %s\n", provenance.facts[i].name, provenance.facts[i].text);
}

/* Counters are shown since they began, which tells which of them can be read here. */
static void show_wear(const gs_session *session, FILE *out)
{
    const gs_wear wear = gs_telemetry_wear(&session->telemetry);
    GS_AUTO_FREE char *text = gs_text_empty();
    for (int i = 0; i < GS_WEAR_KINDS; i++)
        if (!isnan(wear.of[i]))
            gs_text_join(&text, " ", "%s=%.0f", gs_wear_kinds[i].name, wear.of[i]);
    if (text[0])
        fprintf(out, "%-16s %s\n", "gpu_of_rank_0", text);
}

static int by_rates(const gs_rank_place *a, const gs_rank_place *b)
{
    return strcmp(a->link_rates, b->link_rates);
}

static void show_rates(const gs_session *session, FILE *out)
{
    int count;
    GS_AUTO_FREE gs_rank_kind *kinds = gs_health_kinds(session, by_rates, &count);
    for (int i = 0; i < count; i++) {
        if (i >= RATES_SHOWN - 1 && i < count - 1)
            continue;
        GS_AUTO_FREE char *name = gs_health_name(session, kinds[i]);
        fprintf(out, "%-16s %s", "link_rates", or_dash(session->places[kinds[i].first].link_rates));
        if (count > 1)
            fprintf(out, " (%s)", name);
        fputc('\n', out);
    }
    if (count > RATES_SHOWN)
        fprintf(out, "%-16s and %d other kinds\n", "", count - RATES_SHOWN);
}

/* The PCI address is not compared, since it may differ between nodes that are otherwise alike. */
static int by_hardware(const gs_rank_place *a, const gs_rank_place *b)
{
    int order = strcmp(a->gpu_name, b->gpu_name);
    order = order ? order : strcmp(a->gpu_numa, b->gpu_numa);
    order = order ? order : strcmp(a->cpus, b->cpus);
    return order ? order : strcmp(a->numa, b->numa);
}

#define RANK_LINE "%5s  %-16s %-24s %-13s %-8s %-12s %s"

static void show_kind(const gs_session *session, gs_rank_kind kind, FILE *out)
{
    const gs_rank_place *p = &session->places[kind.first];
    GS_AUTO_FREE char *rank = gs_text_format("%d", kind.first);
    fprintf(out, RANK_LINE, rank, p->host, or_dash(p->gpu_name), or_dash(p->pci),
            or_dash(p->gpu_numa), p->cpus, or_dash(p->numa));
    if (kind.count > 1)
        fprintf(out, "  and %d more like it", kind.count - 1);
    fputc('\n', out);
}

static void show_ranks(const gs_session *session, bool all, FILE *out)
{
    fprintf(out, "\n" RANK_LINE "\n", "rank", "host", "gpu", "pci", "gpu numa", "cpus", "numa");
    if (all || session->world->size <= LINES_SHOWN) {
        for (int r = 0; r < session->world->size; r++)
            show_kind(session, (gs_rank_kind){r, 1}, out);
        return;
    }
    int count;
    GS_AUTO_FREE gs_rank_kind *kinds = gs_health_kinds(session, by_hardware, &count);
    for (int i = 0; i < count && i < LINES_SHOWN; i++)
        show_kind(session, kinds[i], out);
    fprintf(out, "%d of %d kinds of rank, the rarest first; --all lists every rank\n",
            (int)gs_min(count, LINES_SHOWN), count);
}

static void ignore(void *context, const char *phase, int64_t done)
{
    (void)context;
    (void)phase;
    (void)done;
}

/* The case's cost must not grow with the job. Over MPI an all-gather would connect every pair. */
static gs_link_case small_case(gs_transport_kind transport, int ranks)
{
    gs_link_case link = {.operation = GS_LINK_SEND_RECEIVE,
                         .grid = {.side = {1, ranks, 1}},
                         .axis = GS_AXIS_Q,
                         .bytes = GS_MIB,
                         .transport = transport};
    if (transport == GS_TRANSPORT_NCCL) {
        link.operation = GS_LINK_ALL_GATHER;
        link.bytes = gs_min(ranks * (256 * GS_KIB), 16 * GS_MIB);
    }
    return link;
}

/* Moves a little data, to see its path and check it. */
static gs_status try_transport(gs_session *session, const gs_request *request, int *warnings,
                               bool *failed)
{
    int ranks = session->world->size;
    GS_TRY(gs_world_agree(session->world, gs_request_check(request, session->device.kind, ranks)));
    GS_TRY(gs_session_find_copy_engines(session, request, 1));
    GS_SCOPED(gs_result) result = {0};
    const gs_trial trial = {.session = session,
                            .request = request,
                            .observer = &(gs_observer){ignore, NULL},
                            .result = &result};
    const gs_link_case link = small_case(gs_request_library(request, session->device.kind), ranks);
    const gs_row *row = &result.row;
    gs_link_row(&trial, link.operation, "world", gs_link_bytes(&link));
    GS_TRY(gs_link_run(&trial, &link));
    *failed = *failed || row->status != GS_ROW_OK;
    if (!session->world->prints)
        return GS_OK;
    fprintf(gs_print_stream(), "\n%s: within nodes %s, between nodes %s%s%s; %s\n", row->transport,
            or_dash(row->path_intra), or_dash(row->path_inter),
            row->interfaces[0] ? ", through " : "", row->interfaces,
            gs_row_name(row, &row->status));
    GS_TRY(gs_print_flush());
    if (row->note[0])
        gs_log("%s", row->note);
    *warnings += row->note[0] != '\0';
    return GS_OK;
}

static gs_status examine(gs_session *session, const gs_launch *launch)
{
    gs_world *world = session->world;
    int warnings = 0;
    bool failed = false;
    if (world->prints) {
        show_versions(session, gs_print_stream());
        show_wear(session, gs_print_stream());
        show_rates(session, gs_print_stream());
        show_ranks(session, launch->settings.all, gs_print_stream());
        GS_TRY(gs_print_flush());
        warnings = gs_health_warn(session);
    }
    gs_wear wear;
    GS_TRY(gs_wear_read(session, &wear));
    GS_TRY(gs_checkup(session, &wear, "", &warnings));
    for (int i = 0; i < launch->sweep.count && world->size > 1; i++)
        GS_TRY(try_transport(session, &launch->sweep.requests[i], &warnings, &failed));
    GS_TRY(gs_world_broadcast(world, &warnings, sizeof warnings));
    if (failed || (warnings > 0 && launch->settings.strict))
        return gs_world_agree(
            world, GS_FAIL(GS_ERR_CHECK, "%d warning%s", warnings, warnings == 1 ? "" : "s"));
    if (world->prints && warnings == 0)
        gs_log("no warnings");
    return GS_OK;
}

const gs_driver_command gs_doctor_command = {&gs_doctor_syntax, prepare, examine};
