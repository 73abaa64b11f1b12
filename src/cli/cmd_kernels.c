/* gemmscale kernels: what each device can do by itself, on all ranks at once. */
#include <math.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "cli/commands.h"
#include "cli/driver.h"
#include "microbench/roofline.h"
#include "microbench/run_kernel.h"
#include "options/kernel_cases.h"

typedef struct {
    gs_trial trial; /* without a result */
    double peak_tflops;
    gs_suite suite;
    gs_row *rows; /* for each of its cases */
    gs_result_sink sink;
} run;

static gs_status prepare(gs_launch *launch, gs_world *world)
{
    return gs_world_agree(world, gs_kernels_read(&launch->sweep, launch->arguments, world->prints));
}

static gs_status keep(void *context, gs_result *result)
{
    run *r = context;
    if (r->peak_tflops > 0)
        result->row.peak_share = result->row.tflops / r->peak_tflops;
    return gs_result_sink_keep(&r->sink, result);
}

static gs_status run_case(run *r, int place)
{
    const gs_kernel_case *c = &r->suite.cases[place].c;
    GS_SCOPED(gs_result) result = {0};
    gs_trial trial = r->trial;
    trial.result = &result;
    gs_kernel_row(&trial, c);
    /* Publishing in the middle of a sustained run would let rank 0's device rest. */
    gs_result_sink_announce(&r->sink, &result.row, c->kernel->sustained ? INFINITY : 0);
    GS_TRY(gs_kernel_run(&trial, c));
    r->rows[place] = result.row;
    gs_suite_compare(&r->suite, place, r->rows);
    result.row = r->rows[place];
    return keep(r, &result);
}

static gs_status run_all(run *r, const gs_launch *launch)
{
    const gs_printer printer = {.format = launch->settings.format,
                                .shows_peak = r->peak_tflops > 0};
    GS_TRY(gs_result_sink_open(&r->sink, r->trial.session, launch, printer, r->suite.count));
    r->trial.observer = &r->sink.observer;
    for (int i = 0; i < r->suite.count; i++)
        GS_TRY(run_case(r, i));
    return r->suite.roofline ? gs_roofline(r->trial, &r->suite, r->rows, keep, r) : GS_OK;
}

static gs_status list_cases(run *r, const gs_launch *launch)
{
    const gs_kernel_site site = gs_kernel_site_of(r->trial.session);
    GS_TRY(gs_request_check(r->trial.request, site.device, r->trial.session->world->size));
    GS_TRY(gs_kernels_list(&launch->arguments, &site, &r->suite));
    r->rows = calloc((size_t)r->suite.count, sizeof *r->rows);
    return r->rows ? GS_OK : GS_NO_MEMORY();
}

static gs_status run_kernels(gs_session *session, const gs_launch *launch)
{
    run r = {.trial = {.session = session, .request = &launch->sweep.requests[0]},
             .peak_tflops = launch->settings.peak_tflops};
    gs_status status = gs_world_agree(session->world, list_cases(&r, launch));
    if (status == GS_OK)
        status = gs_result_sink_close(&r.sink, run_all(&r, launch));
    free(r.rows);
    gs_suite_free(&r.suite);
    return status;
}

const gs_driver_command gs_kernels_command = {&gs_kernels_syntax, prepare, run_kernels};
