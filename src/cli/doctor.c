/* gemmscale doctor: where each rank runs, which link it uses, and what is doubtful about that. */
#include <string.h>

#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/version.h"
#include "run/health.h"
#include "run/links.h"

const gs_syntax gs_doctor_syntax = {
    "doctor", GS_OPTION_OF_DOCTOR, NULL,
    "Show each rank's host, GPU, CPUs and observed path, and warn of "
    "what would spoil a measurement."
    "\vStart it exactly as you would start gemm. It writes no file."};

enum { RANKS_SHOWN = 32 };

static gs_status prepare(gs_launch *launch, gs_world *world)
{
    launch->settings.session.share_gpu = true; /* it is one of the things to report */
    gs_arguments arguments = launch->arguments;
    arguments.text[gs_option_find("iterations")] = "2";
    arguments.text[gs_option_find("warmup")] = "0";
    return gs_world_agree(world, gs_sweep_expand_sizeless(&launch->sweep, arguments));
}

static const char *or_dash(const char *text)
{
    return text[0] ? text : "-";
}

static void show_versions(gs_session *session, FILE *out)
{
    gs_provenance provenance = {0};
    gs_session_describe(session, &provenance);
    fprintf(out, "%-16s %s (%s)\n%-16s %s, %s\n", "gemmscale", gs_version, gs_commit, "device",
            gs_device_names[session->device.kind], session->device.name);
    for (int i = 0; i < provenance.count; i++)
        fprintf(out, "%-16s %s\n", provenance.facts[i].name, provenance.facts[i].text);
    fprintf(out, "%-16s %s\n\n", "link_rates", or_dash(session->places[0].link_rates));
    gs_provenance_free(&provenance);
}

static void show_ranks(const gs_session *session, FILE *out)
{
    static const char line[] = "%5s  %-16s %-24s %-13s %-8s %-12s %s\n";
    fprintf(out, line, "rank", "host", "gpu", "pci", "gpu numa", "cpus", "numa");
    int ranks = session->world->size;
    for (int r = 0; r < gs_min(ranks, RANKS_SHOWN); r++) {
        const gs_rank_place *p = &session->places[r];
        fprintf(out, line, gs_format_real(r).text, p->host, or_dash(p->gpu_name), or_dash(p->pci),
                or_dash(p->gpu_numa), p->cpus, or_dash(p->numa));
    }
    if (ranks > RANKS_SHOWN)
        fprintf(out, "and %d more, which the warnings cover too\n", ranks - RANKS_SHOWN);
}

static void ignore(void *context, const char *phase, int64_t done)
{
    (void)context;
    (void)phase;
    (void)done;
}

/* A small all-gather, to see its path and check its data. */
static gs_status try_transport(gs_session *session, const gs_request *request, int *warnings,
                               bool *failed)
{
    int ranks = session->world->size;
    GS_TRY(gs_world_agree(session->world, gs_request_check(request, session->device.kind, ranks)));
    gs_result result = {0};
    const gs_trial trial = {.session = session,
                            .request = request,
                            .observer = &(gs_observer){ignore, NULL},
                            .result = &result};
    const gs_link_case link = {
        GS_LINK_ALL_GATHER, {{1, ranks, 1}}, GS_AXIS_Q, ranks * (256 * GS_KIB)};
    const gs_row *row = &result.row;
    gs_link_row(&trial, link.operation, "world", link.bytes);
    gs_status status = gs_link_run(&trial, &link);
    gs_result_free(&result);
    GS_TRY(status);
    *failed = *failed || strcmp(row->status, "ok") != 0;
    if (!session->world->speaks)
        return GS_OK;
    fprintf(gs_print_stream(), "\n%s: within nodes %s, between nodes %s; %s\n", row->transport,
            or_dash(row->path_intra), or_dash(row->path_inter), row->status);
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
    if (world->speaks) {
        show_versions(session, gs_print_stream());
        show_ranks(session, gs_print_stream());
        GS_TRY(gs_print_flush());
        warnings = gs_health_warn(session);
    }
    for (int i = 0; i < launch->sweep.count && world->size > 1; i++)
        GS_TRY(try_transport(session, &launch->sweep.requests[i], &warnings, &failed));
    GS_TRY(gs_world_broadcast(world, &warnings, sizeof warnings));
    if (failed || (warnings > 0 && launch->settings.strict))
        return gs_world_agree(
            world, GS_FAIL(GS_ERR_CHECK, "%d warning%s", warnings, warnings == 1 ? "" : "s"));
    if (world->speaks && warnings == 0)
        gs_log("no warnings");
    return GS_OK;
}

gs_status gs_command_doctor(int argc, char **argv)
{
    static const gs_measuring_command doctor = {&gs_doctor_syntax, prepare, examine};
    return gs_measuring_main(&doctor, argc, argv);
}
