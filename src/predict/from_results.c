#include "predict/from_results.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "plan/machines/known.h"
#include "record/stored_row.h"

static gs_status check_alike(const gs_row *a, const gs_row *b)
{
    if (a->device != b->device)
        return GS_FAIL(GS_ERR_INPUT, "these results are of both devices; pick one with --device");
    if (!gs_text_equal(a->system, b->system))
        return GS_FAIL(GS_ERR_INPUT,
                       "these results are of systems %s and %s; pick one with --system", a->system,
                       b->system);
    if (!gs_text_equal(a->device_name, b->device_name))
        return GS_FAIL(GS_ERR_INPUT, "these results are of %s and of %s; give the files of one",
                       a->device_name, b->device_name);
    if (a->threads != b->threads)
        return GS_FAIL(GS_ERR_INPUT,
                       "these results have %d and %d threads a rank; give the files of one",
                       (int)a->threads, (int)b->threads);
    return GS_OK;
}

static gs_status find_network(gs_prediction_source *source, const gs_source_row *e,
                              const gs_machine *machine, gs_prediction_source_network **found)
{
    const gs_row *row = &e->row;
    gs_transport_kind transport = gs_transports[e->transport].library;
    for (int i = 0; i < source->network_count; i++) {
        *found = &source->networks[i];
        if ((*found)->transport == transport &&
            gs_text_equal((*found)->interconnect, row->interconnect))
            return GS_OK;
    }
    GS_TRY(gs_grow(&source->networks, source->network_count, sizeof *source->networks));
    *found = &source->networks[source->network_count++];
    **found = (gs_prediction_source_network){.transport = transport, .network = machine->network};
    GS_ROW_SET(*found, interconnect, row->interconnect);
    gs_stored_row_transport_settings(row, (*found)->settings);
    return GS_OK;
}

/* The probe is the first guess. All ranks of a node take part in it at once, and its latency
 * includes starting a transfer. */
static void take_probe(gs_prediction_source_network *to, const gs_pair probe[GS_LEVELS],
                       const gs_machine *machine)
{
    gs_hop_rates *hops[GS_LEVELS] = {
        [GS_INTRA] = &to->network.within, [GS_INTER] = &to->network.between};
    gs_hop_known *known[GS_LEVELS] = {
        [GS_INTRA] = &to->known.within, [GS_INTER] = &to->known.between};
    for (gs_level level = GS_INTRA; level <= GS_INTER; level++) {
        gs_pair pair = probe[level];
        if (!(pair.bandwidth > 0 && pair.latency_s > 0) ||
            (level == GS_INTER && machine->in_domain))
            continue;
        gs_hop_rates found = {pair.bandwidth * (level == GS_INTER ? machine->nodes.ranks : 1),
                              fmax(pair.latency_s / 4, pair.latency_s - machine->launch_s)};
        if (known[level]->rate) /* whatever disturbs a probe makes it worse */
            found = (gs_hop_rates){fmax(found.rate, hops[level]->rate),
                                   fmin(found.latency_s, hops[level]->latency_s)};
        *hops[level] = found;
        *known[level] = (gs_hop_known){true, true};
    }
}

static gs_status add_row(gs_prediction_source *source, const gs_source_row *e)
{
    const gs_row *row = &e->row;

    if ((int)row->device == GS_UNKNOWN)
        return GS_FAIL(GS_ERR_INPUT,
                       "these results are of a device that this release does not know");
    if (source->row_count++ == 0)
        source->like = *row;
    GS_TRY(check_alike(&source->like, row));
    source->device = row->device;
    if (e->memory > 0)
        source->memory = gs_min(source->memory, e->memory);

    gs_machine machine =
        gs_machine_described(source->device, e->file, e->memory > 0 ? e->memory : GS_NO_LIMIT);
    gs_machine_set_transport(&machine, e->transport);
    if (row->nodes < 1) /* a replay's transfers say nothing of a link */
        return gs_prediction_source_add_row(source, row, &machine, NULL);
    gs_machine_set_nodes(&machine, gs_nodes_of(gs_source_row_per_node(e)));
    gs_machine_share(&machine, source->device, row->mode == GS_MODE_SHARED_GPU);
    source->ranks_per_node = (int)gs_max(source->ranks_per_node, machine.nodes.ranks);
    source->many_nodes |= row->nodes > 1;
    gs_prediction_source_network *network;
    GS_TRY(find_network(source, e, &machine, &network));
    network->copy_engines |= machine.copy_engines;
    if (e->only_compute)
        return gs_prediction_source_add_row(source, row, &machine, NULL);
    if (e->uses_network)
        network->splits_domain |= e->fits_domain;
    else
        gs_machine_set_job(&machine, (int)row->ranks);
    if (!network->known.between.rate && row->nodes > 1 && !machine.in_domain && e->tells_rate)
        network->network.between.rate = machine.network.between.rate; /* that of such nodes */
    network->imported |= row->mode == GS_MODE_IMPORTED;
    take_probe(network, e->probe, &machine);
    return gs_prediction_source_add_row(source, row, &machine, &network->evidence);
}

/* What the imported rows that were used leave open. */
typedef struct {
    const gs_source_row *stand_in;
    int ranks_per_node; /* the most of any job on several nodes; 0 if there is none */
    const gs_source_row *first;
} import_use;

