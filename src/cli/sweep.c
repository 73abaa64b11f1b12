#include "cli/sweep.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv.h"
#include "base/text.h"
#include "cli/axis.h"

#define MAX_TABLE_BYTES (64 * GS_MIB)

enum { IGNORED = -1, UNNAMED = -2 }; /* columns that stand for no option */

gs_status gs_sweep_load(gs_sweep *sweep, const char *path)
{
    gs_table *table = &sweep->table;
    table->path = path;
    if (!path)
        return GS_OK;
    FILE *file = fopen(path, "re");
    if (!file)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    table->text = malloc(MAX_TABLE_BYTES + 1); /* only the pages that it fills are ever touched */
    if (table->text)
        table->size = (int64_t)fread(table->text, 1, MAX_TABLE_BYTES + 1, file);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (!table->text)
        return GS_NO_MEMORY();
    if (error)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(error));
    if (table->size > MAX_TABLE_BYTES)
        return GS_FAIL(GS_ERR_INPUT, "%s is too large: a cases file may have %s", path,
                       gs_format_bytes(MAX_TABLE_BYTES).text);
    table->text[table->size] = '\0';
    return GS_OK;
}

static gs_status complete(gs_request *request)
{
    gs_case *gemm = &request->gemm;
    if (gemm->size[GS_COLUMNS] < 0)
        return GS_FAIL(GS_ERR_INPUT, "no size: give -n, as in -n 4096; -m and -k follow it");
    for (int i = 0; i < GS_SPLIT_ROLES; i++)
        if (gemm->size[i] < 0)
            gemm->size[i] = gemm->size[GS_COLUMNS];
    gs_type out = gs_case_out_type(gemm);
    if (gs_type_is_narrow(gemm->type) && out != GS_F32 && gs_types[out].size != 2)
        return GS_FAIL(GS_ERR_INPUT, "--out-type: for %s inputs it is f32, f16 or bf16, not %s",
                       gs_types[gemm->type].name, gs_types[out].name);
    gs_problem given;
    return gs_case_problem(gemm, (int)gemm->weak_base, &given);
}

/* Adds the product of the axes, but for the options that `cells` gives one value. */
static gs_status add_cases(gs_sweep *sweep, const gs_axis *axes, const char *const *cells)
{
    gs_request request = {.gemm.size = {-1, -1, -1}};
    const gs_option_target to = {NULL, &request};
    int64_t count = 1;
    for (int i = 0; i < gs_option_count; i++) {
        if (cells[i])
            GS_TRY(gs_option_set(&gs_options[i], &to, cells[i]));
        else if (axes[i].count > 0)
            count = gs_mul_capped(count, axes[i].count);
    }
    if (count > GS_MAX_CASES - sweep->count)
        return GS_FAIL(GS_ERR_INPUT,
                       "that is more than %d cases; step the ranges, as in 1Ki:64Ki:x2",
                       GS_MAX_CASES);
    for (int64_t number = 0; number < count; number++) {
        int64_t rest = number;
        for (int i = gs_option_count - 1; i >= 0; i--) {
            if (cells[i] || axes[i].count == 0)
                continue;
            if (number == 0 || axes[i].count > 1)
                GS_TRY(gs_axis_set(&axes[i], rest % axes[i].count, &to));
            rest /= axes[i].count;
        }
        GS_TRY(gs_grow(&sweep->requests, sweep->count, sizeof request));
        sweep->requests[sweep->count] = request;
        GS_TRY(complete(&sweep->requests[sweep->count++]));
    }
    return GS_OK;
}

/* Finds the option that each column of the header stands for. */
static gs_status read_header(const gs_csv *csv, int *option_of)
{
    const char *names[GS_MAX_OPTIONS + 2];
    int index_of[GS_MAX_OPTIONS + 2], count = 0;
    for (int i = 0; i < gs_option_count; i++) {
        index_of[count] = i;
        if (gs_options[i].flags & GS_OPTION_PER_CASE)
            names[count++] = gs_options[i].name;
    }
    static const char *const remarks[] = {"note", "notes"};
    for (int i = 0; i < GS_COUNT(remarks); i++) {
        index_of[count] = IGNORED;
        names[count++] = remarks[i];
    }
    for (int c = 0; c < csv->count; c++) {
        const char *name = csv->cells[c] + strspn(csv->cells[c], "-");
        int found;
        if (!name[0])
            continue;
        GS_TRY(gs_name_find("column", name, names, count, &found));
        option_of[c] = index_of[found];
        for (int earlier = 0; earlier < c; earlier++)
            if (option_of[c] != IGNORED && option_of[earlier] == option_of[c])
                return GS_FAIL(GS_ERR_INPUT, "there are two columns named %s", names[found]);
    }
    return GS_OK;
}

