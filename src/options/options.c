#include "options/options.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "options/link_options.h"
#include "options/values.h"
#include "run/tuning/setting_text.h"

#define SETTER(name, expression)                                                                   \
    static gs_status set_##name(const gs_option_target *to, const char *text)                      \
    {                                                                                              \
        return expression;                                                                         \
    }

SETTER(m, gs_value_count(text, 0, GS_MAX_ELEMENTS, &to->request->spec.size[GS_ROWS]))
SETTER(n, gs_value_count(text, 0, GS_MAX_ELEMENTS, &to->request->spec.size[GS_COLUMNS]))
SETTER(k, gs_value_count(text, 0, GS_MAX_ELEMENTS, &to->request->spec.size[GS_CONTRACTED]))
SETTER(batch, gs_value_count(text, 0, GS_MAX_ELEMENTS, &to->request->spec.batch))
SETTER(expr, gs_einsum_parse(text, &to->request->spec.einsum))
SETTER(type, gs_type_parse(text, &to->request->spec.type))
SETTER(out_type, gs_type_parse(text, &to->request->spec.out_type))
SETTER(alpha, gs_parse_scalar(text, &to->request->spec.alpha))
SETTER(beta, gs_parse_scalar(text, &to->request->spec.beta))
SETTER(name, gs_value_label(text, &to->request->name))
SETTER(weak_base, gs_value_count(text, 1, GS_MAX_RANKS, &to->request->spec.weak_base))
SETTER(algorithm, gs_algorithm_find(text, &to->request->requested.algorithm))
SETTER(panel, gs_value_count_or_auto(text, 1, 0, &to->request->requested.panel))
SETTER(transport, gs_value_name_or_auto("transport", text, gs_transport_names, GS_TRANSPORT_KINDS,
                                        &to->request->transport))
SETTER(iterations, gs_value_count_or_auto(text, 1, GS_AUTO, &to->request->timing.iterations))
SETTER(warmup, gs_value_count_or_auto(text, 0, GS_AUTO, &to->request->timing.warmup))
SETTER(noise, gs_is_auto(text) ? (to->request->timing.noise_percent = GS_AUTO, GS_OK)
                               : gs_value_real(text, '%', &to->request->timing.noise_percent))
SETTER(max_time, gs_value_real(text, 's', &to->request->timing.max_time_s))
SETTER(no_verify, gs_value_switch(text, false, &to->request->verify))
SETTER(trace, gs_value_switch(text, true, &to->request->trace))
SETTER(no_bounds, gs_value_switch(text, false, &to->request->bounds))
SETTER(device, gs_value_name_or_auto("device", text, gs_device_names, GS_DEVICE_KINDS,
                                     &to->settings->session.device))
SETTER(share_gpu, gs_value_switch(text, true, &to->settings->session.share_gpu))
SETTER(memory_limit, gs_value_count(text, 1, INT64_MAX, &to->settings->session.memory_limit))
SETTER(message_size, gs_is_auto(text) ? (to->settings->session.message_bytes = GS_AUTO, GS_OK)
                                      : gs_value_count(text, 16, 256 * GS_MIB,
                                                       &to->settings->session.message_bytes))
SETTER(system, gs_value_label(text, &to->settings->system))
SETTER(output, gs_value_path(text, &to->settings->output))
SETTER(interconnect, (to->settings->interconnect = text, GS_OK))
SETTER(cases, gs_value_path(text, &to->settings->cases))
SETTER(dump, gs_value_path(text, &to->settings->dump))
SETTER(overwrite, gs_value_switch(text, true, &to->settings->overwrite))
SETTER(ranks, gs_value_count(text, 1, GS_MAX_RANKS, &to->settings->ranks))
SETTER(ranks_per_node, gs_value_count(text, 1, GS_MAX_RANKS, &to->settings->ranks_per_node))

