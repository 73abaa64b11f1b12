#include "options/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/text_file.h"
#include "options/case_rows.h"
#include "options/foreign_cases.h"
#include "options/terms.h"

/* A sweep in the making. */
typedef struct {
    gs_sweep *sweep;
    const gs_arguments *arguments;
    bool prints;
    const gs_builtin_suite *suite; /* or NULL */
    unsigned command;              /* the flag of gemm or of contract */
    gs_term_reader reader;
    gs_passes passes;

    bool has_names; /* some size uses a name */
    bool counts_have_names;
    bool is_listing;      /* the file is a resolved listing */
    char *file_workload;  /* the name of the workload that the whole file is; or NULL */
    gs_named_sizes names; /* those of --set, and the suite's */
    gs_workload *open;    /* the workload whose terms are being read; or NULL */
} expansion;

static const gs_builtin_suite *suite_of(const gs_arguments *arguments, const char *path)
{
    return path ? gs_builtin_suite_find(path, arguments->syntax->shared == GS_OPTION_OF_CONTRACT)
                : NULL;
}

gs_status gs_sweep_load(gs_sweep *sweep, const gs_arguments *arguments, const char *path)
{
    gs_input_file *table = &sweep->table;
    const gs_builtin_suite *suite = suite_of(arguments, path);
    table->path = path;
    if (!path)
        return GS_OK;
    GS_TRY(gs_builtin_suite_check(path, suite));
    if (!suite)
        return gs_text_file_read(path, &table->text);
    table->text = gs_builtin_suite_text(suite);
    return GS_OK;
}

/* Makes the cases of the open workload, if there is one. */
static gs_status close_workload(expansion *x)
{
    gs_workload *w = x->open;
    if (!w)
        return GS_OK;
    if (w->name)
        GS_TRY(gs_workload_complete(w, gs_arguments_text(x->arguments, "grow"),
                                    x->suite ? x->suite->grow : NULL));
    GS_TRY(gs_passes_add(&x->passes, w));
    for (gs_extent *item = x->reader.set.item; item < x->reader.set.item + x->reader.set.count;
         item++)
        item->used |= gs_named_sizes_find(&w->names, item->name) >= 0;
    x->open = NULL;
    if (w->names.count == 0) {
        gs_workloads_free(w);
    } else {
        w->next = x->sweep->workloads;
        x->sweep->workloads = w;
    }
    return GS_OK;
}

/* A listing has the values that --set gave when it was written. */
static gs_status read_listed_names(const expansion *x, const char *cell, gs_named_sizes *names)
{
    gs_extents list;
    GS_TRY(gs_extents_parse(cell, &list));
    GS_TRY(gs_extents_to_names((gs_extents *[]){&list, NULL}, names));
    const gs_extents *set = &x->reader.set;
    for (const gs_named_size *size = names->item; size < names->item + names->count; size++) {
        const int i = gs_extents_find(set, size->name);
        gs_formula_value given; /* its formula may use a name that this workload lacks */
        if (i >= 0 && gs_formula_evaluate(set->item[i].value.text, names, &given) == GS_OK &&
            given.value != size->value)
            return GS_FAIL(GS_ERR_INPUT,
                           "--set cannot change %s in a study's list of cases; give --cases what "
                           "the study was given",
                           size->name);
    }
    return GS_OK;
}

static gs_status open_workload(expansion *x, const char *name, const char *const *cells)
{
    gs_workload *w = x->open = calloc(1, sizeof *x->open);
    if (!w)
        return GS_NO_MEMORY();
    w->name = name;
    w->scope = x->suite ? x->suite->scope : NULL;
    w->set = x->reader.sets_indices ? gs_arguments_text(x->arguments, "set") : NULL;
    w->contracts = x->command == GS_OPTION_OF_CONTRACT;
    if (x->is_listing)
        GS_TRY(read_listed_names(x, cells[gs_option_find("workload-sizes")], &w->names));
    else if (x->has_names || x->counts_have_names)
        w->names = x->names;
    w->sized_by_names = x->is_listing ? w->names.count > 0 : x->has_names;
    return GS_OK;
}

