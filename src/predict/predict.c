#include "predict/predict.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "plan/model/cost_local.h"

static const double TRUSTED = 1.05;

static gs_status rate(const gs_machine *rated, gs_forecast *f)
{
    f->machine = *rated;
    gs_plan_params params = f->resolved.params;
    return gs_cost_of_params(&f->resolved.problem, rated, 1, &params, &f->cost);
}

/* What a run makes of the options that `rated` favours. */
static gs_status find_best(const gs_planned_case *planned, const gs_case_site *site,
                           const gs_machine *rated, gs_forecast *f)
{
    gs_request request = *planned->request;
    request.requested = planned->requested;
    GS_TRY(gs_request_resolve(&request, site->device, rated, site->ranks, &f->resolved));
    request.requested.algorithm = f->resolved.params.algorithm;
    request.requested.grid = f->resolved.params.grid;
    if (request.requested.overlap != GS_OVERLAP_OFF)
        request.requested.panel = f->resolved.params.panel;
    GS_TRY(gs_request_resolve(&request, site->device, site->machine, site->ranks, &f->resolved));
    return rate(rated, f);
}

static void set_times(const gs_forecast *f, const gs_machine *machine, gs_row *row)
{
    const gs_problem *problem = &f->resolved.problem;
    double flops = gs_problem_flops(problem);
    row->time_s = f->cost.total;
    row->compute_only_s = f->cost.busy[GS_COMPUTATION];
    row->comm_only_s = f->cost.busy[GS_COMMUNICATION];
    if (row->time_s > 0)
        row->bound_share = fmax(row->compute_only_s, row->comm_only_s) / row->time_s;
    row->tflops = flops > 0 ? flops / row->time_s * 1e-12 : 0;
    if (flops == 0)
        return;
    const gs_plan_params *params = &f->resolved.params;
    double local_flops = flops;
    for (gs_role role = GS_ROWS; role <= GS_BATCH; role++)
        local_flops *= (double)gs_plan_params_size(params, problem, role) /
                       (double)gs_problem_size(problem, role);
    /* The fused kernel takes the shapes that suit no GEMM, for which the model of one is no
     * yardstick. A factor that was measured with packs is not a GEMM's. */
    if (params->strategy == GS_FUSED ||
        (problem->tensors && params->strategy != GS_GEMM && machine->speed_count > 0))
        return;
    row->local_tflops = local_flops / gs_local_deep_seconds(problem, params, machine) /
                        gs_local_factor(problem, params, f->resolved.depth, machine) * 1e-12;
    row->gemm_share = row->tflops / (double)row->ranks / row->local_tflops;
}

static void note_run(const gs_forecast *run, gs_row *row)
{
    gs_row_note(row,
                "give the run this grid, algorithm and panel; left to auto it takes %s %s with "
                "panel %" PRId64 ", and %s",
                run->resolved.params.algorithm->name,
                gs_grid_format(run->resolved.params.grid).text, run->resolved.depth,
                gs_format_seconds(run->cost.total).text);
}

gs_status gs_predict(const gs_request *request, gs_case_site site, const gs_machine *rated,
                     gs_row *row, gs_forecast *shown)
{
    bool has_rates = rated != site.machine;
    gs_machine machine = gs_request_machine(request, site.device, rated), typical = *site.machine;
    machine.nodes.ranks = typical.nodes.ranks = (int)gs_min(site.ranks, typical.nodes.ranks);
    typical.copy_engines = rated->copy_engines;
    site.machine = &typical;
    gs_planned_case planned;
    GS_TRY(gs_planned_case_make(request, &site, &planned));
    gs_forecast run = {.resolved = planned.resolved}, best;
    gs_status status =
        planned.runs ? rate(&machine, &run) : GS_FAIL(GS_ERR_INPUT, "%s", planned.refusal);
    bool differs = false;
    if (status == GS_OK && has_rates) {
        status = find_best(&planned, &site, &machine, &best);
        differs = status == GS_OK && run.cost.total > TRUSTED * best.cost.total;
    }
    *shown = differs ? best : run;
    shown->chosen_by_given_rates = differs;
    shown->requested = planned.requested;
    shown->chosen_on = differs ? machine : gs_request_machine(request, site.device, &typical);
    planned.resolved = shown->resolved;
    if (status != GS_OK)
        gs_planned_case_refuse(&planned);
    gs_planned_case_row(&planned, &site, row);
    row->mode = GS_MODE_PREDICTED;
    row->nodes = site.nodes;
    GS_TRY(status);
    set_times(shown, &machine, row);
    if (differs)
        note_run(&run, row);
    return GS_OK;
}
