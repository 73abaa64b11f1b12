#include "options/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/text_file.h"
#include "options/case_rows.h"
#include "options/suites/suites.h"
#include "options/value_list.h"

/* A sweep in the making. */
typedef struct {
    gs_sweep *sweep;
    const gs_arguments *arguments;
    unsigned command; /* the flag of gemm or of contract */
    gs_request blank;
    gs_value_list axes[GS_MAX_OPTIONS];
    bool listed[GS_MAX_OPTIONS];          /* the columns of the listing */
    gs_extents extents;                   /* of the command line */
    bool extent_used[GS_INDEX_NAMES + 1]; /* for each of their items */
} expansion;

gs_status gs_sweep_load(gs_sweep *sweep, const gs_arguments *arguments, const char *path)
{
    gs_input_file *table = &sweep->table;
    table->path = path;
    if (path && arguments->syntax->shared == GS_OPTION_OF_CONTRACT)
        GS_TRY(gs_suite_load(path, &table->text));
    return path && !table->text ? gs_text_file_read(path, &table->text) : GS_OK;
}

static gs_status size_gemm(gs_request *request)
{
    gs_case *spec = &request->spec;
    if (spec->size[GS_COLUMNS] < 0)
        return GS_FAIL(GS_ERR_INPUT, "no size: give -n, as in -n 4096; -m and -k follow it");
    for (int i = 0; i < GS_SPLIT_ROLES; i++) {
        request->open[i] = i == GS_COLUMNS || spec->size[i] < 0;
        if (request->open[i])
            spec->size[i] = spec->size[GS_COLUMNS];
    }
    return GS_OK;
}

/* -n sets the indices that have no extent. If all have one, it sets those that weak scaling grows.
 */
static gs_status open_extents(gs_request *request, const gs_extents *own, const gs_extents *shared)
{
    gs_case *spec = &request->spec;
    const char *letters = spec->einsum.letters;
    bool any = false;
    for (int i = 0; letters[i]; i++) {
        const gs_extents *from = gs_extents_find(own, letters[i]) >= 0 ? own : shared;
        int item = gs_extents_find(from, letters[i]);
        any |= request->open[i] = item < 0;
        spec->size[i] = item < 0 ? 1 : from->item[item].extent;
    }
    const bool all_given = !any;
    for (int i = 0; all_given && letters[i]; i++)
        any |= request->open[i] = gs_case_grows(spec, i);
    return any ? GS_OK
               : GS_FAIL(GS_ERR_INPUT, "-n has no index to set; leave one out of --extents");
}

/* --extents gives what a row's own extents leave out. It may serve rows with different expressions,
 * so it is held to the indices of the command line's expression alone. */
static gs_status size_contraction(expansion *x, const char *const *cells, gs_request *request)
{
    gs_case *spec = &request->spec;
    int expr = gs_option_find("expr"), n = gs_option_find("n");
    if ((cells[n] || x->axes[n].count > 0) && request->share == 0)
        return GS_FAIL(GS_ERR_INPUT, "-n is for gemm, unless it is auto or a share such as 80%%; "
                                     "contract takes its sizes from --extents, as in '*=64'");
    if (!cells[expr] && x->axes[expr].count == 0)
        return GS_FAIL(GS_ERR_INPUT, "no expression: give one, as in 'abk,kc->abc' --extents "
                                     "'k=256,*=64', or --cases tccg");
    gs_extents own;
    GS_TRY(gs_extents_parse(cells[gs_option_find("extents")], &own));
    GS_TRY(gs_extents_check(&own, &spec->einsum));
    if (!cells[expr])
        GS_TRY(gs_extents_check(&x->extents, &spec->einsum));
    GS_TRY(request->share != 0 ? open_extents(request, &own, &x->extents)
                               : gs_einsum_extents(&spec->einsum, &own, &x->extents, spec->size));
    for (const char *letter = spec->einsum.letters; *letter; letter++)
        if (gs_extents_find(&own, *letter) < 0 && gs_extents_find(&x->extents, *letter) >= 0)
            x->extent_used[gs_extents_find(&x->extents, *letter)] = true;
    return GS_OK;
}

