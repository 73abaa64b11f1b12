#include "predict/from_results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "plan/engine.h"
#include "plan/machines/known.h"
#include "predict/imported.h"
#include "record/hdf5/runs.h"
#include "record/stored_row.h"
#include "run/links/link_case.h"

typedef struct {
    gs_row row;
    int64_t memory;
    gs_pair probe[GS_LEVELS]; /* with the first row of a file, whose transport it took */
    bool left_out;
} entry;

typedef struct {
    const gs_prediction_source_filter *filter;
    entry *entries;
    int count, crowded, useless_imports, rivals;
    bool has_system;
} reading;

static bool same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool is_wanted(const gs_row *row, const gs_prediction_source_filter *filter)
{
    bool shared = row->mode == GS_MODE_SHARED_GPU;
    bool measured = row->mode == GS_MODE_MEASURED || row->mode == GS_MODE_REPLAY;
    bool imported = row->mode == GS_MODE_IMPORTED;
    bool known = gs_row_multiplies(row) || gs_stored_row_is_plain_link(row) || imported;
    return known && row->status == GS_ROW_OK && row->time_s > 0 && row->ranks > 0 &&
           row->ranks <= GS_MAX_RANKS && row->nodes <= row->ranks &&
           (shared ? filter->share_gpu : measured || imported) &&
           (filter->device == GS_AUTO || (int)row->device == filter->device);
}

static gs_status read_file(void *context, const gs_stored *stored)
{
    reading *r = context;
    for (int64_t i = 0; i < stored->row_count; i++) {
        entry e = {.memory = stored->memory_limit};
        gs_stored_row(stored, i, NULL, &e.row);
        if (!is_wanted(&e.row, r->filter))
            continue;
        if (e.row.mode == GS_MODE_IMPORTED && gs_imported_use_of(&e.row) == GS_IMPORTED_NO_USE) {
            r->useless_imports++;
            continue;
        }
        if (gs_row_multiplies(&e.row) && gs_engine_is_rival(e.row.engine)) {
            r->rivals++;
            continue;
        }
        if (e.row.oversubscribed == true) {
            r->crowded++;
            continue;
        }
        for (gs_level level = GS_INTRA; level <= GS_INTER; level++)
            e.probe[level] =
                i == 0 ? gs_stored_probe(stored, level == GS_INTER) : (gs_pair){NAN, NAN, NAN};
        r->has_system |= r->filter->system && same(e.row.system, r->filter->system);
        GS_TRY(gs_grow(&r->entries, r->count, sizeof e));
        r->entries[r->count++] = e;
    }
    return GS_OK;
}

static gs_status check_alike(const gs_row *a, const gs_row *b)
{
    if (a->device != b->device)
        return GS_FAIL(GS_ERR_INPUT, "these results are of both devices; pick one with --device");
    if (!same(a->system, b->system))
        return GS_FAIL(GS_ERR_INPUT,
                       "these results are of systems %s and %s; pick one with --system", a->system,
                       b->system);
    if (!same(a->device_name, b->device_name))
        return GS_FAIL(GS_ERR_INPUT, "these results are of %s and of %s; give the files of one",
                       a->device_name, b->device_name);
    if (a->threads != b->threads)
        return GS_FAIL(GS_ERR_INPUT,
                       "these results have %d and %d threads a rank; give the files of one",
                       (int)a->threads, (int)b->threads);
    return GS_OK;
}

static gs_transport_kind transport_of(const gs_row *row)
{
    int kind = GS_TRANSPORT_KINDS - 1;
    while (kind > 0 && !same(row->transport, gs_transport_names[kind]))
        kind--;
    return (gs_transport_kind)kind;
}