/* Rows that follow each other with the same workload are its terms, unless they have numbers. */
static gs_status add_row(expansion *x, const char *const *cells, int line)
{
    const char *name = cells[gs_option_find("workload")];
    name = name ? name : x->file_workload;
    const bool stands_alone = !name || cells[gs_option_find("workload-term")];
    if (x->open && (stands_alone || strcmp(x->open->name, name) != 0))
        GS_TRY(close_workload(x));
    if (!x->open && !stands_alone && gs_strlist_have(&x->passes.labels, name))
        return gs_at_line(
            line,
            GS_FAIL(GS_ERR_INPUT, "the workload %s has ended above; keep its rows together", name));
    if (!x->open)
        GS_TRY(gs_at_line(line, open_workload(x, name, cells)));
    GS_TRY(gs_at_line(line, gs_terms_read(&x->reader, cells, line, x->open)));
    return stands_alone ? close_workload(x) : GS_OK;
}

/* Whether the expression has three operands or more. */
static bool is_chain(const char *expr)
{
    return expr && strchr(expr, ',') != strrchr(expr, ',');
}

/* Reads --set, once it is known whether any size has a name, and starts the listing. */
static gs_status start_cases(expansion *x, const int *column_of)
{
    gs_extents *set = &x->reader.set, defaults;
    x->reader.sets_indices = !x->has_names && !x->counts_have_names && !x->is_listing;
    if (x->arguments->repeated[gs_option_find("set")])
        return GS_FAIL(GS_ERR_INPUT, "--set is given twice; give one list, as in o=40,v=400");
    GS_TRY(gs_extents_parse(x->suite ? x->suite->sizes : NULL, &defaults));
    if (gs_extents_parse(gs_arguments_text(x->arguments, "set"), set) != GS_OK ||
        (!x->is_listing &&
         gs_extents_to_names((gs_extents *[]){set, &defaults, NULL}, &x->names) != GS_OK))
        return GS_FAIL(GS_ERR_INPUT, "--set: %s", gs_error());
    x->passes.listing.resolved |= x->has_names || x->file_workload || set->count > 0 ||
                                  is_chain(gs_arguments_text(x->arguments, "expr"));
    gs_listing_start(&x->passes.listing, column_of, x->command == GS_OPTION_OF_CONTRACT);
    return GS_OK;
}

static gs_status add_command_line(expansion *x)
{
    static const char *const none[GS_MAX_OPTIONS];
    GS_TRY(start_cases(x, NULL));
    const char *expr = gs_arguments_text(x->arguments, "expr");
    const bool names_a_suite = expr && gs_builtin_suite_find(expr, true);
    gs_status status = add_row(x, none, 0);
    return status != GS_OK && names_a_suite
               ? GS_FAIL(status, "for the suite, write --cases %s", expr)
               : status;
}

/*
 * Reads the file once beforehand, to learn whether it has names or chains, and to refuse too many
 * cases before any takes memory. Reading overwrites the text, hence the copy.
 */
static gs_status survey_table(expansion *x)
{
    GS_AUTO_FREE char *copy = gs_text_format("%s", x->sweep->table.text);
    gs_case_rows rows;
    gs_term term;
    GS_TRY(gs_case_rows_open(&rows, copy, x->command));
    for (int64_t total = 0;;) {
        bool found;
        GS_TRY(gs_case_rows_next(&rows, &found));
        if (!found)
            return GS_OK;
        const char *count = rows.cells[gs_option_find("count")];
        x->has_names = x->has_names || gs_cells_have_names(rows.cells);
        x->counts_have_names |= count && gs_formula_has_name(count);
        x->passes.listing.resolved |=
            is_chain(rows.cells[gs_option_find("expr")]) || rows.cells[gs_option_find("workload")];
        memcpy(term.cells, rows.cells, sizeof term.cells);
        GS_TRY(gs_at_line(rows.csv.line, gs_passes_count(&x->passes, &term, 1, &total)));
    }
}

/* A file with counts or named sizes is a workload, which has the name of its suite or its stem. */
static void name_file_workload(expansion *x, const gs_case_rows *rows)
{
    x->is_listing = rows->column_of[gs_option_find(GS_LISTING_MARK)] > 0;
    if (rows->column_of[gs_option_find("workload-term")] ||
        (!x->has_names && !rows->column_of[gs_option_find("count")]))
        return;
    const char *path = x->sweep->table.path, *slash = strrchr(path, '/');
    const char *file = x->suite ? x->suite->name : slash ? slash + 1 : path;
    const char *dot = strrchr(file, '.');
    x->file_workload = gs_text_format("%.*s", dot && dot > file ? (int)(dot - file) : -1, file);
}

