#include "cli/plan_machine.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/launch.h"
#include "run/copy_engines.h"

static bool asks_what_if(const gs_settings *settings)
{
    return !isnan(settings->link.rate) || !isnan(settings->link.latency_s);
}

static int ranks_per_node(const gs_premises *p)
{
    if (p->settings->ranks_per_node > 0)
        return (int)p->settings->ranks_per_node;
    if (p->source.many_nodes)
        return p->source.ranks_per_node;
    if (p->settings->session.share_gpu)
        return p->most_ranks;
    if (asks_what_if(p->settings)) /* so that the link carries every transfer */
        return 1;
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
    if (memory != p->source.memory && p->device == GS_DEVICE_CUDA)
        gs_log("a run leaves about 3 GiB of a GPU to CUDA and NCCL; the limit is what remains");
    if (p->settings->ranks_per_node == 0 && p->most_ranks > 1)
        gs_log("assuming --ranks-per-node %d", p->typical.nodes.ranks);
    if (asks_what_if(p->settings) && p->most_ranks <= p->typical.nodes.ranks)
        gs_log("no job here has two nodes, so the link between nodes changes nothing");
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
    if (settings->from) {
        GS_TRY(gs_prediction_source_load(
            &p->source, arguments->words, arguments->word_count,
            &(gs_prediction_source_filter){given->device, settings->system, given->share_gpu}));
        p->device = p->source.device;
    }
    /* The user's limit wins even where it is higher: it may be that of another machine. */
    p->typical = gs_machine_typical(
        p->device, given->memory_limit == GS_NO_LIMIT ? p->source.memory : given->memory_limit);
    gs_machine_set_nodes(&p->typical, gs_nodes_of(ranks_per_node(p)));
    gs_machine_share(&p->typical, p->device, given->share_gpu);
    log_machine(p);
    if (p->device == GS_DEVICE_CUDA && !settings->from && gs_copy_engines_at_hand() != GS_OK) {
        gs_log("--transport auto takes NCCL's kernels: %s", gs_error());
        p->typical.copy_engines = false;
    }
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

static void add_to_rates(gs_scenario *s, const char *what, const char *value)
{
    GS_ROW_JOIN(&s->labels, rates, ", ", "%s %s", what, value);
}

/* Whatever matters to the prediction and was not measured is named in the row. */
static void calibrate(const gs_premises *p, const gs_prediction_source_network *found, gs_type type,
                      gs_scenario *s)
{
    static const gs_prediction_source_network none = {0};
    gs_machine *machine = &s->machine;
    s->labels = p->source.like;
    GS_ROW_SET(&s->labels, rates, "calibrated");
    const gs_prediction_source_network *measured = found ? found : &none;
    GS_ROW_SET(&s->labels, settings, measured->settings);
    machine->speeds = p->source.speeds;
    machine->speed_count = p->source.speed_count;
    bool has_type = false;
    for (int i = 0; i < machine->speed_count; i++)
        has_type |= machine->speeds[i].type == type;
    if (!has_type)
        add_to_rates(s, "typical", "GEMM");
    if (found) {
        machine->network.interference_s = found->network.interference_s;
        machine->network.cta_rate = found->network.cta_rate;
        machine->copy_engines &= found->copy_engines;
    }
    if (measured->known[GS_INTRA])
        machine->network.within = measured->network.within;
    else if (p->most_ranks > 1 && machine->nodes.ranks > 1)
        add_to_rates(s, "typical", "links in a node");
    machine->network_known = measured->known[GS_INTER];
    if (machine->network_known)
        machine->network.between = measured->network.between;
    else if (p->most_ranks > machine->nodes.ranks && isnan(p->settings->link.rate))
        add_to_rates(s, "typical", "network");
}

bool gs_premises_scenario(const gs_premises *p, const gs_request *request, const char *asked,
                          int number, gs_scenario *s)
{
    const gs_prediction_source_network *measured = nth_network(p, request, asked, number);
    if (!measured && number > 0)
        return false;
    *s = (gs_scenario){p->typical, .typical = !p->settings->from && !asks_what_if(p->settings)};
    gs_row_clear(&s->labels);
    GS_ROW_SET(&s->labels, rates, "typical");
    if (p->settings->from)
        calibrate(p, measured, request->spec.type, s);
    if (!p->settings->from || p->settings->system)
        gs_system_name(p->settings, &s->labels);
    GS_ROW_SET(&s->labels, interconnect,
               measured ? measured->interconnect
               : asked  ? asked
                        : "default");

    gs_hop_rates link = p->settings->link;
    if (!isnan(link.rate)) {
        s->machine.network.between.rate = link.rate;
        s->machine.network_known = true;
        add_to_rates(s, "network", gs_format_bandwidth(link.rate).text);
    }
    if (!isnan(link.latency_s)) {
        s->machine.network.between.latency_s = link.latency_s;
        add_to_rates(s, "latency", gs_format_seconds(link.latency_s).text);
    }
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
    if (p->settings->from)
        gs_text_add(&text, "%s, from %d row%s of %s with interconnect %s", s->labels.rates,
                    p->source.row_count, p->source.row_count == 1 ? "" : "s", p->source.like.system,
                    s->labels.interconnect);
    else
        gs_text_add(&text, "those of %s, not of your machine (see --from)",
                    p->device == GS_DEVICE_CUDA ? "an H100" : "a core with AVX2");
    if (p->most_ranks > 1 && s->machine.nodes.ranks > 1)
        gs_text_add(&text, "; within a node %s a rank and %s",
                    gs_format_bandwidth(network->within.rate).text,
                    gs_format_seconds(network->within.latency_s).text);
    if (p->most_ranks > s->machine.nodes.ranks)
        gs_text_add(&text, "; between nodes %s a node and %s",
                    gs_format_bandwidth(network->between.rate).text,
                    gs_format_seconds(network->between.latency_s).text);
    gs_log("rates: %s", text);
}