static void note_import(import_use *use, const gs_source_row *e)
{
    if (e->stands_in)
        use->stand_in = e;
    if (e->leaves_domain && e->tells_rate)
        use->ranks_per_node = (int)gs_max(use->ranks_per_node, gs_source_row_per_node(e));
    use->first = use->first ? use->first : e;
}

static void log_imports(const gs_prediction_source *source,
                        const gs_prediction_source_filter *filter, const import_use *use)
{
    if (!use->first)
        return;
    const gs_machine_file *machine = use->first->file;
    if (source->speed_count == 0)
        gs_log("--from: logs have no GEMM rate, so that of %s is assumed; for your own, add a run "
               "of gemm on one rank",
               source->device == GS_DEVICE_HOST ? "a core with AVX2"
                                                : (machine ? machine : gs_known_default())->name);
    if (use->stand_in)
        gs_log("--from: the %s of %s stands in for the transfers of a plan, whose rates may "
               "differ; add a log of %s",
               use->stand_in->row.operation, use->stand_in->row.tool,
               use->stand_in->transport == GS_TRANSPORT_MPI ? "osu_bibw and osu_latency"
                                                            : "all_gather_perf");
    const int planned =
        filter->ranks_per_node > 0 ? filter->ranks_per_node : source->ranks_per_node;
    if (use->ranks_per_node == 1 || (use->ranks_per_node > 0 && use->ranks_per_node != planned))
        gs_log("--from: between nodes the logs have %d rank%s a node, and their rate is taken as "
               "the whole node's; if more ranks reach more ports, give --link-bandwidth",
               use->ranks_per_node, use->ranks_per_node == 1 ? "" : "s");
}

static void log_latency_alone(gs_hop_known known, const char *where)
{
    if (known.latency && !known.rate)
        gs_log("--from: %s the results show only the latency, so the bandwidth is typical; add "
               "longer messages, as with -e 1G",
               where);
}

/* One rate for each link cannot follow logs that disagree about it. */
static void log_worst_miss(const gs_prediction_source_network *n)
{
    const gs_timed_volume *worst = NULL;
    double worst_ratio = 1.25; /* a smaller miss is within the model's own error */
    for (int i = 0; n->imported && i < n->evidence.count; i++) {
        const gs_timed_volume *timed = &n->evidence.volumes[i];
        double ratio = gs_timed_volume_predict(timed, n->network) / timed->seconds;
        if (timed->operation && !timed->is_short && fabs(log(ratio)) > fabs(log(worst_ratio))) {
            worst = timed;
            worst_ratio = ratio;
        }
    }
    if (worst)
        gs_log("--from: no one rate fits all these runs: the model takes %.2g times as long as the "
               "%s on %d ranks did; give only the runs that are like your job",
               worst_ratio, worst->operation, worst->ranks);
}

static gs_status use_rows(gs_prediction_source *source, const gs_source_rows *picked,
                          const gs_prediction_source_filter *filter)
{
    import_use imports = {0};
    bool optimistic = false, nvlink_used = false, nvlink_left_out = false;
    for (const gs_source_row *e = picked->rows; e < picked->rows + picked->count; e++) {
        if (e->row.mode == GS_MODE_IMPORTED)
            note_import(&imports, e);
        nvlink_left_out |= e->only_compute;
        nvlink_used |= e->on_nvlink && !e->only_compute;
        optimistic |= !e->only_compute && gs_stored_row_lets_nccl_choose(&e->row) && e->tells_rate;
        GS_TRY(add_row(source, e));
    }
    log_imports(source, filter, &imports);
    if (nvlink_left_out)
        gs_log("--from: the transfers of jobs within one NVLink domain are left out, since other "
               "jobs used the network; to predict a job within a domain, give only such files");
    if (nvlink_used)
        gs_log("--from: NVLink joined all these nodes, so the prediction holds only within one "
               "NVLink domain; add a run that spans two");
    if (optimistic)
        gs_log("--from: some bandwidths are of all the CTAs that NCCL wants, and gemm gives it "
               "fewer; add a run of gemm, or of links --ctas auto");
    for (int i = 0; i < source->network_count; i++) {
        gs_prediction_source_network *n = &source->networks[i];
        gs_calibrate_network(&n->evidence, &n->network, &n->known);
        log_latency_alone(n->known.within, "within a node");
        log_latency_alone(n->known.between, "between nodes");
        log_worst_miss(n);
    }
    return GS_OK;
}

gs_status gs_prediction_source_load(gs_prediction_source *source, const char *const *paths,
                                    int count, const gs_prediction_source_filter *filter)
{
    *source = (gs_prediction_source){.memory = GS_NO_LIMIT};
    gs_source_rows picked;
    gs_status status = gs_source_rows_read(&picked, paths, count, filter);
    if (status == GS_OK)
        status = use_rows(source, &picked, filter);
    free(picked.rows);
    return status == GS_OK ? GS_OK : GS_FAIL(status, "--from: %s", gs_error());
}

void gs_prediction_source_free(gs_prediction_source *source)
{
    for (int i = 0; i < source->network_count; i++)
        gs_calibration_samples_free(&source->networks[i].evidence);
    free(source->networks);
    free(source->speeds);
}