/* A mistake in a cell is blamed on its column. */
static gs_status check_cells(const expansion *x, const gs_case_rows *rows)
{
    gs_request unused = x->passes.blank;
    for (int i = 0; i < gs_option_count; i++) {
        const char *cell = rows->cells[i];
        gs_status status = GS_OK;
        if (gs_cell_is_formula(i, cell) && !x->is_listing) {
            status = gs_formula_evaluate(cell, &x->names, &(gs_formula_value){0});
            if (status != GS_OK)
                gs_error_set("%s: %s", gs_option_spelling(&gs_options[i]).text, gs_error());
        } else if (cell && !gs_cell_is_formula(i, cell)) {
            status = gs_option_set(&gs_options[i], cell, &unused);
        }
        if (status != GS_OK)
            return gs_csv_blame(&rows->csv, rows->column_of[i] - 1);
    }
    return GS_OK;
}

/* A suite's rows would silently win over such an option. */
static gs_status check_suite_options(const expansion *x, const gs_case_rows *rows)
{
    for (int i = 0; x->suite && i < gs_option_count; i++) {
        const gs_option *option = &gs_options[i];
        if (!x->arguments->text[i] || !(option->flags & GS_OPTION_PER_CASE) ||
            strcmp(option->name, "name") == 0)
            continue;
        if (!(option->flags & x->command))
            return GS_FAIL(
                GS_ERR_INPUT,
                "its cases are GEMMs, which take no %s; --set changes their sizes, as in --set %s",
                gs_option_spelling(option).text, x->suite->sizes);
        if (rows->column_of[i])
            return GS_FAIL(
                GS_ERR_INPUT, "the suite has its own %s; --set changes its sizes, as in --set %s",
                gs_option_spelling(option).text, x->suite->sizes ? x->suite->sizes : "'a=24,*=16'");
    }
    return GS_OK;
}

static gs_status add_table(expansion *x)
{
    gs_input_file *table = &x->sweep->table;
    GS_TRY(gs_foreign_cases_convert(table, x->command == GS_OPTION_OF_CONTRACT, x->prints));
    GS_TRY(survey_table(x));
    gs_case_rows rows;
    GS_TRY(gs_case_rows_open(&rows, table->text, x->command));
    GS_TRY(check_suite_options(x, &rows));
    name_file_workload(x, &rows);
    GS_TRY(start_cases(x, rows.column_of));
    if (x->prints)
        gs_case_rows_explain_header(&rows, table->path);
    for (;;) {
        bool found;
        GS_TRY(gs_case_rows_next(&rows, &found));
        if (!found)
            break;
        GS_TRY(check_cells(x, &rows));
        GS_TRY(add_row(x, rows.cells, rows.csv.line));
    }
    GS_TRY(close_workload(x));
    if (x->prints)
        gs_case_rows_warn(&rows, table->path);
    if (x->passes.count == 0)
        return GS_FAIL(GS_ERR_INPUT, "no cases; it needs a header such as %s and a row under it",
                       x->command == GS_OPTION_OF_CONTRACT ? "expr,extents" : "m,n,k");
    return GS_OK;
}

/* In a sweep over types, --out-type holds for the narrow ones. With none, it is a mistake. */
static gs_status check_out_type(const gs_sweep *sweep)
{
    const gs_case *unheeded = NULL;
    for (int i = 0; i < sweep->count; i++) {
        const gs_case *spec = &sweep->requests[i].spec;
        if (gs_type_is_narrow(spec->type))
            return GS_OK;
        if (spec->out_type != GS_F32 && spec->out_type != gs_case_out_type(spec))
            unheeded = spec;
    }
    if (unheeded)
        return GS_FAIL(GS_ERR_INPUT, "--out-type %s is for f16, bf16 and fp8 inputs; %s gives %s",
                       gs_types[unheeded->out_type].name, gs_types[unheeded->type].name,
                       gs_types[gs_case_out_type(unheeded)].name);
    return GS_OK;
}

