#include "run/planned_case.h"

#include <inttypes.h>

#include "base/text.h"
#include "plan/details.h"
#include "plan/model/comm_lower_bound.h"
#include "run/arithmetic.h"
#include "run/rival_rules.h"
#include "run/tuning/setting_text.h"

gs_case_site gs_case_site_of(const gs_session *session, const gs_request *request)
{
    bool replays = gs_request_replays(request), on_host = session->device.kind == GS_DEVICE_HOST;
    return (gs_case_site){.device = session->device.kind,
                          .machine = replays ? &session->replayed : &session->machine,
                          .has_type = session->has_type,
                          .ranks = session->world->size,
                          .tuned = session->tuned,
                          .system = session->tuned->system,
                          .interconnect = session->interconnect->name,
                          .nodes = replays ? GS_UNKNOWN : session->world->nodes,
                          .threads = on_host ? session->device.threads : GS_UNKNOWN,
                          .shared_gpu = !replays && session->transport_settings.gpus_shared};
}

/* Returns the key without commas or runs of spaces, which a cell of the file would not keep. */
static gs_tuning_key plain(gs_tuning_key key)
{
    char *to = key.text;
    for (const char *at = key.text; *at; at++) {
        bool gap = *at == ',' || (unsigned char)*at <= ' ';
        if (!gap || (to > key.text && to[-1] != ' '))
            *to++ = (char)(gap ? ' ' : *at);
    }
    *to = '\0';
    return key;
}

gs_tuning_key gs_key_of_job(const gs_request *request, const gs_case_site *site)
{
    const gs_case *spec = &request->spec;
    int ranks = gs_request_ranks(request, site->ranks);
    gs_problem problem;
    char extents[GS_EXTENTS_TEXT_MAX] = "";
    if (gs_case_problem(spec, ranks, &problem) == GS_OK)
        gs_problem_extents(&problem, extents, sizeof extents);
    GS_AUTO_FREE char *text = gs_text_format(
        "system=%s interconnect=%s transport=%s%s ranks=%d nodes=%" PRId64
        " type=%s out_type=%s %s=%s %s",
        site->system, site->interconnect,
        gs_transport_names[gs_request_transport(request, site->device)],
        site->shared_gpu ? " shared-gpu" : "", ranks, site->nodes, gs_types[spec->type].name,
        gs_types[gs_case_out_type(spec)].name, spec->contraction ? "expr" : "op",
        spec->contraction ? gs_einsum_format(&spec->einsum).text : spec->op, extents);
    if (!gs_scalar_is(spec->beta, 0))
        gs_text_add(&text, " beta=%s", gs_format_scalar(spec->beta).text);
    if (request->requested.pattern != GS_NO_PATTERN)
        gs_text_add(&text, " pattern=%s", gs_pattern_names[request->requested.pattern]);
    if (site->threads > 1)
        gs_text_add(&text, " threads=%" PRId64, site->threads);
    gs_tuning_key key;
    GS_TEXT_SET(key.text, "%s", text);
    return plain(key);
}

/* The parts of a plan were tuned together, so another algorithm or grid voids the rest. */
static bool adds_to(const gs_plan_params *requested, const gs_plan_params *tuned_params, int ranks)
{
    bool has_grid = requested->grid.side[GS_AXIS_P] > 0,
         gives_grid = tuned_params->grid.side[GS_AXIS_P] > 0;
    if ((requested->algorithm && tuned_params->algorithm &&
         requested->algorithm != tuned_params->algorithm) ||
        (has_grid && gives_grid &&
         !gs_grids_have_same_sides(gs_grid_on(requested->grid, ranks), tuned_params->grid)))
        return false;
    bool open = !requested->algorithm && !has_grid && requested->panel == 0;
    return open || (!requested->algorithm && tuned_params->algorithm) ||
           (!has_grid && gives_grid) || (requested->panel == 0 && tuned_params->panel > 0);
}

/* Returns whether the entry names a plan that can run, which has then been resolved. */
static bool take_tuned_plan(gs_planned_case *planned, const gs_case_site *site, gs_found found)
{
    gs_request tried = *planned->request;
    tried.requested = planned->requested;
    gs_plan_params tuned = {0}, *params = &tried.requested;
    bool named = found.setting.text[0] != '\0';
    if ((named && gs_setting_plan(found.setting.text, &tuned) != GS_OK) ||
        !adds_to(params, &tuned, site->ranks))
        return false;
    params->algorithm = params->algorithm ? params->algorithm : tuned.algorithm;
    params->grid = params->grid.side[GS_AXIS_P] > 0 ? params->grid : tuned.grid;
    params->panel = params->panel > 0 ? params->panel : tuned.panel;
    if (named && gs_request_resolve(&tried, site->device, site->machine, site->ranks,
                                    &planned->resolved) != GS_OK) {
        gs_tuned_pass_over(site->tuned, &found, gs_error());
        return false;
    }
    planned->requested = *params;
    planned->plan_by = found.source;
    return named;
}

