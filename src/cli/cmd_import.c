/* gemmscale import: the logs of nccl-tests and OSU as rows of `links`. It starts no MPI or GPU. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/atomic_file.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/output/print.h"
#include "cli/version.h"
#include "import/log.h"
#include "import/rows.h"
#include "options/link_cases.h"
#include "record/hdf5/writer.h"

typedef struct {
    gs_import_facts facts;
    const char *output, *runs;
    bool overwrite, partial;
    gs_output_format format;
} import_options;

static gs_status parse_operation(const char *text, void *operation)
{
    GS_TRY(gs_links_find_operation(text, operation));
    if (*(int *)operation == GS_LINK_MATRIX)
        return GS_FAIL(GS_ERR_INPUT, "nccl-tests has no matrix");
    return GS_OK;
}

#define GS_TARGET import_options

/* clang-format off */
static const gs_option option_table[] = {
    {"output", 'o', "FILE", 0, NULL, {GS_AS_PATH(output)},
     "the HDF5 results; without it the rows are only printed"},
    {"overwrite", 0, NULL, 0, NULL, {GS_AS_SWITCH(overwrite)}, "replace that file"},
    {"operation", 0, "NAME", 0, NULL, {GS_PARSED(facts.operation, parse_operation)},
     "of runs that do not name theirs, as all-gather or all_gather_perf"},
    {"ranks", 0, "N", 0, NULL, {GS_AS_COUNT(facts.ranks, 2, GS_MAX_RANKS)},
     "of runs that do not tell theirs, as OSU's collectives"},
    {"nodes", 0, "N", 0, NULL, {GS_AS_COUNT(facts.nodes, 1, GS_MAX_RANKS)}, "likewise"},
    {"device-name", 0, "NAME", 0, NULL, {GS_AS_LABEL(facts.device_name)},
     "the GPU's or CPU's model, likewise"},
    {"system", 0, "NAME", 0, NULL, {GS_AS_LABEL(facts.system)}, "the machine's name in reports"},
    {"interconnect", 0, "NAME", 0, "default", {GS_AS_LABEL(facts.interconnect)},
     "the network's name in reports, such as ib or tcp"},
    {"runs", 0, "LIST", 0, NULL, {GS_AS_TEXT(runs)},
     "take only these runs, numbered from 1 through all the logs, as 1,3:5"},
    {"partial", 0, NULL, 0, NULL, {GS_AS_SWITCH(partial)},
     "keep the whole rows of a run that is cut short or garbled"},
    {"format", 0, "NAME", 0, "table", {GS_AS_NAME(format, "format", gs_format_names)},
     "of the rows: table, csv or json"},
    {0},
};

static const gs_syntax syntax = {
    "import", .own = option_table, .operands = GS_OPERAND_NAMES, .usage = "LOG...",
    .about =
    "Turn the output of nccl-tests, as text or JSON, and of the OSU benchmarks into rows of links, "
    "for report, compare and plan --from."
    "\vA log may hold several runs, launchers' tags and other output. Examples:\n"
    "  gemmscale import slurm-*.out --system alps -o nccl.h5\n"
    "  gemmscale import osu_allgather.txt --ranks 8 --nodes 2 -o osu.h5"};
/* clang-format on */

typedef struct {
    gs_logged_run *run;
    const char *path;
    int number; /* from 1, through all the logs */
    int setup;  /* from 1, among the runs of its case */
    bool leads; /* it is the slowest run of that set-up */
} taken_run;

typedef struct {
    gs_arguments arguments;
    import_options options;
    gs_logged_runs runs;
    int ends[GS_COUNT((gs_arguments){0}.words)]; /* for each log, the count of runs up to its end */
    taken_run *taken;
    int taken_count;
} importer;