/* Returns the names of the items that no case took, which the caller frees. */
static char *unused_of(const gs_extents *list)
{
    char *unused = gs_text_empty();
    for (const gs_extent *item = list->item; item < list->item + list->count; item++)
        if (!item->used)
            gs_text_join(&unused, ",", "%s", item->name);
    return unused;
}

static gs_status check_unused(const expansion *x)
{
    GS_AUTO_FREE char *extents = unused_of(&x->reader.extents), *set = unused_of(&x->reader.set);
    GS_AUTO_FREE char *names = gs_text_empty();
    for (const gs_workload *w = x->sweep->workloads; w; w = w->next)
        for (int i = 0; i < w->names.count && strlen(names) < GS_MESSAGE_MAX; i++)
            gs_text_join(&names, ", ", "%s", w->names.item[i].name);
    if (set[0] && names[0])
        return GS_FAIL(GS_ERR_INPUT, "--set: no size is named %s; the names are %s", set, names);
    if (set[0])
        return GS_FAIL(
            GS_ERR_INPUT,
            "--set: no size is named %s; it gives values to the names in the sizes of --cases",
            set);
    if (extents[0] && x->prints && x->sweep->table.path)
        gs_log("no case takes %s from --extents, which gives only what the rows of %s leave out; "
               "--set replaces what they give",
               extents, x->sweep->table.path);
    return GS_OK;
}

static gs_status expand(expansion *x)
{
    const char *path = x->sweep->table.path;
    GS_TRY(gs_passes_read_axes(&x->passes, x->command));
    GS_TRY(gs_extents_parse(x->arguments->text[gs_option_find("extents")], &x->reader.extents));
    x->has_names = gs_extents_have_names(&x->reader.extents);
    gs_status status = path ? add_table(x) : add_command_line(x);
    if (status != GS_OK)
        return path ? GS_FAIL(status, "%s: %s", path, gs_error()) : status;
    if (x->reader.wordy && x->prints)
        gs_log("'%s' looks like words, but each letter is an index, as in NumPy; --words makes "
               "each word one, as in einops",
               x->reader.wordy);
    return x->is_listing ? GS_OK : check_unused(x);
}

gs_status gs_sweep_expand(gs_sweep *sweep, const gs_arguments *arguments, bool prints)
{
    if (prints)
        gs_arguments_warn(arguments);
    const gs_builtin_suite *suite = suite_of(arguments, sweep->table.path);
    bool contracts = suite ? suite->contracts : arguments->syntax->shared == GS_OPTION_OF_CONTRACT;
    expansion x = {
        sweep,
        arguments,
        prints,
        suite,
        contracts ? GS_OPTION_OF_CONTRACT : GS_OPTION_OF_GEMM,
        .reader.arguments = arguments,
        .passes = {arguments, suite, .listing = {.out = sweep->listing, .arguments = arguments}}};
    x.passes.blank.spec = (gs_case){.size = {-1, -1, -1}, .contraction = contracts};
    x.passes.blank.name = gs_case_kind(&x.passes.blank.spec);
    gs_status status = expand(&x);
    sweep->requests = x.passes.requests;
    sweep->count = x.passes.count;
    sweep->labels = x.passes.labels;
    for (int i = 0; i < gs_option_count; i++)
        gs_value_list_free(&x.passes.axes[i]);
    gs_workloads_free(x.open);
    free(x.file_workload);
    return status == GS_OK ? check_out_type(sweep) : status;
}

gs_status gs_sweep_expand_sizeless(gs_sweep *sweep, gs_arguments arguments)
{
    arguments.text[gs_option_find("n")] = "0"; /* the -n of `gemm`, not that of `kernels` */
    if (arguments.syntax->shared & (GS_OPTION_OF_LINKS | GS_OPTION_OF_DOCTOR))
        gs_arguments_default(&arguments, "ctas", "nccl"); /* no GEMM needs the multiprocessors */
    return gs_sweep_expand(sweep, &arguments, false);
}

void gs_sweep_free(gs_sweep *sweep)
{
    free(sweep->table.text);
    free(sweep->requests);
    gs_workloads_free(sweep->workloads);
    gs_strlist_free(&sweep->labels);
    *sweep = (gs_sweep){0};
}
