#include "import/nccl_json.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"
#include "gemmscale_config.h"
#include "import/nccl_tests.h"

#if GS_HAVE_YAML
#include <yaml.h>

/* A value of the document. `node` is NULL for one that is missing, and so are all its parts. */
typedef struct {
    yaml_document_t *document;
    const yaml_node_t *node;
} value;

static const char *text_of(value v)
{
    return v.node && v.node->type == YAML_SCALAR_NODE ? (const char *)v.node->data.scalar.value
                                                      : "";
}

static value member(value object, const char *name)
{
    value found = {object.document, NULL};
    if (!object.node || object.node->type != YAML_MAPPING_NODE)
        return found;
    for (const yaml_node_pair_t *pair = object.node->data.mapping.pairs.start;
         pair < object.node->data.mapping.pairs.top; pair++) {
        value key = {object.document, yaml_document_get_node(object.document, pair->key)};
        if (gs_text_equal(text_of(key), name))
            found.node = yaml_document_get_node(object.document, pair->value);
    }
    return found;
}

static int length_of(value list)
{
    if (!list.node || list.node->type != YAML_SEQUENCE_NODE)
        return 0;
    return (int)(list.node->data.sequence.items.top - list.node->data.sequence.items.start);
}

static value item(value list, int index)
{
    return (value){list.document, yaml_document_get_node(
                                      list.document, list.node->data.sequence.items.start[index])};
}

static int64_t count_in(value object, const char *name)
{
    const char *text = text_of(member(object, name));
    return gs_printed_count(text + strspn(text, " ")); /* a root is text, padded to its column */
}

/* Returns the figure times `unit`, or NaN. It has six decimals, unless a program rewrote it. */
static gs_printed figure_in(value object, const char *name, double unit)
{
    gs_printed figure;
    if (!gs_printed_parse(text_of(member(object, name)), &figure))
        return (gs_printed){NAN, NAN};
    return (gs_printed){figure.value * unit, figure.slack * unit};
}

/* The file lists only the first GPU of each process. The others are on its host. */
static gs_status read_ranks(gs_logged_run *run, value config)
{
    value devices = member(config, "devices");
    int64_t each = gs_mul_capped(gs_max(1, count_in(config, "nthreads")),
                                 gs_max(1, count_in(config, "ngpus")));
    if (gs_mul_capped(each, length_of(devices)) > GS_MAX_RANKS) {
        gs_logged_run_damage(run, run->line, "it has more than %d ranks", GS_MAX_RANKS);
        return GS_OK;
    }
    for (int i = 0; i < length_of(devices); i++) {
        value device = item(devices, i);
        gs_logged_rank rank = {count_in(device, "rank"), .group = count_in(device, "group")};
        GS_TEXT_SET(rank.host, "%s", text_of(member(device, "hostname")));
        GS_TEXT_SET(rank.gpu_name, "%s", text_of(member(device, "device_info")));
        GS_TEXT_SET(rank.pci, "%s", text_of(member(device, "device_hex")));
        int64_t next = i + 1 < length_of(devices) ? count_in(item(devices, i + 1), "rank") : -1;
        for (int64_t end = rank.number + each; rank.number < end; rank.number++) {
            if (rank.number == next)
                break;
            GS_TRY(gs_logged_run_add_rank(run, &rank));
            rank.pci[0] = '\0';
        }
    }
    return GS_OK;
}

static gs_status read_result(gs_logged_run *run, value result, int number)
{
    value timed = member(result, "out_of_place"), single = member(result, "out_of_place_per_iter");
    gs_logged_row row = gs_logged_row_at((int)result.node->start_mark.line + 1);
    int type = gs_nccl_tests_type(text_of(member(result, "type")));
    row.size = count_in(result, "size");
    row.reduction = gs_nccl_tests_reduction(text_of(member(result, "redop")));
    row.root = (int)gs_min(count_in(result, "root"), GS_MAX_RANKS);
    row.time_s = figure_in(timed, "time", 1e-6);
    row.bus_bandwidth = figure_in(timed, "bus_bw", 1e9);
    row.p99_s = figure_in(single, "p99_us", 1e-6).value;
    row.slowest_s = figure_in(single, "max_us", 1e-6).value;
    gs_nccl_tests_check(&row, figure_in(timed, "nwrong", 1).value,
                        figure_in(member(result, "in_place"), "nwrong", 1).value);
    if (member(timed, "cpu_time").node)
        gs_nccl_tests_timed_host(run);
    if (row.size < 0 || type == GS_UNKNOWN || isnan(row.time_s.value)) {
        gs_logged_run_damage(run, row.line,
                             "result %d lacks its size, a known type or its time out of place",
                             number);
        return GS_OK;
    }
    row.type = (gs_datatype)type;
    return gs_nccl_tests_add_row(run, row);
}