static gs_status read_logs(importer *im)
{
    for (int i = 0; i < im->arguments.word_count; i++) {
        const char *path = im->arguments.words[i];
        GS_AUTO_FREE char *text = NULL;
        GS_TRY(gs_text_file_read(gs_text_equal(path, "-") ? "/dev/stdin" : path, &text));
        GS_TRY(gs_log_read_runs(path, text, &im->runs));
        im->ends[i] = im->runs.count;
    }
    return GS_OK;
}

/* Finds whether --runs takes the run of that number. */
static gs_status is_listed(const importer *im, int number, bool *listed)
{
    *listed = !im->options.runs;
    GS_AUTO_FREE char *copy = gs_text_format("%s", *listed ? "" : im->options.runs);
    for (char *rest = im->options.runs ? copy : NULL; rest;) {
        gs_series series;
        if (gs_parse_series(strsep(&rest, ","), &series) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "--runs: %s", gs_error());
        if (series.first < 1 || series.last > im->runs.count)
            return GS_FAIL(GS_ERR_INPUT, "--runs: the logs have runs 1 to %d", im->runs.count);
        for (int64_t i = 0; i < series.count; i++)
            *listed |= gs_series_at(&series, i) == number;
    }
    return GS_OK;
}

static void log_run(const taken_run *taken, const gs_import_facts *facts)
{
    const gs_logged_run *run = taken->run;
    GS_AUTO_FREE char *unused = gs_text_empty();
    if (facts->operation != GS_UNKNOWN && facts->operation != run->operation)
        gs_text_join(&unused, " or ", "--operation");
    if (facts->ranks != GS_UNKNOWN && facts->ranks != run->ranks)
        gs_text_join(&unused, " or ", "--ranks");
    if (facts->nodes != GS_UNKNOWN && facts->nodes != run->nodes)
        gs_text_join(&unused, " or ", "--nodes");
    gs_log("%s:%d: run %d is %s by %s, on %" PRId64 " ranks of %" PRId64
           " node%s, with %d row%s%s%s",
           taken->path, run->line, taken->number, gs_link_names[run->operation], run->tool,
           run->ranks, run->nodes, run->nodes == 1 ? "" : "s", run->row_count,
           run->row_count == 1 ? "" : "s", unused[0] ? "; the log says so, and not " : "", unused);
}

static gs_status take_run(importer *im, taken_run taken)
{
    gs_logged_run *run = taken.run;
    if (run->damage[0] && !run->foreign[0]) {
        if (!im->options.partial)
            return GS_FAIL(GS_ERR_INPUT, "%s:%d: %s; --partial keeps the rows that are whole",
                           taken.path, run->damage_line, run->damage);
        gs_log("%s:%d: %s", taken.path, run->damage_line, run->damage);
    }
    if (!run->foreign[0])
        GS_TRY(gs_import_settle(run, &im->options.facts, taken.path));
    if (run->foreign[0]) {
        gs_log("%s:%d: run %d is left out: %s", taken.path, run->line, taken.number, run->foreign);
        return GS_OK;
    }
    log_run(&taken, &im->options.facts);
    GS_TRY(gs_grow(&im->taken, im->taken_count, sizeof taken));
    im->taken[im->taken_count++] = taken;
    return GS_OK;
}

static gs_status take_runs(importer *im)
{
    for (int i = 0, file = 0; i < im->runs.count; i++) {
        while (i == im->ends[file])
            file++;
        bool listed;
        GS_TRY(is_listed(im, i + 1, &listed));
        if (listed)
            GS_TRY(take_run(
                im, (taken_run){&im->runs.runs[i], im->arguments.words[file], .number = i + 1}));
    }
    return im->taken_count > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "no run is left to import");
}

static void make_row(const importer *im, const taken_run *taken, int index, gs_row *row)
{
    gs_import_row(taken->run, &taken->run->rows[index], &im->options.facts, taken->path, row);
    if (taken->setup > 1)
        GS_ROW_JOIN(row, interconnect, "-", "%d", taken->setup);
}