static gs_status complete(expansion *x, const char *const *cells, gs_request *request)
{
    const gs_case *spec = &request->spec;
    GS_TRY(spec->contraction ? size_contraction(x, cells, request) : size_gemm(request));
    gs_type out = gs_case_out_type(spec);
    if (gs_type_is_narrow(spec->type) && out != GS_F32 && gs_types[out].size != 2)
        return GS_FAIL(GS_ERR_INPUT, "--out-type: for %s inputs it is f32, f16 or bf16, not %s",
                       gs_types[spec->type].name, gs_types[out].name);
    gs_problem given;
    return gs_case_problem(spec, (int)spec->weak_base, &given);
}

/* Copies the axes, without those whose options `cells` sets. */
static void axes_beside(const expansion *x, const char *const *cells, gs_value_list *axes)
{
    for (int i = 0; i < gs_option_count; i++)
        axes[i] = cells[i] ? (gs_value_list){0} : x->axes[i];
}

static gs_status count_cases(const expansion *x, const char *const *cells, int64_t *total)
{
    gs_value_list axes[GS_MAX_OPTIONS];
    axes_beside(x, cells, axes);
    int64_t count = gs_axes_size(axes, gs_option_count);
    if (count > GS_MAX_CASES - *total)
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d cases; %s", GS_MAX_CASES,
                       count > 1 ? "step the ranges, as in 1Ki:64Ki:x2" : "split the file");
    *total += count;
    return GS_OK;
}

/* --extents adds to a row's own, so it stays on the command line. */
static bool is_spelt_out(const expansion *x, int option)
{
    return x->arguments->text[option] && x->axes[option].count > 0 &&
           strcmp(gs_options[option].name, "extents") != 0;
}

/* The listing has the columns of the user's file, if any, and one for each option that is given. */
static void list_header(expansion *x, const int *column_of)
{
    const char *names[GS_MAX_OPTIONS];
    int count = 0;
    for (int i = 0; i < gs_option_count; i++) {
        x->listed[i] = is_spelt_out(x, i) || (column_of && column_of[i] > 0);
        if (x->listed[i])
            names[count++] = gs_options[i].name;
    }
    gs_csv_put_record(x->sweep->listing, names, count);
}

static void list_case(const expansion *x, const char *const *cells, const gs_value_list *axes,
                      const gs_case *spec)
{
    const char *record[GS_MAX_OPTIONS];
    int count = 0;
    for (int i = 0; i < gs_option_count; i++) {
        if (!x->listed[i])
            continue;
        const char *text = cells[i] ? cells[i] : is_spelt_out(x, i) ? axes[i].current : "";
        /* A launch refuses an --out-type that none of its cases heeds, as the last few may not. */
        bool unheeded =
            strcmp(gs_options[i].name, "out-type") == 0 && !gs_type_is_narrow(spec->type);
        record[count++] = unheeded ? "f32" : text;
    }
    gs_csv_put_record(x->sweep->listing, record, count);
}

/* Adds the product of the axes to `request`, which holds what `cells` gives. */
static gs_status add_cases(expansion *x, const char *const *cells, gs_request request)
{
    gs_sweep *sweep = x->sweep;
    gs_value_list axes[GS_MAX_OPTIONS];
    axes_beside(x, cells, axes);
    const int64_t count = gs_axes_size(axes, gs_option_count);
    for (int64_t number = 0; number < count; number++) {
        GS_TRY(gs_axes_set(axes, gs_option_count, number, &request));
        GS_TRY(gs_grow(&sweep->requests, sweep->count, sizeof request));
        sweep->requests[sweep->count] = request;
        GS_TRY(complete(x, cells, &sweep->requests[sweep->count++]));
        if (sweep->listing)
            list_case(x, cells, axes, &request.spec);
    }
    return GS_OK;
}

static gs_status add_command_line(expansion *x)
{
    static const char *const none[GS_MAX_OPTIONS];
    GS_TRY(count_cases(x, none, &(int64_t){0}));
    if (x->sweep->listing)
        list_header(x, NULL);
    return add_cases(x, none, x->blank);
}

