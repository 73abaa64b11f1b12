#include "cli/plan_machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/launch.h"
#include "plan/machines/known.h"
#include "run/copy_engines.h"

/* A run leaves about 3 GiB of a GPU to CUDA and NCCL, and the driver keeps some for itself. */
#define GPU_RESERVE (4 * GS_GIB)

static bool changes_network(const gs_settings *settings)
{
    return !isnan(settings->link.rate) || !isnan(settings->link.latency_s);
}

static int ranks_per_node(const gs_premises *p)
{
    const gs_settings *settings = p->settings;
    if (settings->ranks_per_node > 0)
        return (int)settings->ranks_per_node;
    if (p->source.many_nodes)
        return p->source.ranks_per_node;
    if (settings->session.share_gpu)
        return p->most_ranks;
    if (settings->machine && p->file->gpus_per_node > 0)
        return (int)p->file->gpus_per_node;
    if (changes_network(settings) && !settings->machine && isnan(settings->intra_rate))
        return 1; /* so that the link carries every transfer */
    return p->source.ranks_per_node > 1 ? p->source.ranks_per_node : p->typical.nodes.ranks;
}

static void log_machine(const gs_premises *p)
{
    const char *device = gs_device_names[p->device];
    int64_t memory = p->typical.memory;
    if (memory == GS_NO_LIMIT)
        gs_log("planning for device %s; the fit is unchecked without --memory-limit", device);
    else
        gs_log("planning for device %s, with %s a rank", device, gs_format_bytes(memory).text);
    if (p->settings->session.memory_limit != GS_NO_LIMIT && p->device == GS_DEVICE_CUDA)
        gs_log("a run leaves about 3 GiB of a GPU to CUDA and NCCL; the limit is what remains");
    if (p->settings->ranks_per_node == 0 && p->most_ranks > 1)
        gs_log("assuming --ranks-per-node %d", p->typical.nodes.ranks);
    if (changes_network(p->settings) && p->most_ranks <= p->typical.nodes.ranks)
        gs_log("no job here has two nodes, so the link between nodes changes nothing");
    if (!isnan(p->settings->intra_rate) && gs_min(p->most_ranks, p->typical.nodes.ranks) == 1)
        gs_log("no node here has two ranks, so --intra-bandwidth changes nothing");
}

static gs_status load_machine_file(gs_premises *p)
{
    if (p->settings->session.device == GS_DEVICE_HOST)
        return GS_FAIL(GS_ERR_INPUT, "--machine describes GPUs; leave out --device host");
    p->device = GS_DEVICE_CUDA;
    if (gs_known_load(p->settings->machine, &p->file, &p->own_file) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "--machine: %s", gs_error());
    return GS_OK;
}

static gs_status load_results(gs_premises *p, const gs_arguments *arguments)
{
    const gs_session_settings *given = &p->settings->session;
    GS_TRY(gs_prediction_source_load(
        &p->source, arguments->words, arguments->word_count,
        &(gs_prediction_source_filter){given->device, p->settings->system, given->share_gpu,
                                       (int)p->settings->ranks_per_node, p->file}));
    p->device = p->source.device;
    const char *measured = p->source.like.device_name;
    if (!p->file)
        p->file = gs_known_by_gpu(measured);
    else if (p->device != GS_DEVICE_CUDA || (measured[0] && p->file->gpu_count > 0 &&
                                             gs_machine_file_find_gpu(p->file, measured) < 0))
        return GS_FAIL(
            GS_ERR_INPUT,
            "--from has results of %s, which is not the GPU of %s; leave one of them out",
            measured[0] ? measured : "the host", p->file->name);
    return GS_OK;
}

/* The user's limit wins even where it is higher: it may be that of another machine. */
static int64_t memory_of(const gs_premises *p)
{
    if (p->settings->session.memory_limit != GS_NO_LIMIT)
        return p->settings->session.memory_limit;
    /* A file holds the memory of its first GPU, and a log may be of another. */
    if (p->source.memory != GS_NO_LIMIT || !p->settings->machine || p->file->memory == 0 ||
        p->settings->session.share_gpu ||
        gs_machine_file_find_gpu(p->file, p->source.like.device_name) > 0)
        return p->source.memory;
    return (int64_t)p->file->memory - GPU_RESERVE;
}

