/* gemmscale gemm: times every case of a sweep on the ranks of this job. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/recorder.h"
#include "cli/version.h"
#include "comm/launcher.h"
#include "plan/cost.h"
#include "run/collect.h"
#include "run/trial.h"

const gs_syntax gs_gemm_syntax = {
    "gemm", GS_OPTION_OF_GEMM, NULL,
    "Time C = alpha op(A) op(B) + beta C on all ranks of this job, and check the result."
    "\vSizes may be written 4096, 4Ki, 4k, 2^12 or 1e6. Example:\n"
    "  mpirun -np 4 gemmscale gemm -n 8Ki:32Ki:x2 --type f64,bf16 -o run.h5"};

typedef struct {
    gs_session *session;
    const gs_launch *launch;
    gs_recorder *recorder; /* these two are rank 0's */
    gs_dump *dump;
    int skipped, failed, wrong, wrong_path;
} run;

static gs_status fit_case(const run *r, const gs_request *request, gs_fit *fit)
{
    const gs_session *session = r->session;
    if (!session->has_type[request->gemm.type])
        return GS_FAIL(GS_ERR_INPUT, "not every GPU of this job has tensor cores for %s",
                       gs_types[request->gemm.type].name);
    GS_TRY(gs_request_fit(request, session->device.kind, &session->machine, session->world->size,
                          fit));
    for (int o = 0; o < GS_OPERANDS && r->launch->settings.dump; o++)
        if (gs_problem_elements(&fit->problem, o) > GS_MAX_DUMP_ELEMENTS)
            return GS_FAIL(GS_ERR_INPUT, "--dump is for small cases: %" PRId64 " elements a matrix",
                           GS_MAX_DUMP_ELEMENTS);
    return GS_OK;
}

/* A sweep skips what cannot run. Where that is everything, the launch is refused. */
static gs_status check_any_fits(const run *r)
{
    const gs_sweep *sweep = &r->launch->sweep;
    gs_fit fit;
    for (int i = 0; i < sweep->count; i++)
        if (fit_case(r, &sweep->requests[i], &fit) == GS_OK)
            return GS_OK;
    gs_status status = fit_case(r, &sweep->requests[0], &fit);
    if (sweep->count > 1)
        gs_error_set("none of the %d cases can run; the first: %s", sweep->count, gs_error());
    return status;
}

static void introduce(const run *r)
{
    const gs_session *session = r->session;
    const gs_world *world = session->world;
    char threads[64] = "";
    if (session->device.kind == GS_DEVICE_HOST)
        gs_text_append(threads, sizeof threads, ", %d BLAS thread%s a rank",
                       session->device.threads, session->device.threads == 1 ? "" : "s");
    gs_log("%d rank%s on %d node%s, device %s (%s%s), %s a rank; writing %s", world->size,
           world->size == 1 ? "" : "s", world->nodes, world->nodes == 1 ? "" : "s",
           gs_device_names[session->device.kind], session->device.name, threads,
           gs_format_bytes(session->machine.memory).text, r->recorder->path);
    if (session->mixed)
        gs_log("the ranks' devices are not all the same model");
    if (session->transport_settings.gpus_shared)
        gs_log("ranks take turns on a GPU, so these times say nothing about scaling");
    if (session->oversubscribed)
        gs_log("there are more ranks than cores, so these times say nothing about scaling");
    else if (!session->spare_core && world->size > 1 && session->device.kind == GS_DEVICE_CUDA)
        gs_log("a rank has one core, which NCCL's and MPI's threads must share; give it two or "
               "more (srun --cpus-per-task, mpirun --bind-to none)");
}

static gs_status open_files(run *r)
{
    const gs_launch *launch = r->launch;
    if (launch->settings.dump)
        GS_TRY(gs_dump_create(&r->dump, launch->settings.dump, launch->settings.overwrite));
    gs_provenance provenance = {0};
    gs_version_describe(&provenance, launch->argc, launch->argv);
    gs_session_describe(r->session, &provenance);
    gs_status status =
        gs_recorder_open(r->recorder, &launch->settings, &launch->sweep, &provenance);
    gs_provenance_free(&provenance);
    if (status == GS_OK)
        introduce(r);
    return status;
}

static void observe(void *recorder, const char *phase, int64_t done)
{
    if (!recorder)
        return;
    gs_recorder_tend(recorder, 0);
    gs_progress_phase(&((gs_recorder *)recorder)->progress, phase, done);
}

static gs_status keep(run *r, const gs_result *result)
{
    const gs_row *row = &result->row;
    /* In a table the note stands beside the row; in CSV or JSON it is easily missed. */
    if (row->note[0] && r->launch->settings.format != GS_FORMAT_TABLE) {
        gs_progress_clear(&r->recorder->progress);
        gs_log("%s %s %s: %s", row->extents, row->type, row->status, row->note);
    }
    GS_TRY(gs_recorder_add(r->recorder, result));
    return r->dump && row->iterations > 0 ? gs_dump_publish(r->dump) : GS_OK;
}