static gs_status add_row(expansion *x, const gs_case_rows *rows)
{
    gs_request request = x->blank;
    for (int i = 0; i < gs_option_count; i++)
        if (rows->cells[i] && gs_option_set(&gs_options[i], rows->cells[i], &request) != GS_OK)
            return gs_csv_blame(&rows->csv, rows->column_of[i] - 1);
    gs_status status = add_cases(x, rows->cells, request);
    return status == GS_OK ? GS_OK : GS_FAIL(status, "line %d: %s", rows->csv.line, gs_error());
}

static void warn_of_unused_extents(const expansion *x)
{
    GS_AUTO_FREE char *unused = gs_text_empty();
    for (int i = 0; i < x->extents.count; i++)
        if (!x->extent_used[i])
            gs_text_join(&unused, ",", "%c", x->extents.item[i].name);
    if (unused[0])
        gs_log("no case takes %s from --extents, which gives only what the rows of %s leave out",
               unused, x->sweep->table.path);
}

/* Refuses too many cases before any takes memory. Reading overwrites the text, hence the copy. */
static gs_status check_table_size(const expansion *x)
{
    GS_AUTO_FREE char *copy = gs_text_format("%s", x->sweep->table.text);
    gs_case_rows rows;
    GS_TRY(gs_case_rows_open(&rows, copy, x->command));
    for (int64_t total = 0;;) {
        bool found;
        GS_TRY(gs_case_rows_next(&rows, &found));
        if (!found)
            return GS_OK;
        if (count_cases(x, rows.cells, &total) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "line %d: %s", rows.csv.line, gs_error());
    }
}

static gs_status add_table(expansion *x, bool prints)
{
    const gs_sweep *sweep = x->sweep;
    GS_TRY(check_table_size(x));
    gs_case_rows rows;
    GS_TRY(gs_case_rows_open(&rows, sweep->table.text, x->command));
    if (sweep->listing)
        list_header(x, rows.column_of);
    for (bool found = true; found;) {
        GS_TRY(gs_case_rows_next(&rows, &found));
        if (found)
            GS_TRY(add_row(x, &rows));
    }
    if (prints)
        gs_case_rows_warn(&rows, sweep->table.path);
    if (sweep->count == 0)
        return GS_FAIL(GS_ERR_INPUT, "no cases; it needs a header such as %s and a row under it",
                       x->blank.spec.contraction ? "expr,extents" : "m,n,k");
    if (prints)
        warn_of_unused_extents(x);
    return GS_OK;
}

/* A mistake in an option counts even where the file's columns leave the option unused. */
static gs_status read_axes(expansion *x)
{
    const gs_arguments *arguments = x->arguments;
    gs_value_list *axes = x->axes;
    gs_request unused = x->blank;
    for (int i = 0; i < gs_option_count; i++) {
        const char *text = arguments->text[i] ? arguments->text[i] : gs_options[i].fallback;
        if (!text || !(gs_options[i].flags & GS_OPTION_PER_CASE) ||
            !(gs_options[i].flags & x->command))
            continue;
        GS_TRY(gs_value_list_read(&axes[i], &gs_options[i], text));
        for (int64_t v = 0; axes[i].count <= GS_MAX_CASES && v < axes[i].count; v++)
            GS_TRY(gs_value_list_set(&axes[i], v, &unused));
    }
    return gs_extents_parse(arguments->text[gs_option_find("extents")], &x->extents);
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

gs_status gs_sweep_expand(gs_sweep *sweep, const gs_arguments *arguments, bool prints)
{
    if (prints)
        gs_arguments_warn(arguments);
    bool contracts = arguments->syntax->shared == GS_OPTION_OF_CONTRACT;
    expansion x = {sweep, arguments, contracts ? GS_OPTION_OF_CONTRACT : GS_OPTION_OF_GEMM,
                   .blank.spec = {.size = {-1, -1, -1}, .contraction = contracts}};
    x.blank.name = gs_case_kind(&x.blank.spec);
    gs_status status = read_axes(&x);
    if (status == GS_OK && !sweep->table.path) {
        status = add_command_line(&x);
    } else if (status == GS_OK) {
        status = add_table(&x, prints);
        if (status != GS_OK)
            gs_error_set("%s: %s", sweep->table.path, gs_error());
    }
    for (int i = 0; i < gs_option_count; i++)
        gs_value_list_free(&x.axes[i]);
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
    *sweep = (gs_sweep){0};
}
