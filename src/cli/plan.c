/* gemmscale plan: what a command would do on any number of ranks. It starts no MPI and no GPU. */
#include <malloc.h>

#include "base/text.h"
#include "cli/axis.h"
#include "cli/commands.h"
#include "cli/print.h"

static const gs_syntax syntax = {
    "plan", GS_OPTION_OF_PLAN, "-- gemm|contract [OPTION...]",
    "Show the grid, algorithm, memory and bytes that a command would have on any number of ranks."
    "\vExample:\n  gemmscale plan --ranks 4096 -- gemm -n 1Mi --type bf16 --memory-limit 80Gi"};

typedef struct {
    gs_arguments arguments;
    gs_settings settings;
    gs_interconnect interconnect;
    gs_sweep sweep;
    gs_axis ranks;
} forecast;

static gs_status read_command(forecast *f, int argc, char **argv)
{
    gs_arguments *arguments = &f->arguments;
    GS_TRY(gs_arguments_read(&syntax, argc - 1, argv + 1, arguments));
    if (arguments->help) {
        gs_arguments_help(&syntax);
        return GS_OK;
    }
    int ranks = gs_option_find("ranks");
    if (!arguments->text[ranks] || arguments->rest_count == 0)
        return GS_FAIL(GS_ERR_INPUT, "plan needs rank counts and a command, as in: gemmscale plan "
                                     "--ranks 64 -- gemm -n 65536");
    int command;
    const gs_syntax *const syntaxes[] = {&gs_gemm_syntax, &gs_contract_syntax};
    const char *const names[] = {gs_gemm_syntax.name, gs_contract_syntax.name};
    GS_TRY(gs_name_find("command to plan", arguments->rest[0], names, GS_COUNT(names), &command));
    GS_TRY(gs_arguments_read(syntaxes[command], arguments->rest_count, arguments->rest, arguments));
    if (arguments->help) {
        gs_arguments_help(syntaxes[command]);
        return GS_OK;
    }
    GS_TRY(gs_arguments_settings(arguments, &f->settings));
    GS_TRY(gs_launch_interconnect(arguments, &f->settings, &f->interconnect));
    GS_TRY(gs_sweep_load(&f->sweep, arguments, f->settings.cases));
    GS_TRY(gs_sweep_expand(&f->sweep, arguments, true));
    GS_TRY(gs_axis_read(&f->ranks, &gs_options[ranks], arguments->text[ranks]));
    if (f->ranks.count > GS_MAX_CASES / f->sweep.count)
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d plans; step the ranks, as in 1:4096:x2",
                       GS_MAX_CASES);
    for (int64_t i = 0; i < f->ranks.count; i++)
        GS_TRY(gs_axis_set(&f->ranks, i, &(gs_option_target){&f->settings, NULL}));
    return GS_OK;
}

/* A login node has no GPU to look at, so the build says what the job will have. */
static gs_device_kind assume(const gs_session_settings *given)
{
    gs_device_kind kind = gs_device_built[GS_DEVICE_CUDA] ? GS_DEVICE_CUDA : GS_DEVICE_HOST;
    if (given->device != GS_AUTO)
        kind = (gs_device_kind)given->device;
    if (given->memory_limit == GS_NO_LIMIT)
        gs_log("planning for device %s; the fit is unchecked without --memory-limit",
               gs_device_names[kind]);
    else
        gs_log("planning for device %s, with %s a rank", gs_device_names[kind],
               gs_format_bytes(given->memory_limit).text);
    if (given->memory_limit != GS_NO_LIMIT && kind == GS_DEVICE_CUDA)
        gs_log("a run leaves about 3 GiB of a GPU to CUDA and NCCL; the limit is what remains");
    return kind;
}

static gs_status print_plans(forecast *f)
{
    gs_settings *settings = &f->settings;
    gs_device_kind kind = assume(&settings->session);
    gs_machine machine = gs_machine_typical(kind, settings->session.memory_limit);
    gs_machine_share(&machine, kind, settings->session.share_gpu);
    gs_printer printer = gs_printer_for(settings->format, &f->sweep, true);
    int64_t total = f->ranks.count * f->sweep.count, fitting = 0;
    for (int64_t i = 0; i < total; i++) {
        const gs_request *request = &f->sweep.requests[i / f->ranks.count];
        GS_TRY(gs_axis_set(&f->ranks, i % f->ranks.count, &(gs_option_target){settings, NULL}));
        gs_fit fit;
        gs_status status = gs_request_fit(request, kind, &machine, (int)settings->ranks, &fit);
        if (status == GS_ERR_RUN || (status != GS_OK && total == 1))
            return status;
        fitting += status == GS_OK;
        gs_row row;
        gs_request_row(request, kind, (int)settings->ranks, status == GS_OK ? &fit : NULL, &row);
        gs_system_name(settings, &row);
        GS_ROW_SET(&row, mode, "predicted");
        GS_ROW_SET(&row, interconnect, f->interconnect.name);
        if (settings->ranks_per_node > 0)
            row.nodes = gs_ceil_div(settings->ranks, settings->ranks_per_node);
        gs_print_row(&printer, &row);
    }
    GS_TRY(gs_print_flush());
    return fitting > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "none of these can run");
}

gs_status gs_command_plan(int argc, char **argv)
{
    /* Plans come and go by the dozen. Handing their pages back each time would take longer than
     * writing them. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, (int)GS_GIB);
    forecast f = {0};
    gs_status status = read_command(&f, argc, argv);
    if (status == GS_OK && !f.arguments.help)
        status = print_plans(&f);
    if (status != GS_OK)
        gs_log("%s", gs_error());
    gs_axis_free(&f.ranks);
    gs_interconnect_free(&f.interconnect);
    gs_sweep_free(&f.sweep);
    return status;
}
