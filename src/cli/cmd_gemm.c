/* gemmscale gemm and contract: time every case of a sweep on the ranks of this job. */
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/driver.h"
#include "device/arena.h"
#include "options/suites/suites.h"
#include "plan/select/node_mapping.h"
#include "run/apply_tuning.h"
#include "run/check/dump.h"
#include "run/gemm/gemm.h"
#include "run/links/pairs.h"

typedef struct {
    gs_session *session;
    const gs_launch *launch;
    gs_result_sink sink;
    gs_dump *dump; /* rank 0's */
} run;

static gs_status check_dump(const gs_request *request, const gs_resolved_case *resolved)
{
    if (gs_request_replays(request))
        return GS_FAIL(GS_ERR_INPUT, "--dump needs a real product, and --replay makes none");
    for (int o = 0; o < GS_OPERANDS; o++)
        if (gs_problem_elements(&resolved->problem, o) > GS_MAX_DUMP_ELEMENTS)
            return GS_FAIL(GS_ERR_INPUT, "--dump is for small cases: %" PRId64 " elements a %s",
                           GS_MAX_DUMP_ELEMENTS, request->spec.contraction ? "tensor" : "matrix");
    return GS_OK;
}

/* A launch with --dump has only one case, so any refusal here ends the launch. */
static gs_status fit_case(const run *r, const gs_request *request, gs_resolved_case *resolved)
{
    GS_TRY(gs_request_resolve_here(request, r->session, resolved));
    return r->launch->settings.dump ? check_dump(request, resolved) : GS_OK;
}

/*
 * A sweep skips the cases that cannot run, and is refused if none can. `most_bytes` gets the memory
 * of the largest case that can.
 */
static gs_status fit_all(const run *r, gs_resolved_case *resolved, int64_t *most_bytes)
{
    const gs_sweep *sweep = &r->launch->sweep;
    *most_bytes = -1;
    for (int i = 0; i < sweep->count; i++) {
        const gs_request tuned_request = gs_apply_tuning_here(&sweep->requests[i], r->session);
        if (fit_case(r, &tuned_request, resolved) == GS_OK)
            *most_bytes = gs_max(*most_bytes, resolved->memory);
    }
    if (*most_bytes >= 0)
        return GS_OK;
    gs_status status = fit_case(r, &sweep->requests[0], resolved);
    if (sweep->count > 1)
        gs_error_set("none of the %d cases can run; the first: %s", sweep->count, gs_error());
    return status;
}

static gs_status run_case(run *r, const gs_request *asked, gs_result *result)
{
    gs_session *session = r->session;
    const gs_request tuned_request = gs_apply_tuning_here(asked, session),
                     *request = &tuned_request;
    gs_row *row = &result->row;
    gs_resolved_case resolved;
    gs_status fitted = gs_request_start(request, session, &resolved, row);
    if (fitted == GS_ERR_RUN)
        return fitted;
    result->seed = request->seed;
    if (fitted == GS_OK) {
        /* Setting up and one iteration pass before the next chance to publish. */
        gs_result_sink_announce(
            &r->sink, row,
            4 * gs_cost_rough(&resolved.problem, &session->machine, &resolved.params));
        GS_TRY(gs_gemm_case_run(&(gs_trial){.session = session,
                                            .request = request,
                                            .resolved = &resolved,
                                            .observer = &r->sink.observer,
                                            .dumps = r->launch->settings.dump != NULL,
                                            .dump = r->dump,
                                            .result = result}));
    }
    GS_TRY(gs_result_sink_keep(&r->sink, result));
    if (!r->launch->settings.dump || row->iterations <= 0)
        return GS_OK;
    return gs_world_agree(session->world, r->dump ? gs_dump_publish(r->dump) : GS_OK);
}

static gs_status run_cases(run *r)
{
    gs_world *world = r->session->world;
    const gs_settings *settings = &r->launch->settings;
    const gs_sweep *sweep = &r->launch->sweep;
    gs_resolved_case only; /* --dump takes one case */
    int64_t bytes;
    GS_TRY(gs_world_agree(world, fit_all(r, &only, &bytes)));
    gs_arena_reserve(&r->session->device, bytes);
    if (!r->session->probed) {
        /* The first case may be one that is skipped for asking the host for NCCL. */
        bool on_gpus = r->session->device.kind == GS_DEVICE_CUDA;
        r->session->probed = true;
        gs_request like = gs_apply_tuning_here(&sweep->requests[0], r->session);
        like.transport = on_gpus ? like.transport : GS_AUTO;
        GS_TRY(gs_pairs_probe(r->session, &like));
    }
    bool dumps = settings->dump && world->rank == 0;
    GS_TRY(gs_world_agree(
        world, dumps ? gs_dump_create(&r->dump, settings->dump, settings->overwrite, &only.given)
                     : GS_OK));
    GS_TRY(gs_result_sink_open(&r->sink, r->session, r->launch,
                               gs_printer_for(settings->format, sweep, false), sweep->count));
    for (int i = 0; i < sweep->count; i++) {
        gs_result result = {0};
        gs_status status = run_case(r, &sweep->requests[i], &result);
        gs_result_free(&result);
        GS_TRY(status);
    }
    return GS_OK;
}

gs_status gs_multiply_run(gs_session *session, const gs_launch *launch)
{
    run r = {session, launch, .dump = NULL};
    gs_status status = gs_result_sink_close(&r.sink, run_cases(&r));
    if (r.dump)
        gs_dump_close(r.dump);
    return status;
}

gs_status gs_command_gemm(int argc, char **argv)
{
    static const gs_driver_command gemm = {&gs_gemm_syntax, gs_launch_sweep, gs_multiply_run};
    return gs_driver_main(&gemm, argc, argv);
}

gs_status gs_command_contract(int argc, char **argv)
{
    static const gs_driver_command contract = {&gs_contract_syntax, gs_launch_sweep,
                                               gs_multiply_run};
    return gs_driver_main(&contract, argc, argv);
}