const char *gs_premises_gpu(const gs_premises *p)
{
    return p->source.like.device_name[0] || !p->file ? p->source.like.device_name
                                                     : p->file->gpus[0];
}

static bool has_speed(const gs_premises *p, gs_type type)
{
    for (int i = 0; i < p->source.speed_count; i++)
        if (p->source.speeds[i].type == type)
            return true;
    return false;
}

gs_status gs_premises_check_type(const gs_premises *p, gs_type type)
{
    bool has_any = false;
    for (int other = 0; p->file && other < GS_TYPE_COUNT; other++)
        has_any |= p->file->gemm[other].sustained > 0;
    if (!has_any || p->file->gemm[type].sustained > 0 || has_speed(p, type))
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT, "%s %s has no gemm or gemm-peak of %s; choose another --type%s",
                   p->settings->machine ? "--machine:" : "--from: this GPU's machine",
                   p->file->name, gs_types[type].name, p->own_file ? ", or add that row" : "");
}

void gs_premises_free(gs_premises *p)
{
    gs_prediction_source_free(&p->source);
    free(p->own_file);
}

gs_status gs_premises_make(gs_premises *p, const gs_arguments *arguments,
                           const gs_settings *settings, int most_ranks)
{
    const gs_session_settings *given = &settings->session;
    *p = (gs_premises){settings, .source.memory = GS_NO_LIMIT, .most_ranks = most_ranks};
    if (settings->link.latency_s >= 1)
        return GS_FAIL(GS_ERR_INPUT,
                       "--link-latency: %g seconds is no link's; add the unit, as in %gus",
                       settings->link.latency_s, settings->link.latency_s);
    /* A login node has no GPU to look at, so the build says what the job will have. */
    p->device = gs_device_built[GS_DEVICE_CUDA] ? GS_DEVICE_CUDA : GS_DEVICE_HOST;
    if (given->device != GS_AUTO)
        p->device = (gs_device_kind)given->device;
    if (settings->machine)
        GS_TRY(load_machine_file(p));
    if (settings->from)
        GS_TRY(load_results(p, arguments));
    p->typical = gs_machine_described(p->device, gs_known_by_gpu(gs_premises_gpu(p)), memory_of(p));
    gs_machine_set_nodes(&p->typical, gs_nodes_of(ranks_per_node(p)));
    gs_machine_share(&p->typical, p->device, given->share_gpu);
    log_machine(p);
    if (p->device == GS_DEVICE_CUDA && !settings->from && gs_machine_take_nccl_at_hand(&p->typical))
        gs_log("--transport auto takes NCCL's kernels: %s", gs_error());
    return GS_OK;
}

static const gs_prediction_source_network *
nth_network(const gs_premises *p, const gs_request *request, const char *asked, int number)
{
    for (int i = 0; i < p->source.network_count; i++) {
        const gs_prediction_source_network *network = &p->source.networks[i];
        if (network->transport == gs_request_library(request, p->device) &&
            (!asked || strcmp(asked, network->interconnect) == 0) && number-- == 0)
            return network;
    }
    return NULL;
}

/* Returns the transport whose links --from measured, if the request needs links and has another. */
static const char *other_transport(const gs_premises *p, const gs_request *request)
{
    if (p->most_ranks <= 1 || nth_network(p, request, NULL, 0))
        return NULL;
    for (int i = p->source.network_count - 1; i >= 0; i--)
        if (p->source.networks[i].evidence.count > 0)
            return gs_transport_names[p->source.networks[i].transport];
    return NULL;
}

static void add_to_rates(gs_scenario *s, const char *what, const char *value)
{
    GS_ROW_JOIN(&s->labels, rates, ", ", "%s %s", what, value);
}

/* The parts of the machine that a measurement, a machine file or an option gave a rate. */
typedef struct {
    bool gemm, intra, network;
} covered;