static gs_status add_row(gs_sweep *sweep, const gs_axis *axes, const gs_csv *csv,
                         const int *option_of)
{
    const char *cells[GS_MAX_OPTIONS] = {NULL};
    for (int c = 0; c < csv->count; c++) {
        if (!csv->cells[c][0] || option_of[c] == IGNORED)
            continue;
        if (option_of[c] == UNNAMED)
            return GS_FAIL(GS_ERR_INPUT, "column %d holds '%.60s', and has no name in the header",
                           c + 1, csv->cells[c]);
        cells[option_of[c]] = csv->cells[c];
    }
    for (int c = csv->count; c < GS_CSV_MAX_CELLS; c++)
        if (option_of[c] != IGNORED && option_of[c] != UNNAMED)
            return GS_FAIL(GS_ERR_INPUT,
                           "there is no cell for column %s; add a separator for each empty one",
                           gs_options[option_of[c]].name);
    return add_cases(sweep, axes, cells);
}

static gs_status add_table(gs_sweep *sweep, const gs_axis *axes, bool speaks)
{
    gs_csv csv;
    GS_TRY(gs_csv_open(&csv, sweep->table.text, (size_t)sweep->table.size));
    int option_of[GS_CSV_MAX_CELLS];
    for (int c = 0; c < GS_CSV_MAX_CELLS; c++)
        option_of[c] = UNNAMED;
    for (bool header = true;; header = false) {
        GS_TRY(gs_csv_read(&csv));
        if (csv.count == 0)
            break;
        gs_status status =
            header ? read_header(&csv, option_of) : add_row(sweep, axes, &csv, option_of);
        if (status != GS_OK)
            return GS_FAIL(status, "line %d: %s", csv.line, gs_error());
    }
    if (speaks && csv.hidden_records > 0)
        gs_log("%s: %d row(s) start with #, and are left out as comments", sweep->table.path,
               csv.hidden_records);
    if (sweep->count == 0)
        return GS_FAIL(GS_ERR_INPUT,
                       "no cases; it needs a header such as m,n,k and a row under it");
    return GS_OK;
}

/* A mistake in an option counts even where the file's columns leave the option unused. */
static gs_status read_axes(gs_axis *axes, const gs_arguments *arguments)
{
    gs_request unused;
    for (int i = 0; i < gs_option_count; i++) {
        const char *text = arguments->text[i] ? arguments->text[i] : gs_options[i].fallback;
        if (!text || !(gs_options[i].flags & GS_OPTION_PER_CASE))
            continue;
        GS_TRY(gs_axis_read(&axes[i], &gs_options[i], text));
        for (int64_t v = 0; axes[i].count <= GS_MAX_CASES && v < axes[i].count; v++)
            GS_TRY(gs_axis_set(&axes[i], v, &(gs_option_target){NULL, &unused}));
    }
    return GS_OK;
}

/* In a sweep over types, --out-type holds for the narrow ones. With none, it is a mistake. */
static gs_status check_out_type(const gs_sweep *sweep)
{
    const gs_case *unheeded = NULL;
    for (int i = 0; i < sweep->count; i++) {
        const gs_case *gemm = &sweep->requests[i].gemm;
        if (gs_type_is_narrow(gemm->type))
            return GS_OK;
        if (gemm->out_type != GS_F32 && gemm->out_type != gs_case_out_type(gemm))
            unheeded = gemm;
    }
    if (unheeded)
        return GS_FAIL(GS_ERR_INPUT, "--out-type %s is for f16, bf16 and fp8 inputs; %s gives %s",
                       gs_types[unheeded->out_type].name, gs_types[unheeded->type].name,
                       gs_types[gs_case_out_type(unheeded)].name);
    return GS_OK;
}

gs_status gs_sweep_expand(gs_sweep *sweep, const gs_arguments *arguments, bool speaks)
{
    if (speaks)
        gs_arguments_warn(arguments);
    gs_axis axes[GS_MAX_OPTIONS] = {0};
    gs_status status = read_axes(axes, arguments);
    if (status == GS_OK && !sweep->table.path) {
        status = add_cases(sweep, axes, (const char *[GS_MAX_OPTIONS]){NULL});
    } else if (status == GS_OK) {
        status = add_table(sweep, axes, speaks);
        if (status != GS_OK)
            gs_error_set("%s: %s", sweep->table.path, gs_error());
    }
    for (int i = 0; i < gs_option_count; i++)
        gs_axis_free(&axes[i]);
    return status == GS_OK ? check_out_type(sweep) : status;
}

gs_status gs_sweep_expand_sizeless(gs_sweep *sweep, gs_arguments arguments)
{
    arguments.text[gs_option_find("n")] = "0";
    return gs_sweep_expand(sweep, &arguments, false);
}

void gs_sweep_free(gs_sweep *sweep)
{
    free(sweep->table.text);
    free(sweep->requests);
    *sweep = (gs_sweep){0};
}