SETTER(from, gs_value_path(text, &to->settings->from))
SETTER(link_bandwidth, gs_parse_bandwidth(text, &to->settings->link.rate))
SETTER(link_latency, gs_parse_duration(text, &to->settings->link.latency_s))

SETTER(strict, gs_value_switch(text, true, &to->settings->strict))
SETTER(verbose, gs_value_switch(text, true, &to->settings->verbose))
SETTER(explain, gs_value_switch(text, true, &to->settings->explain))
SETTER(all, gs_value_switch(text, true, &to->settings->all))

SETTER(timeout,
       strcmp(text, "0") == 0
           ? GS_FAIL(GS_ERR_INPUT, "it must be above 0; for no limit, give a long one, as 86400")
           : gs_value_above_zero(text, 's', &to->settings->timeout_s))

SETTER(budget, gs_value_above_zero(text, 's', &to->settings->budget_s))
SETTER(tuning, gs_value_path(text, &to->settings->tuning))
SETTER(bind,
       gs_value_either("binding", text, "near", "launcher", &to->settings->session.keep_binding))
SETTER(mpi_staging, gs_value_switch(text, true, &to->settings->session.mpi_staging))

SETTER(kernel_type, gs_kernel_type_parse(text, &to->settings->kernel.type))
SETTER(kernel_n, gs_value_count(text, 1, GS_MAX_ELEMENTS, &to->settings->kernel.n))
SETTER(kernel_batch, gs_value_count(text, 1, GS_MAX_ELEMENTS, &to->settings->kernel.batch))
SETTER(duration, gs_value_above_zero(text, 's', &to->settings->kernel.duration_s))
SETTER(peak, gs_value_above_zero(text, '\0', &to->settings->peak_tflops))

static gs_status set_ctas(const gs_option_target *to, const char *text)
{
    to->request->ctas = gs_is_auto(text) ? 0 : GS_NCCL_CHOOSES;
    return gs_is_auto(text) || gs_name_equal(text, "nccl")
               ? GS_OK
               : gs_setting_ctas(text, &to->request->ctas);
}

static gs_status set_cache(const gs_option_target *to, const char *text)
{
    int index;
    GS_TRY(gs_name_find("cache", text, gs_cache_names, GS_CACHES, &index));
    to->settings->kernel.cache = (gs_cache)index;
    return GS_OK;
}

static gs_status set_op(const gs_option_target *to, const char *text)
{
    if (strlen(text) != 2 || strspn(text, "NTCntc") != 2)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not two of N, T and C, such as NT", text);
    for (int i = 0; i <= 2; i++)
        to->request->spec.op[i] = (char)toupper((unsigned char)text[i]);
    return GS_OK;
}

static gs_status set_scaling(const gs_option_target *to, const char *text)
{
    int index;
    GS_TRY(gs_name_find("scaling", text, gs_scaling_names, GS_SCALING_COUNT, &index));
    to->request->spec.scaling = (gs_scaling)index;
    return GS_OK;
}

static gs_status set_grow(const gs_option_target *to, const char *text)
{
    gs_case *spec = &to->request->spec;
    memset(spec->grow, 0, sizeof spec->grow);
    int count = 0;
    const char *at = text;
    for (; *(at += strspn(at, ", ")) && count < GS_MAX_GIVEN_INDICES; at++) {
        int letter = spec->contraction ? (unsigned char)*at : tolower((unsigned char)*at);
        if (spec->contraction ? !isalpha(letter) : !strchr(GS_SIZE_LETTERS, letter))
            break;
        if (!strchr(spec->grow, letter))
            spec->grow[count++] = (char)letter;
    }
    if (count == 0 || *at)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a list of %s", text,
                       spec->contraction ? "the expression's indices, such as a,b" : "m, n and k");
    return GS_OK;
}

/* The sweep matches the list to each case's expression. */
static gs_status check_extents(const gs_option_target *to, const char *text)
{
    (void)to;
    gs_extents extents;
    return gs_extents_parse(text, &extents);
}