static gs_status run_case(run *r, int number, gs_result *result)
{
    gs_session *session = r->session;
    const gs_request *request = &r->launch->sweep.requests[number];
    gs_fit fit;
    gs_status fitted = fit_case(r, request, &fit);
    if (fitted == GS_ERR_RUN)
        return fitted;
    gs_row *row = &result->row;
    gs_request_row(request, session->device.kind, session->world->size,
                   fitted == GS_OK ? &fit : NULL, row);
    gs_request_place(request, session, row);
    gs_system_name(&r->launch->settings, row);
    result->seed = request->seed;
    if (fitted == GS_OK) {
        if (r->recorder) {
            /* Setting up and one iteration pass before the next chance to publish. */
            gs_recorder_tend(r->recorder,
                             4 * gs_cost_rough(&fit.problem, &session->machine, &fit.choice));
            gs_progress_case(&r->recorder->progress, number + 1, row);
        }
        const gs_observer observer = {observe, r->recorder};
        GS_TRY(gs_trial_run(&(gs_trial){session, request, &fit, &observer,
                                        r->launch->settings.dump != NULL, r->dump, result}));
    }
    r->skipped += strcmp(row->status, "skipped") == 0;
    r->failed += strcmp(row->status, "failed") == 0;
    r->wrong_path += strcmp(row->status, "wrong-path") == 0;
    r->wrong += strcmp(row->status, "wrong") == 0;
    return gs_world_agree(session->world, r->recorder ? keep(r, result) : GS_OK);
}

static gs_status run_cases(run *r)
{
    gs_world *world = r->session->world;
    GS_TRY(gs_world_agree(world, check_any_fits(r)));
    GS_TRY(gs_world_agree(world, r->recorder ? open_files(r) : GS_OK));
    for (int i = 0; i < r->launch->sweep.count; i++) {
        gs_result result = {0};
        gs_status status = run_case(r, i, &result);
        gs_result_free(&result);
        GS_TRY(status);
    }
    return gs_world_agree(world, r->recorder ? gs_recorder_close(r->recorder, true) : GS_OK);
}

static gs_status verdict(const run *r)
{
    int total = r->launch->sweep.count;
    if (r->skipped > 0 && r->recorder)
        gs_log("%d of %d cases were skipped", r->skipped, total);
    if (r->wrong > 0)
        return GS_FAIL(GS_ERR_CHECK, "%d of %d cases gave a wrong result", r->wrong, total);
    if (r->wrong_path > 0)
        return GS_FAIL(GS_ERR_CHECK, "%d of %d cases did not take the path that was asked for",
                       r->wrong_path, total);
    if (r->failed > 0)
        return GS_FAIL(GS_ERR_RUN, "%d of %d cases failed", r->failed, total);
    return GS_OK;
}

gs_status gs_gemm_run(gs_session *session, const gs_launch *launch)
{
    gs_recorder recorder = {0};
    run r = {session, launch, .recorder = session->world->rank == 0 ? &recorder : NULL};
    gs_status status = run_cases(&r);
    gs_recorder_close(&recorder, false);
    if (r.dump)
        gs_dump_close(r.dump);
    return status == GS_OK ? gs_world_agree(session->world, verdict(&r)) : status;
}

static gs_status run_in_world(gs_launch *launch, gs_world *world)
{
    GS_TRY(gs_launch_share(launch, world));
    gs_session session;
    gs_status status = gs_session_open(&session, world, &launch->settings.session);
    if (status == GS_OK)
        status = gs_gemm_run(&session, launch);
    if (status == GS_OK || world->failure_shared)
        gs_session_close(&session);
    return status;
}

gs_status gs_command_gemm(int argc, char **argv)
{
    gs_launch launch;
    gs_status read = gs_launch_read(&launch, &gs_gemm_syntax, argc, argv);
    gs_launcher launcher = gs_launcher_find();
    if (launch.arguments.help && launcher.rank == 0)
        gs_arguments_help(&gs_gemm_syntax);
    if (read != GS_OK && !launcher.found)
        gs_log("%s", gs_error());
    if (launch.arguments.help || (read != GS_OK && !launcher.found))
        return read;

    /* A closed pipe or a full quota is then an error that we can report, and the file is kept. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    gs_print_reserve_stdout();
    /* Even a bad option starts MPI, or the first rank to exit would have rank 0 killed unheard. */
    gs_world world;
    gs_status status = gs_world_open(&world, launch.settings.timeout_s);
    if (status == GS_OK)
        status = gs_world_agree(&world, read);
    if (status == GS_OK)
        status = run_in_world(&launch, &world);
    gs_world_close(&world, status);
    gs_launch_free(&launch);
    return status;
}
