#include "cli/output/total.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool continues(const gs_row *total, const gs_row *row)
{
    return row->term == total->term + 1 && row->terms == total->terms &&
           row->ranks == total->ranks && row->mode == total->mode &&
           strcmp(row->interconnect, total->interconnect) == 0 &&
           strcmp(row->workload, total->workload) == 0 &&
           strcmp(row->workload_options, total->workload_options) == 0;
}

static void start(gs_total *total, const gs_row *first)
{
    *total = (gs_total){.terms = 0};
    gs_row *row = &total->row;
    gs_row_clear(row);
    GS_ROW_SET(row, name, "total");
    GS_ROW_SET(row, workload, first->workload);
    GS_ROW_SET(row, workload_options, first->workload_options);
    GS_ROW_SET(row, grown_sizes, first->grown_sizes);
    GS_ROW_SET(row, engine, first->engine);
    GS_ROW_SET(row, scaling, first->scaling);
    GS_ROW_SET(row, interconnect, first->interconnect);
    row->kind = first->kind;
    row->ranks = first->ranks;
    row->nodes = first->nodes;
    row->terms = first->terms;
    row->mode = first->mode;
    row->status = GS_ROW_OK;
    row->verified = true;
    row->time_s = 0;
}

static void finish(gs_total *total)
{
    gs_row *row = &total->row;
    if (row->status == GS_ROW_OK && total->terms < row->terms) {
        row->status = GS_ROW_SKIPPED;
        gs_row_note(row, "no total, since only %" PRId64 " of its %" PRId64 " terms are above",
                    total->terms, row->terms);
    }
    if (row->status != GS_ROW_OK) {
        row->time_s = NAN;
        return;
    }
    row->tflops = total->teraflops > 0 ? total->teraflops / row->time_s : total->teraflops;
    gs_row_note(
        row, "%s%s%s%s%s; it leaves out moving data between cases, and all that is not a product",
        row->workload, row->workload_options[0] ? " " : "", row->workload_options,
        row->grown_sizes[0] ? ", grown to " : "", row->grown_sizes);
}

bool gs_total_add(gs_total *total, const gs_row *row)
{
    if (!row->workload[0] || !gs_total_is_shown(row->terms, row->count))
        return false;
    gs_row *sum = &total->row;
    if (!continues(sum, row))
        start(total, row);
    sum->term = row->term;
    total->terms++;
    sum->time_s += (double)row->count * row->time_s;
    total->teraflops += (double)row->count * row->time_s * row->tflops;
    if (strcmp(row->grown_sizes, sum->grown_sizes) != 0) /* each term has its own scaling */
        sum->grown_sizes[0] = '\0';
    if (row->verified != true)
        sum->verified = GS_UNKNOWN;
    if (row->oversubscribed == true)
        sum->oversubscribed = true;
    if (row->status != GS_ROW_OK && sum->status == GS_ROW_OK) {
        sum->status = row->status;
        gs_row_note(sum, "no total, since term %" PRId64 " (%s) is not ok", row->term, row->name);
    }
    if (row->term < row->terms)
        return false;
    finish(total);
    return true;
}