static gs_status set_strategy(const gs_option_target *to, const char *text)
{
    int index;
    GS_TRY(gs_name_find("strategy", text, gs_strategy_names, GS_STRATEGY_COUNT, &index));
    to->request->requested.strategy = (gs_strategy)index;
    return GS_OK;
}

static gs_status set_grid(const gs_option_target *to, const char *text)
{
    to->request->requested.grid = (gs_grid){0};
    return gs_is_auto(text) ? GS_OK : gs_grid_parse(text, &to->request->requested.grid);
}

static gs_status set_replay(const gs_option_target *to, const char *text)
{
    if (gs_grid_parse(text, &to->request->replay) == GS_OK)
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a grid such as 8x8 or 8x8x2, of %d ranks at most",
                   text, GS_MAX_RANKS);
}

static gs_status set_seed(const gs_option_target *to, const char *text)
{
    int64_t seed;
    GS_TRY(gs_parse_count(text, &seed));
    to->request->seed = (uint64_t)seed;
    return GS_OK;
}

static gs_status set_format(const gs_option_target *to, const char *text)
{
    static const char *const names[] = {"table", "csv", "json"};
    int index;
    GS_TRY(gs_name_find("format", text, names, GS_COUNT(names), &index));
    to->settings->format = (gs_output_format)index;
    return GS_OK;
}

enum {
    LAUNCH = GS_OPTION_OF_GEMM | GS_OPTION_OF_CONTRACT,
    ALSO_PLAN = LAUNCH | GS_OPTION_OF_PLAN,
    CASE = LAUNCH | GS_OPTION_PER_CASE,
    NAMES = CASE | GS_OPTION_LIST,
    NUMBERS = NAMES | GS_OPTION_RANGES,
    GEMM_NAMES = NAMES & ~GS_OPTION_OF_CONTRACT,
    GEMM_NUMBERS = NUMBERS & ~GS_OPTION_OF_CONTRACT,
    CONTRACT_CASE = CASE & ~GS_OPTION_OF_GEMM,
    CONTRACT_NAMES = NAMES & ~GS_OPTION_OF_GEMM,
    LINKS = GS_OPTION_OF_LINKS,
    KERNELS = GS_OPTION_OF_KERNELS,
    KERNEL_NAMES = KERNELS | GS_OPTION_PER_CASE | GS_OPTION_LIST,
    KERNEL_NUMBERS = KERNEL_NAMES | GS_OPTION_RANGES,
    TIMED = LINKS | KERNELS,
    TUNE = GS_OPTION_OF_TUNE,
    ALL = TIMED | TUNE | GS_OPTION_OF_DOCTOR,
};

