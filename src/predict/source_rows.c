#include "predict/source_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "plan/engine.h"
#include "plan/machines/known.h"
#include "predict/imported.h"
#include "predict/link_sample.h"
#include "record/hdf5/runs.h"
#include "record/stored_row.h"
#include "run/links/link_case.h"

typedef gs_source_row entry;

typedef struct {
    const gs_prediction_source_filter *filter;
    entry *entries;
    int count, crowded, useless_imports, rivals;
    bool has_system;
} reading;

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
        r->has_system |= r->filter->system && gs_text_equal(e.row.system, r->filter->system);
        GS_TRY(gs_grow(&r->entries, r->count, sizeof e));
        r->entries[r->count++] = e;
    }
    return GS_OK;
}

/* Orders the rows of logs so that repeats of a case are neighbours. */
static int compare_cases(const gs_row *a, const gs_row *b)
{
    const char *const texts[][2] = {
        {a->problem, b->problem},         {a->settings, b->settings},
        {a->transport, b->transport},     {a->interconnect, b->interconnect},
        {a->device_name, b->device_name}, {a->system, b->system}};
    for (int i = 0; i < GS_COUNT(texts); i++)
        if (!gs_text_equal(texts[i][0], texts[i][1]))
            return strcmp(texts[i][0], texts[i][1]);
    if (a->device != b->device)
        return (int)a->device - (int)b->device;
    return (int)(a->ranks != b->ranks ? a->ranks - b->ranks : a->nodes - b->nodes);
}

static int by_case_and_time(const void *first, const void *second)
{
    const gs_row *a = &(*(entry *const *)first)->row, *b = &(*(entry *const *)second)->row;
    const int order = compare_cases(a, b);
    return order != 0 ? order : (a->time_s > b->time_s) - (a->time_s < b->time_s);
}

static void drop_left_out(reading *r)
{
    int kept = 0;
    for (int i = 0; i < r->count; i++)
        if (!r->entries[i].left_out)
            r->entries[kept++] = r->entries[i];
    r->count = kept;
}

/*
 * A check of a cluster leaves a log for each of hundreds of nodes, and every row is later set
 * against every other. A few evenly spaced repeats of a case keep its median and its extremes.
 */
static gs_status thin_repeats(reading *r)
{
    enum { KEPT = 9 };
    GS_AUTO_FREE entry **sorted = calloc((size_t)r->count, sizeof(entry *));
    if (!sorted)
        return GS_NO_MEMORY();
    int count = 0;
    for (entry *e = r->entries; e < r->entries + r->count; e++) {
        e->left_out = e->row.mode == GS_MODE_IMPORTED;
        if (e->left_out)
            sorted[count++] = e;
    }
    qsort(sorted, (size_t)count, sizeof(entry *), by_case_and_time);
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_cases(&sorted[first]->row, &sorted[end]->row) == 0)
            end++;
        for (int64_t i = 0; i < KEPT; i++)
            sorted[first + i * (end - first - 1) / (KEPT - 1)]->left_out = false;
    }
    drop_left_out(r);
    return GS_OK;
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

static gs_transport_kind transport_of(const gs_row *row)
{
    int kind = GS_TRANSPORT_KINDS - 1;
    while (kind > 0 && !gs_text_equal(row->transport, gs_transport_names[kind]))
        kind--;
    return (gs_transport_kind)kind;
}

int gs_source_row_per_node(const entry *e)
{
    return (int)gs_ceil_div(e->row.ranks, e->row.nodes);
}

static bool tells_of_links(const gs_row *row)
{
    return gs_row_multiplies(row) || gs_link_sample_fits(row);
}

static bool stays_in_nvlink_domain(const entry *e)
{
    return strstr(e->row.path_inter, "p2p/mnnvl") && !e->uses_network;
}

/* Sets what a row tells by itself. */
static void describe(entry *e, const gs_prediction_source_filter *filter)
{
    const gs_row *row = &e->row;
    e->file = filter->machine ? filter->machine : gs_known_by_gpu(row->device_name);
    e->transport = transport_of(row);
    e->stands_in = row->mode == GS_MODE_IMPORTED && gs_imported_use_of(row) == GS_IMPORTED_STAND_IN;
    e->tells_rate = tells_of_links(row) && (gs_row_multiplies(row) || gs_link_sample_is_long(row));
    e->fits_domain = e->file && row->nodes > 1 && (double)row->ranks <= e->file->gpus_per_domain;
    e->uses_network = strstr(row->path_inter, "net/") != NULL;
}

static bool on_same_network(const entry *a, const entry *b)
{
    return a->row.nodes > 0 && b->row.nodes > 0 &&
           gs_transports[a->transport].library == gs_transports[b->transport].library &&
           gs_text_equal(a->row.interconnect, b->row.interconnect) &&
           gs_text_equal(a->row.system, b->row.system);
}

/*
 * A log has no paths. A job that fits an NVLink domain is taken to have used the network all the
 * same if its long messages were no faster than its ports.
 */