/* Finds the rows of the last size and type that two runs of one operation and job both have. */
static bool find_last_common(const gs_logged_run *a, const gs_logged_run *b, int *i, int *j)
{
    if (a->operation != b->operation || a->ranks != b->ranks || a->nodes != b->nodes ||
        a->device != b->device)
        return false;
    for (*i = a->row_count - 1; *i >= 0; --*i)
        for (*j = b->row_count - 1; *j >= 0; --*j)
            if (a->rows[*i].size == b->rows[*j].size && a->rows[*i].type == b->rows[*j].type)
                return true;
    return false;
}

/* Returns the factor between two runs' times at the last case that both have, or else 0. */
static double time_ratio(const importer *im, const taken_run *a, const taken_run *b)
{
    int i, j;
    if (!find_last_common(a->run, b->run, &i, &j))
        return 0;
    gs_row x, y;
    make_row(im, a, i, &x);
    make_row(im, b, j, &y);
    if (!gs_text_equal(x.problem, y.problem) || !gs_text_equal(x.device_name, y.device_name))
        return 0;
    return fmax(x.time_s / y.time_s, y.time_s / x.time_s);
}

/* Returns a run without a set-up that is the slowest such of its case, or NULL. */
static taken_run *slowest_left(const importer *im)
{
    taken_run *slowest = NULL;
    int i, j;
    for (taken_run *t = im->taken; t < im->taken + im->taken_count; t++)
        if (t->setup == 0 &&
            (!slowest || (find_last_common(t->run, slowest->run, &i, &j) &&
                          t->run->rows[i].time_s.value > slowest->run->rows[j].time_s.value)))
            slowest = t;
    return slowest;
}

/*
 * Reports pool the runs of one case as repeats. A log does not show that its author changed the
 * network or a setting between two runs, and their median would be a time that neither had. So a
 * run that is far from the slowest of its case counts as another set-up. The slowest keeps the
 * plain name, by which `compare` matches it.
 */
static void part_setups(importer *im)
{
    const double unlike = 1.5;
    for (taken_run *t; (t = slowest_left(im));) {
        const taken_run *nearest = NULL;
        double least = INFINITY;
        int setups = 0;
        for (const taken_run *other = im->taken; other < im->taken + im->taken_count; other++) {
            double ratio = other->leads ? time_ratio(im, other, t) : 0;
            if (ratio > 0)
                setups = (int)gs_max(setups, other->setup);
            if (ratio > 0 && ratio < least) {
                nearest = other;
                least = ratio;
            }
        }
        t->leads = !nearest || least >= unlike;
        t->setup = t->leads ? setups + 1 : nearest->setup;
        if (nearest && t->leads)
            gs_log(
                "run %d differs %.1f times from run %d, so it is no repeat, and gets interconnect "
                "%s-%d; to name it, import it alone with --runs and --interconnect",
                t->number, least, nearest->number, im->options.facts.interconnect, t->setup);
    }
}

static bool lists_its_ranks(const gs_logged_run *run)
{
    return run->listed_count == run->ranks;
}

/* A file has one table of ranks, so it gets one only if all its runs had the same. */
static gs_status share_places(const importer *im, gs_rank_place **places, int *count)
{
    const gs_logged_run *first = im->taken[0].run;
    for (const taken_run *t = im->taken; t < im->taken + im->taken_count; t++) {
        if (!lists_its_ranks(t->run) || t->run->ranks != first->ranks)
            return GS_OK;
        for (int i = 0; i < first->listed_count; i++)
            if (!gs_text_equal(t->run->listed[i].host, first->listed[i].host) ||
                !gs_text_equal(t->run->listed[i].pci, first->listed[i].pci) ||
                !gs_text_equal(t->run->listed[i].gpu_name, first->listed[i].gpu_name))
                return GS_OK;
    }
    *places = calloc((size_t)first->listed_count, sizeof **places);
    if (!*places)
        return GS_NO_MEMORY();
    for (*count = 0; *count < first->listed_count; ++*count) {
        gs_rank_place *place = &(*places)[*count];
        GS_ROW_SET(place, host, first->listed[*count].host);
        GS_ROW_SET(place, gpu_name, first->listed[*count].gpu_name);
        GS_ROW_SET(place, pci, first->listed[*count].pci);
        for (int round = 0; round < GS_PROBE_ROUNDS; round++)
            place->probe[round] = (gs_pair){NAN, NAN, NAN};
    }
    return GS_OK;
}