static gs_status find_network(gs_prediction_source *source, const gs_row *row,
                              const gs_machine *machine, gs_prediction_source_network **found)
{
    gs_transport_kind transport = gs_transports[transport_of(row)].library;
    for (int i = 0; i < source->network_count; i++) {
        *found = &source->networks[i];
        if ((*found)->transport == transport && same((*found)->interconnect, row->interconnect))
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

static bool uses_network(const gs_row *row)
{
    return strstr(row->path_inter, "net/") != NULL;
}

static bool tells_of_links(const gs_row *row)
{
    return gs_row_multiplies(row) || gs_prediction_source_fits_link(row);
}

static bool tells_rate(const gs_row *row)
{
    return tells_of_links(row) && (gs_row_multiplies(row) || gs_prediction_source_is_long(row));
}

static const gs_machine_file *file_of(const gs_prediction_source_filter *filter, const gs_row *row)
{
    return filter->machine ? filter->machine : gs_known_by_gpu(row->device_name);
}

static bool fits_domain(const gs_machine_file *file, const gs_row *row)
{
    return file && row->nodes > 1 && (double)row->ranks <= file->gpus_per_domain;
}

/* With `only_compute`, the entry's transfers are not evidence. */
static gs_status add_entry(gs_prediction_source *source, const entry *e,
                           const gs_machine_file *file, bool only_compute)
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
        gs_machine_described(source->device, file, e->memory > 0 ? e->memory : GS_NO_LIMIT);
    gs_machine_set_transport(&machine, transport_of(row));
    if (row->nodes < 1) /* a replay's transfers say nothing of a link */
        return gs_prediction_source_add_row(source, row, &machine, NULL);
    gs_machine_set_nodes(&machine, gs_nodes_of((int)gs_ceil_div(row->ranks, row->nodes)));
    gs_machine_share(&machine, source->device, row->mode == GS_MODE_SHARED_GPU);
    source->ranks_per_node = (int)gs_max(source->ranks_per_node, machine.nodes.ranks);
    source->many_nodes |= row->nodes > 1;
    gs_prediction_source_network *network;
    GS_TRY(find_network(source, row, &machine, &network));
    network->copy_engines |= machine.copy_engines;
    if (only_compute)
        return gs_prediction_source_add_row(source, row, &machine, NULL);
    if (uses_network(row))
        network->splits_domain |= fits_domain(file, row);
    else
        gs_machine_set_job(&machine, (int)row->ranks);
    if (!network->known.between.rate && row->nodes > 1 && !machine.in_domain && tells_rate(row))
        network->network.between.rate = machine.network.between.rate; /* that of such nodes */
    network->imported |= row->mode == GS_MODE_IMPORTED;
    take_probe(network, e->probe, &machine);
    return gs_prediction_source_add_row(source, row, &machine, &network->evidence);
}

static bool on_same_network(const gs_row *a, const gs_row *b)
{
    return a->nodes > 0 && b->nodes > 0 &&
           gs_transports[transport_of(a)].library == gs_transports[transport_of(b)].library &&
           same(a->interconnect, b->interconnect) && same(a->system, b->system);
}

/* Whether the row's transfers left its nodes, by another link than that within them. */
static bool leaves_domain(const reading *r, const gs_row *row)
{
    return row->nodes > 1 && (uses_network(row) || !fits_domain(file_of(r->filter, row), row));
}

static bool tells_node_rate(const reading *r, const gs_row *row)
{
    return leaves_domain(r, row) && tells_rate(row);
}

static bool stays_in_nvlink_domain(const gs_row *row)
{
    return strstr(row->path_inter, "p2p/mnnvl") && !uses_network(row);
}

/* The model has one rate between nodes. Where some jobs needed the network, that is its rate. */
static bool has_network_peer(const reading *r, const gs_row *row)
{
    for (const entry *e = r->entries; e < r->entries + r->count; e++)
        if (uses_network(&e->row) && on_same_network(&e->row, row))
            return true;
    return false;
}

/* Up to this size NCCL uses a channel or two, however many it has. */
#define LATENCY_BOUND_BYTES (16 * GS_KIB)

/* Left to itself NCCL takes more CTAs than `gemm` gives it, and is faster. So such a row of `links`
 * with a long message only stands in where nothing else was measured on its job's links. */
static bool is_superseded(const reading *r, const gs_row *row)
{
    if (row->kind != GS_KIND_LINKS || !gs_stored_row_lets_nccl_choose(row))
        return false;
    for (const entry *e = r->entries; e < r->entries + r->count; e++)
        if (e->row.ranks > 1 && on_same_network(&e->row, row) &&
            (e->row.nodes > 1) == (row->nodes > 1) &&
            stays_in_nvlink_domain(&e->row) == stays_in_nvlink_domain(row) &&
            !gs_stored_row_lets_nccl_choose(&e->row))
            return row->bytes > LATENCY_BOUND_BYTES;
    return false;
}

static bool stands_in(const gs_row *row)
{
    return row->mode == GS_MODE_IMPORTED && gs_imported_use_of(row) == GS_IMPORTED_STAND_IN;
}

static bool has_better_than_stand_in(const reading *r, const gs_row *row)
{
    for (const entry *e = r->entries; e < r->entries + r->count; e++)
        if (e->row.ranks > 1 && on_same_network(&e->row, row) &&
            leaves_domain(r, &e->row) == leaves_domain(r, row) && !stands_in(&e->row) &&
            tells_of_links(&e->row) && (tells_rate(&e->row) || !tells_rate(row)))
            return true;
    return false;
}

static int per_node(const gs_row *row)
{
    return (int)gs_ceil_div(row->ranks, row->nodes);
}

/* More ranks reach more of a node's ports, and the model has one rate for a node. So a log counts
 * for that rate only if no other job's nodes were filled more like those of the prediction. */
static bool has_job_of_liker_nodes(const reading *r, const gs_row *row)
{
    if (row->mode != GS_MODE_IMPORTED || !tells_node_rate(r, row))
        return false;
    const int wanted = r->filter->ranks_per_node > 0 ? r->filter->ranks_per_node : GS_MAX_RANKS;
    for (const entry *e = r->entries; e < r->entries + r->count; e++)
        if (!e->left_out && e->row.nodes > 1 &&
            abs(per_node(&e->row) - wanted) < abs(per_node(row) - wanted) &&
            on_same_network(&e->row, row) && tells_node_rate(r, &e->row))
            return true;
    return false;
}

/* Logs seldom name their system, and OSU's never its device. They then go with the other rows. */
static void complete_imports(const reading *r)
{
    for (entry *e = r->entries; e < r->entries + r->count; e++) {
        if (e->row.mode != GS_MODE_IMPORTED)
            continue;
        if (!e->row.system[0] && r->has_system)
            GS_ROW_SET(&e->row, system, r->filter->system);
        for (const entry *other = r->entries; other < r->entries + r->count; other++)
            gs_imported_complete(&e->row, &other->row);
    }
}

/*
 * A log has no paths. A job that fits an NVLink domain is taken to have used the network all the
 * same if its long messages were no faster than its ports.
 */
static bool kept_to_ports(const reading *r, const gs_row *row)
{
    const gs_machine_file *file = file_of(r->filter, row);
    if (row->mode != GS_MODE_IMPORTED || !fits_domain(file, row))
        return false;
    const double port = fmax(file->port.peak, file->port.sustained);
    bool has_long = false;
    for (const entry *e = r->entries; e < r->entries + r->count; e++) {
        if (e->row.ranks != row->ranks || e->row.nodes != row->nodes ||
            !on_same_network(&e->row, row))
            continue;
        const bool sends = same(e->row.operation, gs_link_names[GS_LINK_SEND_RECEIVE]);
        if (e->row.bus_bandwidth > port * (sends ? 1 : per_node(row)))
            return false;
        has_long |= tells_rate(&e->row);
    }
    return has_long;
}

/* What the imported rows that were used leave open. */
typedef struct {
    const gs_row *stand_in;
    int ranks_per_node; /* the most of any job on several nodes; 0 if there is none */
    bool any;
} import_use;

static void note_import(const reading *r, import_use *use, const gs_row *row)
{
    if (stands_in(row))
        use->stand_in = row;
    if (tells_node_rate(r, row))
        use->ranks_per_node = (int)gs_max(use->ranks_per_node, per_node(row));
    use->any = true;
}

static void log_imports(const gs_prediction_source *source,
                        const gs_prediction_source_filter *filter, const import_use *use)
{
    if (!use->any)
        return;
    const gs_machine_file *machine = file_of(filter, &source->like);
    if (source->speed_count == 0)
        gs_log("--from: logs have no GEMM rate, so that of %s is assumed; for your own, add a run "
               "of gemm on one rank",
               source->device == GS_DEVICE_HOST ? "a core with AVX2"
                                                : (machine ? machine : gs_known_default())->name);
    if (use->stand_in)
        gs_log("--from: the %s of %s stands in for the transfers of a plan, whose rates may "
               "differ; add a "
               "log of %s",
               use->stand_in->operation, use->stand_in->tool,
               transport_of(use->stand_in) == GS_TRANSPORT_MPI ? "osu_bibw and osu_latency"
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

static gs_status use_entries(gs_prediction_source *source, const reading *r)
{
    if (r->crowded > 0)
        gs_log("--from: %d rows had more ranks than cores, and are left out", r->crowded);
    if (r->count == 0 && r->useless_imports > 0)
        return GS_FAIL(
            GS_ERR_INPUT,
            "no imported row moves data as a plan does; import a plain run of "
            "all-gather, reduce-scatter, all-reduce or send-receive, with long messages");
    if (r->count == 0 && r->rivals > 0)
        return GS_FAIL(GS_ERR_INPUT, "these results are of a rival engine, of which plan has no "
                                     "model; add a run without --engine");
    if (r->count == 0)
        return GS_FAIL(GS_ERR_INPUT, "there is no measured row with status ok%s%s%s",
                       r->filter->device == GS_AUTO ? "" : " of device ",
                       r->filter->device == GS_AUTO ? "" : gs_device_names[r->filter->device],
                       r->filter->share_gpu ? "" : "; shared-gpu rows count only with --share-gpu");
    complete_imports(r);
    for (entry *e = r->entries; e < r->entries + r->count; e++)
        if (kept_to_ports(r, &e->row))
            GS_ROW_SET(&e->row, path_inter, "net/");
    for (entry *e = r->entries; e < r->entries + r->count; e++)
        e->left_out = (r->has_system && !same(e->row.system, r->filter->system)) ||
                      is_superseded(r, &e->row) ||
                      (stands_in(&e->row) && has_better_than_stand_in(r, &e->row));
    import_use imports = {0};
    bool optimistic = false, nvlink_used = false, nvlink_left_out = false;
    for (const entry *e = r->entries; e < r->entries + r->count; e++) {
        if (e->left_out || has_job_of_liker_nodes(r, &e->row))
            continue;
        if (e->row.mode == GS_MODE_IMPORTED)
            note_import(r, &imports, &e->row);
        /* The model tells the two links apart only where it knows the size of a domain. */
        bool in_domain = stays_in_nvlink_domain(&e->row) && leaves_domain(r, &e->row);
        bool only_compute = in_domain && has_network_peer(r, &e->row);
        nvlink_left_out |= only_compute;
        nvlink_used |= in_domain && !only_compute;
        optimistic |=
            !only_compute && gs_stored_row_lets_nccl_choose(&e->row) && tells_rate(&e->row);
        GS_TRY(add_entry(source, e, file_of(r->filter, &e->row), only_compute));
    }
    log_imports(source, r->filter, &imports);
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
    reading r = {.filter = filter};
    gs_status status = gs_runs_each(paths, count, read_file, &r);
    if (status == GS_OK)
        status = use_entries(source, &r);
    free(r.entries);
    return status == GS_OK ? GS_OK : GS_FAIL(status, "--from: %s", gs_error());
}

void gs_prediction_source_free(gs_prediction_source *source)
{
    for (int i = 0; i < source->network_count; i++)
        gs_calibration_samples_free(&source->networks[i].evidence);
    free(source->networks);
    free(source->speeds);
}