static covered take_machine_file(const gs_premises *p, gs_type type, gs_scenario *s)
{
    const gs_machine_file *file = p->file;
    s->machine = gs_machine_described(p->device, file, s->run.memory);
    s->machine.copy_engines = s->run.copy_engines;
    s->machine.old_nccl = s->run.old_nccl;
    gs_machine_set_nodes(&s->machine, s->run.nodes);
    gs_machine_share(&s->machine, p->device, s->run.shared_gpu);
    gs_machine_set_job(&s->machine, (int)p->settings->ranks);
    GS_ROW_SET(&s->labels, device_name, gs_premises_gpu(p));
    GS_ROW_JOIN(&s->labels, rates, ", ", "machine %s", file->name);
    const bool links = !s->machine.shared_gpu;
    const bool intra = links && file->intra.sustained > 0;
    const bool fits_domain = p->most_ranks <= file->gpus_per_domain;
    covered has = {file->gemm[type].sustained > 0, intra,
                   fits_domain ? intra : links && file->port.sustained > 0};
    s->machine.network_known = p->own_file && has.network;
    return has;
}

static void take_known(gs_hop_rates *hop, gs_hop_rates found, gs_hop_known known)
{
    hop->rate = known.rate ? found.rate : hop->rate;
    hop->latency_s = known.latency ? found.latency_s : hop->latency_s;
}

static void calibrate(const gs_premises *p, const gs_prediction_source_network *found, gs_type type,
                      gs_scenario *s, covered *has)
{
    gs_machine *machine = &s->machine;
    GS_ROW_SET(&s->labels, settings, found ? found->settings : "");
    machine->speeds = p->source.speeds;
    machine->speed_count = p->source.speed_count;
    has->gemm |= has_speed(p, type);
    if (!found)
        return;
    machine->network.interference_s = found->network.interference_s;
    machine->network.cta_rate = found->network.cta_rate;
    machine->copy_engines &= found->copy_engines;
    if (found->imported)
        add_to_rates(s, "imported", "links");
    take_known(&machine->network.within, found->network.within, found->known.within);
    has->intra |= found->known.within.rate;
    if (machine->in_domain && !found->splits_domain) {
        gs_machine_set_job(machine, (int)p->settings->ranks);
        machine->network_known |= found->known.within.rate;
        has->network = has->intra;
        return;
    }
    machine->in_domain = false;
    take_known(&machine->network.between, found->network.between, found->known.between);
    machine->network_known |= found->known.between.rate;
    has->network |= found->known.between.rate;
}

/* Whatever matters to the prediction and has only a typical rate is named in the row. */
static void name_assumptions(const gs_premises *p, covered has, gs_scenario *s)
{
    const int per_node = s->machine.nodes.ranks;
    if (!has.gemm)
        add_to_rates(s, "typical", "GEMM");
    if (!has.intra && p->most_ranks > 1 && per_node > 1 && isnan(p->settings->intra_rate))
        add_to_rates(s, "typical", "links in a node");
    if (!has.network && p->most_ranks > per_node && isnan(p->settings->link.rate))
        add_to_rates(s, "typical", "network");
}

static void apply_what_if(const gs_settings *settings, gs_scenario *s)
{
    gs_network *network = &s->machine.network;
    if (!isnan(settings->intra_rate)) {
        network->within.rate = settings->intra_rate;
        add_to_rates(s, "links in a node", gs_format_bandwidth(settings->intra_rate).text);
    }
    if (!isnan(settings->link.rate)) {
        network->between.rate = settings->link.rate;
        s->machine.network_known = true;
        add_to_rates(s, "network", gs_format_bandwidth(settings->link.rate).text);
    }
    if (!isnan(settings->link.latency_s)) {
        network->between.latency_s = settings->link.latency_s;
        add_to_rates(s, "latency", gs_format_seconds(settings->link.latency_s).text);
    }
}