static gs_status read_run(const char *path, value top, gs_logged_runs *runs)
{
    value config = member(top, "config"), args = member(top, "args");
    value results = member(top, "results"), verdict = member(top, "out_of_bounds");
    if (!member(top, "nccl_version").node || length_of(args) == 0)
        return GS_FAIL(GS_ERR_INPUT, "%s:1: this is JSON, but not what nccl-tests writes with -J",
                       path);
    GS_SCOPED(gs_strlist) words = {0};
    for (int i = 0; i < length_of(args); i++)
        GS_TRY(gs_strlist_add(&words, "%s", text_of(item(args, i))));
    gs_launch_line launch = gs_launch_line_none();
    gs_launch_line_read(&words, &launch);
    gs_logged_run *run;
    GS_TRY(gs_nccl_tests_start(runs, (int)top.node->start_mark.line + 1, &launch, &run));
    gs_nccl_tests_library(run, count_in(top, "nccl_version"));
    run->method.iters = count_in(config, "iterations");
    run->method.aggregated = count_in(config, "aggregated_iterations");
    run->method.graph_launches = count_in(config, "graph");
    if (run->method.blocking == GS_BACK_TO_BACK &&
        gs_text_equal(text_of(member(config, "blocking_collectives")), "true"))
        run->method.blocking = GS_TIMED_BARRIER;
    GS_TRY(read_ranks(run, config));
    for (int i = 0; i < length_of(results); i++)
        GS_TRY(read_result(run, item(results, i), i + 1));
    if (count_in(verdict, "count") > 0)
        gs_nccl_tests_failed(run);
    if (!verdict.node) /* nccl-tests closes its brackets when it stops for an error */
        gs_logged_run_damage(run, (int)top.node->end_mark.line + 1,
                             "the run is cut short: it has no out_of_bounds");
    return GS_OK;
}

static gs_status explain(const char *path, const yaml_parser_t *parser, const char *text)
{
    if (parser->error == YAML_MEMORY_ERROR)
        return GS_NO_MEMORY();
    size_t at =
        parser->error == YAML_READER_ERROR ? parser->problem_offset : parser->problem_mark.index;
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '\n')
        length--;
    const int line = gs_text_line_at(text, at < length ? at : length);
    if (at >= length)
        return GS_FAIL(GS_ERR_INPUT,
                       "%s:%d: the JSON is cut short; the text that the run printed can be "
                       "imported with --partial",
                       path, line);
    return GS_FAIL(GS_ERR_INPUT, "%s:%d: this is not the JSON of one run: %s at character %zu",
                   path, line, parser->problem, at + 1);
}

gs_status gs_nccl_json_read(const char *path, const char *text, gs_logged_runs *runs)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return GS_NO_MEMORY();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    gs_status status = GS_OK;
    for (bool ended = false; !ended && status == GS_OK;) {
        yaml_document_t document;
        if (!yaml_parser_load(&parser, &document)) {
            status = explain(path, &parser, text);
            break;
        }
        value top = {&document, yaml_document_get_root_node(&document)};
        ended = !top.node;
        status = ended ? GS_OK : read_run(path, top, runs);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    return status;
}
#else
gs_status gs_nccl_json_read(const char *path, const char *text, gs_logged_runs *runs)
{
    (void)text, (void)runs;
    return GS_FAIL(GS_ERR_INPUT,
                   "%s: this gemmscale was built without libyaml, so it reads no JSON; import the "
                   "text that the run printed, or build with ./quickstart",
                   path);
}
#endif