void gs_planned_case_refuse(gs_planned_case *planned)
{
    planned->runs = false;
    GS_TEXT_SET(planned->refusal, "%s", gs_error());
}

gs_status gs_planned_case_make(const gs_request *request, const gs_case_site *site,
                               gs_planned_case *planned)
{
    *planned = (gs_planned_case){request, request->requested, .runs = true};
    const gs_tuning_key key = gs_key_of_job(request, site);
    const bool rival = gs_request_has_rival(request);
    /* Our plans and CTAs were tuned with overlap, and would weaken the baseline without it. */
    const bool tunable = !rival && request->requested.overlap != GS_OVERLAP_OFF;
    if (tunable && gs_request_library(request, site->device) == GS_TRANSPORT_NCCL)
        planned->ctas = gs_tuned_find(site->tuned, GS_TUNE_CTAS, &key);
    gs_request with_ctas = *request;
    if (request->ctas == 0 && !gs_nccl_ctas_are_set() && planned->ctas.setting.text[0])
        gs_setting_ctas(planned->ctas.setting.text, &with_ctas.ctas);
    planned->requested = gs_request_params(&with_ctas);
    bool tuned = !gs_request_replays(request) && tunable &&
                 request->requested.pattern == GS_NO_PATTERN &&
                 take_tuned_plan(planned, site, gs_tuned_find(site->tuned, GS_TUNE_PLAN, &key));

    gs_status status = GS_OK;
    if (site->has_type && !site->has_type[request->spec.type])
        status = GS_FAIL(GS_ERR_INPUT, "not every GPU of this job has tensor cores for %s",
                         gs_types[request->spec.type].name);
    else if (rival)
        status =
            gs_rival_resolve(request, site->device, site->machine, site->ranks, &planned->resolved);
    else if (!tuned)
        status = gs_request_resolve(&with_ctas, site->device, site->machine, site->ranks,
                                    &planned->resolved);
    if (status != GS_OK)
        gs_planned_case_refuse(planned);
    return status == GS_ERR_INPUT ? GS_OK : status;
}

static void set_requested(const gs_request *request, gs_source plan_by, gs_row *row)
{
    const gs_plan_params *requested = &request->requested;
    bool grid_given = requested->grid.side[GS_AXIS_P] > 0;
    GS_ROW_SET(row, asked_grid, grid_given ? gs_grid_format(requested->grid).text : "auto");
    GS_ROW_SET(row, asked_algorithm, requested->algorithm ? requested->algorithm->name : "auto");
    GS_ROW_SET(row, asked_panel,
               requested->panel ? gs_format_real((double)requested->panel).text : "auto");
    GS_ROW_SET(row, asked_strategy, gs_strategy_names[requested->strategy]);
    if (requested->pattern != GS_NO_PATTERN)
        GS_ROW_SET(row, pattern, gs_pattern_names[requested->pattern]);
    bool asked = grid_given || requested->algorithm || requested->panel > 0;
    gs_row_tuned(row, GS_TUNE_PLAN, asked && plan_by == GS_BY_DEFAULT ? GS_BY_OPTION : plan_by);
    GS_ROW_SET(row, scaling, gs_scaling_names[request->spec.scaling]);
    if (request->spec.scaling == GS_STRONG)
        return;
    row->weak_base = request->spec.weak_base;
    GS_AUTO_FREE char *growing = gs_case_growing(&request->spec);
    GS_ROW_SET(row, grow, growing);
    GS_AUTO_FREE char *sizes = gs_case_grown_sizes(&request->spec, (int)row->ranks);
    GS_ROW_SET(row, grown_sizes, sizes);
}

static void set_term(const gs_workload_term *term, gs_row *row)
{
    if (!term->workload)
        return;
    GS_ROW_SET(row, workload, term->workload);
    GS_ROW_SET(row, workload_options, term->options);
    row->term = term->number;
    row->terms = term->terms;
    row->count = term->count;
}