bool gs_premises_scenario(const gs_premises *p, const gs_request *request, const char *asked,
                          int number, gs_scenario *s)
{
    const gs_settings *settings = p->settings;
    const gs_prediction_source_network *measured = nth_network(p, request, asked, number);
    if (!measured && number > 0)
        return false;
    *s = (gs_scenario){.run = p->typical,
                       .typical = !settings->from && !p->own_file && !changes_network(settings) &&
                                  isnan(settings->intra_rate)};
    gs_machine_set_job(&s->run, (int)settings->ranks);
    s->machine = s->run;
    gs_row_clear(&s->labels);
    if (settings->from)
        s->labels = p->source.like;
    const bool calibrated = measured || p->source.speed_count > 0;
    s->other_transport = other_transport(p, request);
    GS_ROW_SET(&s->labels, rates, calibrated ? "calibrated" : settings->machine ? "" : "typical");
    covered has = {0};
    if (settings->machine)
        has = take_machine_file(p, request->spec.type, s);
    if (settings->from)
        calibrate(p, measured, request->spec.type, s, &has);
    if (calibrated || settings->machine)
        name_assumptions(p, has, s);
    apply_what_if(settings, s);

    if (settings->system || (!settings->from && !settings->machine))
        gs_system_name(settings, &s->labels);
    else if (!settings->from)
        GS_ROW_SET(&s->labels, system, p->file->name);
    GS_ROW_SET(&s->labels, interconnect,
               measured ? measured->interconnect
               : asked  ? asked
                        : "default");
    return true;
}

void gs_scenario_label(const gs_scenario *s, const gs_request *request, bool tuned, gs_row *row)
{
    GS_ROW_SET(row, system, s->labels.system);
    GS_ROW_SET(row, interconnect, s->labels.interconnect);
    GS_ROW_SET(row, device_name, s->labels.device_name);
    GS_ROW_SET(row, settings, tuned ? GS_TUNED : "");
    const char *measured = s->labels.settings;
    if (request->ctas != 0 && row->device == GS_DEVICE_CUDA &&
        request->transport != GS_TRANSPORT_MPI) {
        GS_ROW_JOIN(row, settings, " ", "ctas=%s",
                    request->ctas > 0 ? gs_format_real((double)request->ctas).text : "nccl");
        if (gs_starts_with(measured, "ctas="))
            measured = strchrnul(measured, ' ');
        measured += strspn(measured, " ");
    }
    if (measured[0])
        GS_ROW_JOIN(row, settings, " ", "%s", measured);
    gs_request_add_settings(request, row);
    GS_ROW_SET(row, rates, s->labels.rates);
    row->threads = s->labels.threads;
}

void gs_scenario_log(const gs_scenario *s, const gs_premises *p)
{
    const gs_network *network = &s->machine.network;
    GS_AUTO_FREE char *text = gs_text_empty();
    if (s->other_transport)
        gs_log("--from: the links of these results count only with --transport %s",
               s->other_transport);
    if (gs_starts_with(s->labels.rates, "calibrated"))
        gs_text_add(&text, "%s, from %d row%s of %s with interconnect %s", s->labels.rates,
                    p->source.row_count, p->source.row_count == 1 ? "" : "s",
                    p->source.like.system[0] ? p->source.like.system : "an unnamed system",
                    s->labels.interconnect);
    else if (p->settings->machine || p->settings->from)
        gs_text_add(&text, "%s", s->labels.rates);
    else
        gs_text_add(&text, "those of %s, not of your machine (see --from%s)",
                    p->device == GS_DEVICE_CUDA ? gs_known_default()->name : "a core with AVX2",
                    p->device == GS_DEVICE_CUDA ? " and --machine" : "");
    if (p->most_ranks > 1 && s->machine.nodes.ranks > 1)
        gs_text_add(&text, "; within a node %s a rank and %s",
                    gs_format_bandwidth(network->within.rate).text,
                    gs_format_seconds(network->within.latency_s).text);
    if (p->most_ranks > s->machine.nodes.ranks)
        gs_text_add(&text, "; between nodes %s a node and %s",
                    gs_format_bandwidth(network->between.rate).text,
                    gs_format_seconds(network->between.latency_s).text);
    const gs_machine_file *file = s->machine.file;
    if (file && file->gpus_per_domain > 0 && p->most_ranks > s->machine.nodes.ranks)
        gs_text_add(&text, " on %d ranks; NVLink joins the nodes of up to %.0f",
                    (int)p->settings->ranks, file->gpus_per_domain);
    gs_log("rates: %s", text);
}