static void add_rows(const importer *im, const taken_run *taken, gs_results *results)
{
    gs_logged_run *run = taken->run;
    gs_result result = {0};
    if (lists_its_ranks(run)) {
        result.ranks = run->listed_count;
        result.texts[result.text_count++] =
            (gs_text_dataset){"host", sizeof *run->listed, run->listed->host};
    }
    for (int i = 0; i < run->row_count; i++) {
        make_row(im, taken, i, &result.row);
        gs_results_add(results, &result);
    }
}

static gs_status write_file(const importer *im, int argc, char **argv)
{
    GS_AUTO_FREE gs_rank_place *places = NULL;
    gs_provenance provenance = {.memory_limit = GS_NO_LIMIT, .imported = true};
    GS_TRY(share_places(im, &places, &provenance.ranks));
    provenance.places = places;
    gs_version_describe(&provenance, argc, argv);
    gs_results *results;
    gs_status status =
        gs_results_create(&results, im->options.output, im->options.overwrite, &provenance);
    gs_provenance_free(&provenance);
    GS_TRY(status);
    for (int i = 0; i < im->taken_count; i++)
        add_rows(im, &im->taken[i], results);
    status = gs_results_publish(results, true);
    gs_results_close(results);
    return status;
}

static gs_status print_rows(const importer *im)
{
    gs_printer printer = {.format = im->options.format, .shows_type = true};
    const taken_run *end = im->taken + im->taken_count;
    for (const taken_run *t = im->taken; t < end; t++)
        for (int i = 0; i < t->run->row_count; i++) {
            printer.shows_reduction |= t->run->rows[i].reduction > GS_SUM;
            printer.shows_root |= t->run->rows[i].root > 0;
        }
    for (const taken_run *t = im->taken; t < end; t++)
        for (int i = 0; i < t->run->row_count; i++) {
            gs_row row;
            make_row(im, t, i, &row);
            gs_row_hide_secrets(&row);
            gs_print_row(&printer, &row);
        }
    return gs_print_flush();
}

static gs_status import(importer *im, int argc, char **argv)
{
    gs_arguments *arguments = &im->arguments;
    const import_options *options = &im->options;
    arguments->target = &im->options;
    GS_TRY(gs_syntax_defaults(&syntax, &im->options));
    GS_TRY(gs_arguments_read(&syntax, argc - 1, argv + 1, arguments));
    if (arguments->help) {
        gs_arguments_help(&syntax);
        return GS_OK;
    }
    if (arguments->word_count == 0)
        return GS_FAIL(GS_ERR_INPUT,
                       "import needs logs, as in: gemmscale import nccl.log -o nccl.h5");
    const char *paths[1 + GS_COUNT(arguments->words)] = {options->output};
    memcpy(paths + 1, arguments->words, sizeof arguments->words);
    GS_TRY(gs_targets_check(paths, 1, 1 + arguments->word_count, options->overwrite));
    GS_TRY(read_logs(im));
    GS_TRY(take_runs(im));
    part_setups(im);
    if (options->output)
        GS_TRY(write_file(im, argc, argv));
    return print_rows(im);
}

gs_status gs_command_import(int argc, char **argv)
{
    importer im = {.options.facts = {GS_UNKNOWN, GS_UNKNOWN, .nodes = GS_UNKNOWN}};
    gs_status status = import(&im, argc, argv);
    if (status != GS_OK)
        gs_log("%s", gs_error());
    free(im.taken);
    gs_logged_runs_free(&im.runs);
    return status;
}