static bool kept_to_ports(const reading *r, const entry *e)
{
    if (e->row.mode != GS_MODE_IMPORTED || !e->fits_domain)
        return false;
    const double port = fmax(e->file->port.peak, e->file->port.sustained);
    bool has_long = false;
    for (const entry *other = r->entries; other < r->entries + r->count; other++) {
        if (other->row.ranks != e->row.ranks || other->row.nodes != e->row.nodes ||
            !on_same_network(other, e))
            continue;
        const bool sends = gs_text_equal(other->row.operation, gs_link_names[GS_LINK_SEND_RECEIVE]);
        if (other->row.bus_bandwidth > port * (sends ? 1 : gs_source_row_per_node(e)))
            return false;
        has_long |= other->tells_rate;
    }
    return has_long;
}

/* The model has one rate between nodes. Where some jobs needed the network, that is its rate. */
static bool has_network_peer(const reading *r, const entry *e)
{
    for (const entry *other = r->entries; other < r->entries + r->count; other++)
        if (other->uses_network && on_same_network(other, e))
            return true;
    return false;
}

/* Up to this size NCCL uses a channel or two, however many it has. */
#define LATENCY_BOUND_BYTES (16 * GS_KIB)

/* Left to itself NCCL takes more CTAs than `gemm` gives it, and is faster. So such a row of `links`
 * with a long message only stands in where nothing else was measured on its job's links. */
static bool is_superseded(const reading *r, const entry *e)
{
    if (e->row.kind != GS_KIND_LINKS || !gs_stored_row_lets_nccl_choose(&e->row))
        return false;
    for (const entry *other = r->entries; other < r->entries + r->count; other++)
        if (other->row.ranks > 1 && on_same_network(other, e) &&
            (other->row.nodes > 1) == (e->row.nodes > 1) &&
            stays_in_nvlink_domain(other) == stays_in_nvlink_domain(e) &&
            !gs_stored_row_lets_nccl_choose(&other->row))
            return e->row.bytes > LATENCY_BOUND_BYTES;
    return false;
}

static bool has_better_than_stand_in(const reading *r, const entry *e)
{
    for (const entry *other = r->entries; other < r->entries + r->count; other++)
        if (other->row.ranks > 1 && on_same_network(other, e) &&
            other->leaves_domain == e->leaves_domain && !other->stands_in &&
            tells_of_links(&other->row) && (other->tells_rate || !e->tells_rate))
            return true;
    return false;
}

/* More ranks reach more of a node's ports, and the model has one rate for a node. So a log counts
 * for that rate only if no other job's nodes were filled more like those of the prediction. */
static bool has_job_of_liker_nodes(const reading *r, const entry *e)
{
    if (e->row.mode != GS_MODE_IMPORTED || !e->leaves_domain || !e->tells_rate)
        return false;
    const int wanted = r->filter->ranks_per_node > 0 ? r->filter->ranks_per_node : GS_MAX_RANKS;
    for (const entry *other = r->entries; other < r->entries + r->count; other++)
        if (other->leaves_domain && other->tells_rate && on_same_network(other, e) &&
            abs(gs_source_row_per_node(other) - wanted) < abs(gs_source_row_per_node(e) - wanted))
            return true;
    return false;
}

static gs_status check_any(const reading *r)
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
    return GS_OK;
}

static gs_status pick(reading *r)
{
    GS_TRY(check_any(r));
    GS_TRY(thin_repeats(r));
    complete_imports(r);
    for (entry *e = r->entries; e < r->entries + r->count; e++)
        describe(e, r->filter);
    for (entry *e = r->entries; e < r->entries + r->count; e++) {
        e->uses_network |= kept_to_ports(r, e);
        e->leaves_domain = e->row.nodes > 1 && (e->uses_network || !e->fits_domain);
    }
    for (entry *e = r->entries; e < r->entries + r->count; e++) {
        /* The model tells the two links apart only where it knows the size of a domain. */
        e->on_nvlink = stays_in_nvlink_domain(e) && e->leaves_domain;
        e->only_compute = e->on_nvlink && has_network_peer(r, e);
        e->left_out = (r->has_system && !gs_text_equal(e->row.system, r->filter->system)) ||
                      is_superseded(r, e) || (e->stands_in && has_better_than_stand_in(r, e));
    }
    drop_left_out(r);
    for (entry *e = r->entries; e < r->entries + r->count; e++)
        e->left_out = has_job_of_liker_nodes(r, e);
    drop_left_out(r);
    return GS_OK;
}

gs_status gs_source_rows_read(gs_source_rows *picked, const char *const *paths, int count,
                              const gs_prediction_source_filter *filter)
{
    reading r = {.filter = filter};
    gs_status status = gs_runs_each(paths, count, read_file, &r);
    if (status == GS_OK)
        status = pick(&r);
    *picked = (gs_source_rows){r.entries, r.count};
    return status;
}