const gs_option gs_options[] = {
    {"transport", 0, "LIST", NAMES | ALL, "auto", set_transport, "auto, nccl or mpi"},
    {"scaling", 0, "LIST", NAMES | TUNE, "strong", set_scaling,
     "strong, weak (the same memory per rank) or weak-work (the same flops per rank)"},
    {"type", 0, "LIST", NAMES | TUNE, "f32", set_type,
     "f64, f32, tf32, f16, bf16, fp8, cf32 or cf64"},
    {"op", 0, "LIST", GEMM_NAMES | TUNE, "NN", set_op,
     "N, T or C for each of A and B, as in row-major CBLAS"},
    {"batch", 0, "SIZES", GEMM_NUMBERS | TUNE, "1", set_batch, "independent products"},
    {"m", 'm', "SIZES", GEMM_NUMBERS | TUNE, NULL, set_m, "rows of C; follows -n if left out"},
    {"n", 'n', "SIZES", GEMM_NUMBERS | TUNE, NULL, set_n, "columns of C"},
    {"k", 'k', "SIZES", GEMM_NUMBERS | TUNE, NULL, set_k,
     "the summed size; follows -n if left out"},
    {"grid", 0, "LIST", NAMES | LINKS, "auto", set_grid, "auto, PxQ or PxQxL"},
    {"replay", 0, "LIST", NAMES, NULL, set_replay,
     "on one device, run one rank's part of a grid such as 8x8"},
    {"algorithm", 0, "LIST", NAMES, "auto", set_algorithm,
     "auto, summa, allgather, cannon, stationary-a or stationary-b"},
    {"panel", 0, "SIZES", NUMBERS, "auto", set_panel, "depth of each local GEMM"},
    {"ctas", 0, "COUNTS", NUMBERS | LINKS, "auto", set_ctas,
     "the multiprocessors that NCCL's kernels take; auto is 8 unless tuned; nccl, the default of "
     "links, leaves it to NCCL"},
    {"strategy", 0, "LIST", CONTRACT_NAMES, "auto", set_strategy,
     "how a rank multiplies: auto, gemm, permute-gemm or fused"},
    {"type", 0, "LIST", KERNEL_NAMES, NULL, set_kernel_type,
     "f64, f32, tf32, f16, bf16, fp8, cf32 or cf64; minmax also takes i8 to i64 and u8 to u64"},
    {"n", 'n', "SIZES", KERNEL_NUMBERS, NULL, set_kernel_n,
     "a matrix's side; the elements of copy and minmax; the bodies of nbody"},
    {"batch", 0, "SIZES", KERNEL_NUMBERS, NULL, set_kernel_batch, "matrices of batch and permute"},
    {"cache", 0, "LIST", KERNEL_NAMES, NULL, set_cache,
     "cold (one call after a flush) or warm (calls back to back)"},
    {"variant", 0, "LIST", KERNEL_NAMES, NULL, NULL, "only these of a kernel's variants, as tiled"},
    {"tile", 0, "LIST", KERNEL_NAMES, NULL, NULL, "of wmma, minmax or nbody, on GPUs"},
    {"duration", 0, "SECONDS", KERNELS | GS_OPTION_PER_CASE, NULL, set_duration,
     "of stress: 60, or 10 in the default set"},
    {"expr", 0, "EXPR", CONTRACT_CASE, NULL, set_expr,
     "the expression, for one that starts with a dash; others need no option"},
    {"extents", 0, "LIST", CONTRACT_CASE, NULL, check_extents,
     "of the indices, as a=64,b=32; *=16 sets all that are not named"},
    {"out-type", 0, "TYPE", CASE | TUNE, "f32", set_out_type,
     "C's type for narrow inputs: f32, f16, bf16"},
    {"alpha", 0, "NUMBER", CASE, "1", set_alpha, "C = alpha op(A) op(B) + beta C"},
    {"beta", 0, "NUMBER", CASE | TUNE, "0", set_beta, "either may be complex, as 1+2i"},
    {"name", 0, "TEXT", CASE, NULL, set_name, "the case's name in its row; else the command's"},
    {"weak-base", 0, "RANKS", CASE | TUNE, "1", set_weak_base,
     "the rank count at which sizes are as given"},
    {"grow", 0, "INDICES", CASE | TUNE, NULL, set_grow,
     "those that weak scaling grows; else the longest row, column and summed index, which for gemm "
     "are m,n,k"},
    {"iterations", 0, "N", CASE | TIMED, "auto", set_iterations,
     "timed iterations; auto is 6 or more, until --noise or --max-time is reached"},
    {"warmup", 0, "N", CASE | TIMED, "auto", set_warmup, "iterations before timing"},
    {"noise", 0, "PERCENT", CASE | TIMED, "auto", set_noise,
     "how close the 95% interval must lie to the median; auto is 1%, or 8% on a GPU at its power "
     "limit"},
    {"max-time", 0, "SECONDS", CASE | TIMED, "10", set_max_time,
     "of timing for each case; links takes 0.5 for each size, and kernels 1"},
    {"seed", 0, "N", CASE | KERNELS | TUNE, "1", set_seed, "of the inputs"},
    {"no-verify", 0, NULL, CASE | TIMED, "false", set_no_verify, "skip the check of the result"},
    {"no-bounds", 0, NULL, CASE, "false", set_no_bounds, "skip measuring the bounds"},
    {"trace", 0, NULL, CASE, "false", set_trace,
     "keep each step's start and end in one more iteration"},
    {"cases", 0, "FILE", LAUNCH | TUNE, NULL, set_cases,
     "a CSV table with a case in each row, and option names as columns"},
    {"tuning", 0, "FILE", LAUNCH | ALL, NULL, set_tuning,
     "settings that gemmscale tune found; none leaves out the built-in ones too"},
    {"budget", 0, "SECONDS", TUNE, "300", set_budget, "for the whole search"},
    {"device", 0, "NAME", ALSO_PLAN | ALL, "auto", set_device, "auto, cuda or host"},
    {"interconnect", 0, "SPEC", LAUNCH | ALL, "default", set_interconnect,
     "nvlink, mnnvl, shm, ib, ib-nogdr, roce, efa, slingshot, tcp, ib-only, tcp-only, or "
     "'NAME:VAR=VALUE "
     "expect=PATH'"},
    {"share-gpu", 0, NULL, LAUNCH | ALL, NULL, set_share_gpu, "let ranks share a GPU, for testing"},
    {"bind", 0, "NAME", LAUNCH | ALL, "near", set_bind,
     "near moves each rank to the CPUs near its GPU; launcher keeps the launcher's binding"},
    {"memory-limit", 0, "BYTES", ALSO_PLAN | TIMED | TUNE, NULL, set_memory_limit,
     "for each rank, as 80Gi"},
    {"message-size", 0, "BYTES", LAUNCH | LINKS | TUNE, "auto", set_message_size,
     "of the mpi transport's messages; auto is 1Mi on GPUs and 256Ki on the host"},
    {"mpi-staging", 0, NULL, LAUNCH | LINKS | TUNE | GS_OPTION_OF_DOCTOR, NULL, set_mpi_staging,
     "pass MPI no GPU memory, even if it claims to take it"},
    {"timeout", 'T', "SECONDS", LAUNCH | ALL, "300", set_timeout,
     "without progress, after which all end"},
    {"system", 0, "NAME", ALSO_PLAN | TIMED | TUNE, NULL, set_system,
     "the machine's name in reports"},
    {"output", 'o', "FILE", ALSO_PLAN | TIMED | TUNE, NULL, set_output,
     "the HDF5 results; without it a run takes a new, dated name, and plan writes none"},
    {"overwrite", 0, NULL, ALSO_PLAN | TIMED | TUNE, NULL, set_overwrite,
     "replace the -o and --dump files"},
    {"dump", 0, "FILE", LAUNCH, NULL, set_dump,
     "write one small case's A, B and C to an HDF5 file"},
    {"format", 0, "NAME", ALSO_PLAN | TIMED | TUNE, "table", set_format,
     "of the rows: table, csv or json"},
    {"verbose", 0, NULL, ALSO_PLAN | ALL, NULL, set_verbose,
     "log on stderr what was chosen, and how long each phase took"},
    {"minbytes", 'b', "BYTES", LINKS, "8", gs_links_set_first,
     "the first size; K, M and G are binary"},
    {"maxbytes", 'e', "BYTES", LINKS, "128Mi", gs_links_set_last, "the last size"},
    {"stepfactor", 'f', "N", LINKS, "2", gs_links_set_factor,
     "from one size to the next; 1 adds -i instead"},
    {"stepbytes", 'i', "BYTES", LINKS, "1Mi", gs_links_set_step,
     "from one size to the next, unless -f is given and above 1"},
    {"group", 0, "LIST", LINKS, "world", gs_links_set_groups,
     "world, or each row or column of the grid"},
    {"collectives", 0, "LIST", LINKS, "gemmscale", gs_links_set_collectives,
     "what --transport mpi times: gemmscale (those that gemm uses) or mpi (the library's own)"},
    {"in-place", 0, "WHICH", LINKS, "both", gs_links_set_placements, "no, yes or both"},
    {"datatype", 'd', "LIST", LINKS, "float", gs_links_set_types,
     "int8, uint8, int32, uint32, int64, uint64, half, float, double, bfloat16, f8e4m3, f8e5m2 or "
     "all"},
    {"type", 0, "LIST", LINKS, NULL, gs_links_set_types,
     "the same; f32, bf16, i8 and so on work too"},
    {"op", 0, "LIST", LINKS, "sum", gs_links_set_reductions,
     "the reduction: sum, prod, max, min, avg, mulsum or all; -o takes these too"},
    {"root", 'r', "RANK", LINKS, "0", gs_links_set_root,
     "of broadcast, reduce, gather and scatter, or all"},
    {"iters", 'n', "N", LINKS, "auto", gs_links_set_iters,
     "run back to back for each of --iterations; auto is 20, or fewer where those outlast "
     "--max-time"},
    {"agg_iters", 'm', "N", LINKS, "1", gs_links_set_aggregated,
     "operations in each of -n, which NCCL launches as one"},
    {"warmup_iters", 'w', "N", LINKS, "1", gs_links_set_warmups, "operations before timing"},
    {"check", 'c', "N", LINKS, "1", gs_links_set_checks, "operations whose data is checked"},
    {"run_cycles", 'N', "N", LINKS, "1", gs_links_set_cycles, "runs over all the sizes"},
    {"blocking", 'z', "MODE", LINKS, "auto", gs_links_set_blocking,
     "after each of -n: 0 nothing, 1 a timed barrier, 2 a wait, 3 an untimed barrier; auto is 3 "
     "for MPI's collectives, as in OSU, else 0"},
    {"average", 'a', "MODE", LINKS, "1", gs_links_set_average,
     "of the ranks' times: 0 rank 0's, 1 the mean, 2 the least, 3 the largest"},
    {"cudagraph", 'G', "N", LINKS, "0", gs_links_set_graph,
     "capture the -n operations as a CUDA graph, and launch it so often"},
    {"unalign", 'u', "N", LINKS, "0", gs_links_set_unalign,
     "elements by which the buffers start late"},
    {"ngpus", 'g', "N", LINKS, NULL, gs_links_one_gpu, "only 1: start a rank for each GPU"},
    {"nthreads", 't', "N", LINKS, NULL, gs_links_one_gpu, "only 1, likewise"},
    {"per_iter_timing", 'I', "0|1", LINKS, NULL, gs_links_no_effect,
     "no effect: rows always have p99_s and slowest_s"},
    {"memory", 'M', "0|1", LINKS, NULL, gs_links_no_effect,
     "no effect: rows always have memory_bytes"},
    {"parallel_init", 'p', "0|1", LINKS, NULL, gs_links_no_effect, "no effect with one GPU a rank"},
    {"per_iter_skip", 'K', "0", LINKS, NULL, gs_links_no_skip, "only 0; use -w"},
    {"local_register", 'R', "0", LINKS, NULL, gs_links_only_zero,
     "only 0: buffers are not registered"},
    {"device_implementation", 'D', "0", LINKS, NULL, gs_links_only_zero,
     "only 0: NCCL's own kernels"},
    {"stream_null", 'y', "0", LINKS, NULL, gs_links_only_zero, "only 0: a stream of its own"},
    {"report_cputime", 'C', "0", LINKS, NULL, gs_links_only_zero,
     "only 0: times run until the operations end"},
    {"report_timestamps", 'S', "0", LINKS, NULL, gs_links_only_zero, "only 0"},
    {"cta_policy", 'x', "N", LINKS, NULL, gs_links_no_policy, "refused; set NCCL_CTA_POLICY"},
    {"device_cta_count", 'V', "N", LINKS, NULL, gs_links_no_cta_count, "refused; use --ctas"},
    {"output_file", 'J', "FILE", LINKS, NULL, gs_links_no_json_file, "refused; use --format json"},
    {"peak", 0, "TFLOPS", KERNELS, NULL, set_peak, "a data sheet's rate to compare with"},
    {"strict", 0, NULL, GS_OPTION_OF_DOCTOR, NULL, set_strict, "exit 3 if there is a warning"},
    {"all", 0, NULL, GS_OPTION_OF_DOCTOR, NULL, set_all, "a line for every rank, however many"},
    {"ranks", 0, "COUNTS", GS_OPTION_OF_PLAN | GS_OPTION_LIST | GS_OPTION_RANGES, NULL, set_ranks,
     "the rank counts to plan for, as 64 or 1:32:x2"},
    {"ranks-per-node", 0, "N", GS_OPTION_OF_PLAN, NULL, set_ranks_per_node,
     "else as in the results, or 8 GPUs, or 64 host ranks"},
    {"from", 0, "PATH...", GS_OPTION_OF_PLAN, NULL, set_from,
     "result files or folders, for the machine's own rates and memory"},
    {"link-bandwidth", 0, "RATE", GS_OPTION_OF_PLAN, NULL, set_link_bandwidth,
     "of a node's network, each way, which its ranks share: 400Gbit, 50GB/s, or bytes per second"},
    {"link-latency", 0, "TIME", GS_OPTION_OF_PLAN, NULL, set_link_latency,
     "between two nodes: 2us, or seconds"},
    {"explain", 0, NULL, GS_OPTION_OF_PLAN, NULL, set_explain,
     "print on stderr why auto chose each plan, and one rank's steps"},
};
const int gs_option_count = GS_COUNT(gs_options);
_Static_assert(GS_COUNT(gs_options) <= GS_MAX_OPTIONS, "raise GS_MAX_OPTIONS");

