#include "predict/predict.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "plan/model/cost_local.h"

static const double TRUSTED = 1.05;

static gs_status choose_by(const gs_request *request, gs_device_kind device,
                           const gs_machine *chooser, const gs_machine *rated, int ranks,
                           gs_forecast *f)
{
    GS_TRY(gs_request_resolve(request, device, chooser, ranks, &f->resolved));
    f->machine = *rated;
    gs_plan_params params = f->resolved.params;
    return gs_cost_of_params(&f->resolved.problem, rated, 1, &params, &f->cost);
}

/* What a run makes of the options that `rated` favours. */
static gs_status find_best(gs_request request, gs_device_kind device, const gs_machine *typical,
                           const gs_machine *rated, int ranks, gs_forecast *f)
{
    GS_TRY(gs_request_resolve(&request, device, rated, ranks, &f->resolved));
    request.requested.algorithm = f->resolved.params.algorithm;
    request.requested.grid = f->resolved.params.grid;
    request.requested.panel = f->resolved.params.panel;
    const gs_selection among_all = f->resolved.selection;
    GS_TRY(choose_by(&request, device, typical, rated, ranks, f));
    f->resolved.selection = among_all;
    return GS_OK;
}

static void set_times(const gs_forecast *f, const gs_machine *machine, gs_row *row)
{
    const gs_problem *problem = &f->resolved.problem;
    double flops = gs_problem_flops(problem);
    row->time_s = f->cost.total;
    row->compute_only_s = f->cost.lane[GS_LANE_COMPUTE];
    row->comm_only_s = f->cost.lane[GS_LANE_COMM];
    if (row->time_s > 0)
        row->bound_share = fmax(row->compute_only_s, row->comm_only_s) / row->time_s;
    row->tflops = flops > 0 ? flops / row->time_s * 1e-12 : 0;
    if (flops == 0)
        return;
    const gs_plan_params *params = &f->resolved.params;
    double local_flops = flops;
    for (gs_role role = GS_ROWS; role <= GS_CONTRACTED; role++)
        local_flops *= (double)gs_plan_params_size(params, problem, role) /
                       (double)gs_problem_size(problem, role);
    /* A contraction's factor is that of its packs or its kernel, and not a GEMM's. */
    if (problem->tensors && params->strategy != GS_GEMM && machine->speed_count > 0)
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

gs_status gs_predict(const gs_request *request, gs_device_kind device, const gs_machine *typical,
                     const gs_machine *rated, int ranks, gs_row *row, gs_forecast *shown)
{
    gs_machine machine = gs_request_machine(request, device, rated), chooser = *typical;
    machine.nodes.ranks = chooser.nodes.ranks = (int)gs_min(ranks, typical->nodes.ranks);
    gs_forecast run, best;
    bool differs = false;
    gs_status status = choose_by(request, device, &chooser, &machine, ranks, &run);
    if (status == GS_OK && rated != typical) {
        status = find_best(*request, device, &chooser, &machine, ranks, &best);
        differs = status == GS_OK && run.cost.total > TRUSTED * best.cost.total;
    }
    if (status == GS_OK)
        *shown = differs ? best : run;
    shown->chosen_by_given_rates = differs;
    gs_request_row(request, device, ranks, status == GS_OK ? &shown->resolved : NULL, row);
    row->mode = GS_MODE_PREDICTED;
    row->nodes = gs_ceil_div(ranks, rated->nodes.ranks);
    GS_TRY(status);
    set_times(shown, &machine, row);
    if (differs)
        note_run(&run, row);
    return GS_OK;
}