/* The expression is known even where weak scaling makes the case too large. */
static void set_einsum(const gs_einsum *einsum, gs_row *row)
{
    GS_ROW_SET(row, expr, gs_einsum_format(einsum).text);
    if (row->status == GS_ROW_SKIPPED)
        return;
    if (einsum->one_operand)
        gs_row_note(row, "timed as a product with the scalar 1");
    for (int o = GS_A; o <= GS_B; o++)
        if (gs_einsum_has_diagonal(einsum, o))
            gs_row_note(row, "only the diagonal of %s is held, as %s", einsum->term[o],
                        gs_einsum_held(einsum, o).text);
}

_Static_assert(sizeof((gs_row){0}.schedule) >= GS_DETAILS_TEXT_MAX, "the schedule would be cut");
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

static void set_resolved(const gs_request *request, const gs_resolved_case *resolved, gs_row *row)
{
    int ranks = (int)row->ranks;
    GS_ROW_SET(row, grid, gs_grid_format(resolved->params.grid).text);
    GS_ROW_SET(row, algorithm, resolved->params.algorithm->name);
    GS_ROW_SET(row, strategy, gs_strategy_names[resolved->params.strategy]);
    GS_ROW_SET(row, overlap, gs_overlap_names[resolved->params.overlap]);
    gs_details_format(&resolved->params, row->schedule);
    if (resolved->params.carriers.copy_engines)
        GS_ROW_SET(row, transport, gs_transport_names[GS_TRANSPORT_NCCL_CE]);
    else if (request->transport == GS_TRANSPORT_NCCL_CE && resolved->bytes_received > 0)
        gs_row_note(row, "copy engines reach none of this plan's transfers");
    if (gs_plan_params_parts(&resolved->params, GS_CONTRACTED) > 1)
        GS_ROW_SET(row, reduce_type,
                   gs_types[gs_plan_params_sum_type(&resolved->params, &resolved->problem)].name);
    row->panel = resolved->depth;
    row->bytes_received = resolved->bytes_received;
    row->memory_bytes = resolved->memory;
    if (!gs_request_replays(request))
        GS_ROW_SET(row, placement, gs_grid_format_node(resolved->params.grid).text);
    double least = gs_least_bytes(&resolved->problem, ranks);
    const gs_pattern pattern = resolved->params.pattern; /* the bound is for one copy of each */
    if (least > 0 && !gs_pattern_replicates(pattern, GS_A) && !gs_pattern_replicates(pattern, GS_C))
        row->bytes_over_bound = (double)resolved->bytes_received / least;
    /* A large product can leave ranks idle too: if it has short indices, or a short batch is split.
     */
    int idle = ranks - gs_plan_params_busy_ranks(&resolved->params, &resolved->problem);
    bool splits_batch = gs_plan_params_parts(&resolved->params, GS_BATCH) > 1;
    if ((request->spec.contraction || splits_batch) && idle > 0 &&
        gs_problem_flops(&resolved->problem) > 0)
        gs_row_note(row, "%d of %d ranks have no part of the product", idle, ranks);
}

void gs_planned_case_row(const gs_planned_case *planned, const gs_case_site *site, gs_row *row)
{
    const gs_request *request = planned->request;
    const gs_case *spec = &request->spec;
    gs_row_clear(row);
    row->status = planned->runs ? GS_ROW_OK : GS_ROW_SKIPPED;
    if (!planned->runs)
        gs_row_note(row, "%s", planned->refusal);
    row->kind = spec->contraction ? GS_KIND_CONTRACT : GS_KIND_GEMM;
    GS_ROW_SET(row, name, request->name);
    GS_ROW_SET(row, engine, gs_engine_names[request->engine]);
    GS_ROW_SET(row, type, gs_types[spec->type].name);
    GS_ROW_SET(row, out_type, gs_types[gs_case_out_type(spec)].name);
    GS_ROW_SET(row, op, spec->op);
    if (!gs_request_has_rival(request))
        gs_row_host_arithmetic(site->device, spec->type, row);
    row->device = site->device;
    GS_ROW_SET(row, transport, gs_transport_names[gs_request_transport(request, site->device)]);
    bool chooses = request->transport == GS_AUTO && site->device == GS_DEVICE_CUDA;
    GS_ROW_SET(row, asked_transport, chooses ? "auto" : row->transport);
    row->ranks = gs_request_ranks(request, site->ranks);
    set_requested(request, planned->plan_by, row);
    set_term(&request->term, row);
    gs_problem problem;
    if (gs_case_describe(spec, row->problem, sizeof row->problem) == GS_OK &&
        gs_case_problem(spec, (int)row->ranks, &problem) == GS_OK)
        set_sizes(&problem, row);
    if (spec->contraction)
        set_einsum(&spec->einsum, row);
    if (planned->runs && !gs_request_has_rival(request)) /* a rival settles these as it runs */
        set_resolved(request, &planned->resolved, row);
}