int gs_option_find(const char *name)
{
    for (int i = 0; i < gs_option_count; i++)
        if (gs_name_equal(name, gs_options[i].name))
            return i;
    return -1;
}

int gs_option_find_for(const char *name, unsigned command)
{
    for (int i = 0; i < gs_option_count; i++)
        if (gs_options[i].flags & command && gs_name_equal(name, gs_options[i].name))
            return i;
    return -1;
}

int gs_option_meant(int index, unsigned command, const char *value)
{
    bool reduces = command == LINKS && index == gs_option_find("output") && value &&
                   gs_links_is_reduction(value);
    return reduces ? gs_option_find_for("op", command) : index;
}

gs_short_string gs_option_spelling(const gs_option *option)
{
    gs_short_string word = {""};
    gs_text_append(word.text, sizeof word.text, "%s%s", option->name[1] ? "--" : "-", option->name);
    return word;
}

gs_status gs_option_check_command(const gs_option *option, unsigned command)
{
    if (!(command & LAUNCH) || !(option->flags & LAUNCH) || option->flags & command)
        return GS_OK;
    if (command == GS_OPTION_OF_CONTRACT)
        return GS_FAIL(GS_ERR_INPUT,
                       "%s is for gemm; contract takes its layout from the expression and its "
                       "sizes from --extents, as in 'bkm,bkn->bmn' --extents b=8,m=64,n=64,k=32",
                       gs_option_spelling(option).text);
    return GS_FAIL(GS_ERR_INPUT,
                   "%s is for gemmscale contract; gemm takes -m, -n, -k, --op and --batch",
                   gs_option_spelling(option).text);
}

gs_status gs_option_set(const gs_option *option, const gs_option_target *to, const char *text)
{
    gs_status status = option->set(to, text);
    if (status != GS_OK)
        gs_error_set("%s: %s", gs_option_spelling(option).text, gs_error());
    return status;
}
