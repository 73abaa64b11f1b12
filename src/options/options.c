#include "options/options.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "options/settings.h"
#include "plan/details.h"
#include "plan/problem/extents.h"
#include "run/fit.h"
#include "run/tuning/setting_text.h"

/* Adapts a parser whose second argument points to a field of its own type. */
#define PARSER(name, parser)                                                                       \
    static gs_status name(const char *text, void *field)                                           \
    {                                                                                              \
        return parser(text, field);                                                                \
    }

PARSER(parse_type, gs_type_parse)
PARSER(parse_scalar, gs_parse_scalar)
PARSER(parse_algorithm, gs_algorithm_find)
PARSER(parse_bandwidth, gs_parse_bandwidth)
PARSER(parse_duration, gs_parse_duration)

static gs_status parse_ctas(const char *text, void *field)
{
    int64_t *ctas = field;
    bool is_auto = gs_name_equal(text, "auto");
    *ctas = is_auto ? 0 : GS_NCCL_CHOOSES;
    return is_auto || gs_name_equal(text, "nccl") ? GS_OK : gs_setting_ctas(text, ctas);
}

static gs_status parse_stages(const char *text, void *field)
{
    return gs_details_parse(text, true, field);
}

static gs_status parse_columns(const char *text, void *field)
{
    static const gs_value size = {GS_VALUE_COUNT, .size = sizeof(int64_t), .most = GS_MAX_ELEMENTS};
    gs_request *request = field;
    GS_TRY(gs_fit_parse(text, &request->share));
    return gs_value_parse(&size, request->share != 0 ? "1" : text, &request->spec.size[GS_COLUMNS]);
}

static gs_status parse_op(const char *text, void *field)
{
    if (strlen(text) != 2 || strspn(text, "NTCntc") != 2)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not two of N, T and C, such as NT", text);
    for (int i = 0; i <= 2; i++)
        ((char *)field)[i] = (char)toupper((unsigned char)text[i]);
    return GS_OK;
}

/* Takes "3 of 18". */
static gs_status parse_term(const char *text, void *field)
{
    gs_workload_term *term = field;
    const char *of = strstr(text, " of ");
    GS_AUTO_FREE char *number = gs_text_format("%.*s", of ? (int)(of - text) : 0, text);
    if (!of || gs_parse_count(number, &term->number) != GS_OK ||
        gs_parse_count(of + strlen(" of "), &term->terms) != GS_OK || term->number < 1 ||
        term->number > term->terms)
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not a term's place, such as 3 of 18", text);
    return GS_OK;
}

/* The sweep matches the list to each case's expression. */
static gs_status check_extents(const char *text, void *field)
{
    (void)field;
    return gs_extents_parse(text, &(gs_extents){0});
}

static gs_status parse_grid(const char *text, void *grid)
{
    *(gs_grid *)grid = (gs_grid){0};
    return gs_name_equal(text, "auto") ? GS_OK : gs_grid_parse_asked(text, grid);
}

static gs_status parse_replay(const char *text, void *field)
{
    gs_request *request = field;
    request->replays_any_grid = text[strspn(text, "0123456789")] == '\0';
    GS_AUTO_FREE char *grid = gs_text_format(request->replays_any_grid ? "1x%s" : "%s", text);
    if (gs_grid_parse(grid, &request->replay) == GS_OK)
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT,
                   "'%.60s' is not a grid such as 8x8 or 8x8x2, or a count, of %d ranks at most",
                   text, GS_MAX_RANKS);
}

static const char *const bindings[] = {"near", "launcher"};

enum {
    LINKS = GS_OPTION_OF_LINKS,
    KERNELS = GS_OPTION_OF_KERNELS,
    TUNE = GS_OPTION_OF_TUNE,
    DOCTOR = GS_OPTION_OF_DOCTOR,
    PLAN = GS_OPTION_OF_PLAN,
    LAUNCH = GS_OPTION_OF_GEMM | GS_OPTION_OF_CONTRACT,
    ALSO_PLAN = LAUNCH | PLAN,
    TIMED = LINKS | KERNELS,
    ALL = TIMED | TUNE | DOCTOR,
    CASE = LAUNCH | GS_OPTION_PER_CASE,
    NAMES = CASE | GS_OPTION_LIST, /* an axis */
    NUMBERS = NAMES | GS_OPTION_RANGES,
    GEMM_NAMES = NAMES & ~GS_OPTION_OF_CONTRACT,
    GEMM_NUMBERS = NUMBERS & ~GS_OPTION_OF_CONTRACT,
    CONTRACT_CASE = CASE & ~GS_OPTION_OF_GEMM,
    CONTRACT_NAMES = NAMES & ~GS_OPTION_OF_GEMM,
    COLUMN = GS_OPTION_PER_CASE | GS_OPTION_COLUMN,
    FORMULA = GS_OPTION_FORMULA,
    TYPE = GS_OPTION_TYPE,
    PARTS = GS_OPTION_PARTS_TOTALS,
};

#define SIZE(field) GS_AS_COUNT(field, 0, GS_MAX_ELEMENTS)

/* clang-format off */
const gs_option gs_options[] = {
#define GS_TARGET gs_request /* These are per case. The axes come first. */
    {"transport", 0, "LIST", NAMES | ALL, "auto",
     {GS_AS_NAME(transport, "transport", gs_transport_names), GS_OR_AUTO(GS_AUTO)},
     "auto, nccl (its kernels), nccl-ce (its copy engines where they reach) or mpi"},
    {"scaling", 0, "LIST", NAMES | TUNE, "strong",
     {GS_AS_NAME(spec.scaling, "scaling", gs_scaling_names)},
     "strong, weak (the same memory per rank) or weak-work (the same flops per rank)"},
    {"type", 0, "LIST", NAMES | TUNE | TYPE, "f32", {GS_PARSED(spec.type, parse_type)},
     "f64, f32, tf32, f16, bf16, fp8, cf32 or cf64"},
    {"op", 0, "LIST", GEMM_NAMES | TUNE, "NN", {GS_PARSED(spec.op, parse_op)},
     "N, T or C for each of A and B, as in row-major CBLAS"},
    {"batch", 0, "SIZES", GEMM_NUMBERS | TUNE | FORMULA, "1", {SIZE(spec.batch)},
     "independent products"},
    {"m", 'm', "SIZES", GEMM_NUMBERS | TUNE | FORMULA, NULL, {SIZE(spec.size[GS_ROWS])},
     "rows of C; follows -n if left out"},
    {"n", 'n', "SIZES", NUMBERS | TUNE | FORMULA, NULL, {GS_VALUE_COUNT, .parse = parse_columns},
     "columns of a GEMM's C; or auto or 80%, for the largest case in that share of a rank's memory"},
    {"k", 'k', "SIZES", GEMM_NUMBERS | TUNE | FORMULA, NULL, {SIZE(spec.size[GS_CONTRACTED])},
     "the summed size; follows -n if left out"},
    {"engine", 0, "LIST", NAMES, "gemmscale", {GS_AS_NAME(engine, "engine", gs_engine_names)},
     "what makes the product: gemmscale, or the library cublasmp or scalapack at its best setting"},
    {"grid", 0, "LIST", NAMES | LINKS, "auto", {GS_PARSED(requested.grid, parse_grid)},
     "auto, PxQ, PxQxL, or PxQxLxB to split a batch in B; one side may be R, for what the rank "
     "count leaves"},
    {"replay", 0, "LIST", NAMES, NULL, {.parse = parse_replay},
     "on one device, run one rank's part of a grid such as 8x8, or of a job of so many ranks"},
    {"algorithm", 0, "LIST", NAMES, "auto", {GS_PARSED(requested.algorithm, parse_algorithm)},
     "auto, tiled, summa, allgather, cannon, stationary-a or stationary-b"},
    {"panel", 0, "SIZES", NUMBERS, "auto",
     {GS_AS_COUNT(requested.panel, 1, GS_MAX_ELEMENTS), GS_OR_AUTO(0)}, "depth of each local GEMM"},
    {"ctas", 0, "COUNTS", NUMBERS | LINKS, "auto", {GS_VALUE_COUNT, GS_PARSED(ctas, parse_ctas)},
     "the multiprocessors that each of NCCL's kernels takes; auto suits each link; nccl, the "
     "default of links, leaves it to NCCL"},
    {"pattern", 0, "LIST", GEMM_NAMES, "none",
     {GS_AS_NAME(requested.pattern, "pattern", gs_pattern_names)},
     "tensor parallelism over all ranks: gather-gemm, gemm-scatter, gemm-allreduce, gather-k-gemm, "
     "local-gemm or none"},
    {"overlap", 0, "LIST", NAMES, "auto", {GS_AS_NAME(requested.overlap, "overlap", gs_overlap_names)},
     "auto, on, or off: whole collectives on all the CTAs that NCCL wants, and one GEMM"},
    {"reduce-type", 0, "LIST", NAMES, "out",
     {GS_AS_NAME(requested.reduce_type, "reduce type", gs_reduce_type_names)},
     "what the partial sums of a 16-bit C travel as: out, which is C's type, or f32"},
    {"strategy", 0, "LIST", CONTRACT_NAMES, "auto",
     {GS_AS_NAME(requested.strategy, "strategy", gs_strategy_names)},
     "how a rank multiplies: auto, gemm, permute-gemm or fused"},
    {"expr", 0, "EXPR", CONTRACT_CASE, NULL, {.type = GS_VALUE_TEXT},
     "the expression, for one that starts with a dash; others need no option"},
    {"extents", 0, "LIST", CONTRACT_CASE | PARTS, NULL, {.parse = check_extents},
     "of the indices, as a=64,b=32; *=16 sets all that are not named, and ...=8x2 the ellipsis"},
    {"words", 0, NULL, CONTRACT_CASE, NULL, {.type = GS_VALUE_SWITCH},
     "the indices are words, parted by spaces, as in 'seq dim, dim out -> seq out'"},
    {"out-type", 0, "TYPE", CASE | TUNE | TYPE | PARTS, "f32", {GS_PARSED(spec.out_type, parse_type)},
     "C's type for narrow inputs: f32, f16, bf16"},
    {"stages", 0, "LIST", CASE | PARTS, NULL, {GS_PARSED(requested, parse_stages)},
     "fix how tiled groups its slices, as growth=2,head=1"},
    {"block", 0, "SIZE", CASE | PARTS, "auto", {GS_AS_COUNT(block, 1, INT32_MAX), GS_OR_AUTO(0)},
     "of the block-cyclic matrices of cublasmp and scalapack; auto searches"},
    {"cuda-graph", 0, "WHEN", CASE | PARTS, "auto",
     {GS_AS_NAME(timing.cuda_graph, "choice", gs_graph_use_names)},
     "launch an iteration as a CUDA graph: on, off, or auto where it is faster"},
    {"alpha", 0, "NUMBER", CASE | PARTS, "1", {GS_VALUE_REAL, GS_PARSED(spec.alpha, parse_scalar)},
     "C = alpha op(A) op(B) + beta C"},
    {"beta", 0, "NUMBER", CASE | TUNE | PARTS, "0",
     {GS_VALUE_REAL, GS_PARSED(spec.beta, parse_scalar)},
     "either may be complex, as 1+2i"},
    {"name", 0, "TEXT", CASE, NULL, {GS_AS_LABEL(name)},
     "the case's name in its row; else the command's"},
    {"weak-base", 0, "RANKS", CASE | TUNE, "1",
     {GS_AS_COUNT(spec.weak_base, 1, GS_MAX_RANKS)},
     "the rank count at which sizes are as given"},
    {"grow", 0, "NAMES", CASE | TUNE, NULL, {.type = GS_VALUE_TEXT},
     "the named sizes or indices that weak scaling grows; else the workload's own, or the longest "
     "row, column and summed index"},
    {"iterations", 0, "N", CASE | TIMED, "auto",
     {GS_AS_COUNT(timing.iterations, 1, GS_MAX_ELEMENTS), GS_OR_AUTO(GS_AUTO)},
     "timed iterations; auto is 6 or more, until --noise or --max-time is reached"},
    {"warmup", 0, "N", CASE | TIMED, "auto", {SIZE(timing.warmup), GS_OR_AUTO(GS_AUTO)},
     "iterations before timing"},
    {"noise", 0, "PERCENT", CASE | TIMED, "auto",
     {GS_AS_REAL(timing.noise_percent, '%'), GS_OR_AUTO(GS_AUTO)},
     "how close the 95% interval must lie to the median; auto is 1%, or 8% on a GPU at its power "
     "limit"},
    {"max-time", 0, "SECONDS", CASE | TIMED, "10", {GS_AS_REAL(timing.max_time_s, 's')},
     "of timing for each case; links takes 0.5 for each size, and kernels 1"},
    {"seed", 0, "N", CASE | KERNELS | TUNE, "1", {GS_AS_COUNT(seed, 0, INT64_MAX)},
     "of the inputs"},
    {"no-verify", 0, NULL, CASE | TIMED, "false", {GS_AS_SWITCH(verify), .negated = true},
     "skip the check of the result"},
    {"no-bounds", 0, NULL, CASE, "false", {GS_AS_SWITCH(bounds), .negated = true},
     "skip measuring the bounds"},
    {"trace", 0, NULL, CASE, "false", {GS_AS_SWITCH(trace)},
     "keep each step's start and end in one more iteration"},
    /* These columns make rows the terms of workloads. The last four are for listings alone. */
    {"count", 0, "N", COLUMN | FORMULA, NULL, {GS_VALUE_COUNT, .most = INT64_MAX}, NULL},
    {"workload", 0, "TEXT", COLUMN, NULL, {.type = GS_VALUE_LABEL}, NULL},
    {"workload-options", 0, "TEXT", COLUMN, NULL, {.type = GS_VALUE_TEXT}, NULL},
    {"workload-term", 0, "TEXT", COLUMN, NULL, {GS_PARSED(term, parse_term)}, NULL},
    {"workload-sizes", 0, "LIST", COLUMN, NULL, {.parse = check_extents}, NULL},
    {"workload-growth", 0, "TEXT", COLUMN, NULL, {.type = GS_VALUE_TEXT}, NULL},
#undef GS_TARGET

#define GS_TARGET gs_settings /* These hold for the whole launch. */
    {"cases", 0, "FILE", LAUNCH | TUNE, NULL, {GS_AS_PATH(cases)},
     "a built-in suite, or a CSV table with a case in each row and option names as columns"},
    {"set", 0, "LIST", LAUNCH | TUNE, NULL, {.type = GS_VALUE_TEXT},
     "values for the names in the sizes of --cases, as o=40,v=400"},
    {"tuning", 0, "FILE", LAUNCH | ALL, NULL, {GS_AS_PATH(tuning)},
     "settings that gemmscale tune found; none leaves out the built-in ones too"},
    {"budget", 0, "SECONDS", TUNE, "300", {GS_AS_REAL(budget_s, 's'), .above_zero = true},
     "for the whole search"},
    {"device", 0, "NAME", ALSO_PLAN | ALL, "auto",
     {GS_AS_NAME(session.device, "device", gs_device_names), GS_OR_AUTO(GS_AUTO)},
     "auto, cuda or host"},
    {"interconnect", 0, "SPEC", LAUNCH | ALL, "default", {GS_AS_TEXT(interconnect)},
     "nvlink, mnnvl, shm, ib, ib-nogdr, roce, efa, slingshot, tcp, ib-only, tcp-only, or "
     "'NAME:VAR=VALUE expect=PATH'"},
    {"share-gpu", 0, NULL, LAUNCH | ALL, NULL, {GS_AS_SWITCH(session.share_gpu)},
     "let ranks share a GPU, for testing"},
    {"bind", 0, "NAME", LAUNCH | ALL, "near",
     {GS_AS_NAME(session.keep_binding, "binding", bindings)},
     "near moves each rank to the CPUs near its GPU; launcher keeps the launcher's binding"},
    {"memory-limit", 0, "BYTES", ALSO_PLAN | TIMED | TUNE, NULL,
     {GS_AS_COUNT(session.memory_limit, 1, INT64_MAX)}, "for each rank, as 80Gi"},
    {"fit-ranks", 0, "N", LAUNCH, NULL, {GS_AS_COUNT(fit_ranks, 1, GS_MAX_RANKS)},
     "fit -n auto or 80% to a strong series that starts at N ranks; study sets these three"},
    {"fit-per-node", 0, "N", LAUNCH, NULL, {GS_AS_COUNT(session.fit_per_node, 1, GS_MAX_RANKS)},
     "the most ranks that share a node's memory in that series"},
    {"fit-file", 0, "FILE", LAUNCH, NULL, {GS_AS_PATH(fit_file)},
     "fit to the memory in this file, which the first launch writes"},
    {"message-size", 0, "BYTES", LAUNCH | LINKS | TUNE, "auto",
     {GS_AS_COUNT(session.message_bytes, 16, 256 * GS_MIB), GS_OR_AUTO(GS_AUTO)},
     "of the mpi transport's messages; auto is 1Mi on GPUs and 256Ki on the host"},
    {"mpi-staging", 0, NULL, LAUNCH | LINKS | TUNE | DOCTOR, NULL,
     {GS_AS_SWITCH(session.mpi_staging)}, "pass MPI no GPU memory, even if it claims to take it"},
    {"timeout", 'T', "SECONDS", LAUNCH | ALL, "300",
     {GS_AS_REAL(timeout_s, 's'), .above_zero = true,
      .if_low = "it must be above 0; for no limit, give a long one, as 86400"},
     "without progress, after which all end"},
    {"system", 0, "NAME", ALSO_PLAN | TIMED | TUNE, NULL, {GS_AS_LABEL(system)},
     "the machine's name in reports"},
    {"output", 'o', "FILE", ALSO_PLAN | TIMED | TUNE, NULL, {GS_AS_PATH(output)},
     "the HDF5 results; without it a run takes a new, dated name, and plan writes none"},
    {"overwrite", 0, NULL, ALSO_PLAN | TIMED | TUNE, NULL, {GS_AS_SWITCH(overwrite)},
     "replace the -o and --dump files"},
    {"dump", 0, "FILE", LAUNCH, NULL, {GS_AS_PATH(dump)},
     "write A, B and C of one small case, or of a chain's steps, to an HDF5 file"},
    {"format", 0, "NAME", ALSO_PLAN | TIMED | TUNE, "table",
     {GS_AS_NAME(format, "format", gs_format_names)}, "of the rows: table, csv or json"},
    {"verbose", 0, NULL, ALSO_PLAN | ALL, NULL, {GS_AS_SWITCH(verbose)},
     "log on stderr what was chosen, and how long each phase took"},
    {"strict", 0, NULL, DOCTOR, NULL, {GS_AS_SWITCH(strict)}, "exit 3 if there is a warning"},
    {"all", 0, NULL, DOCTOR, NULL, {GS_AS_SWITCH(all)}, "a line for every rank, however many"},
    {"ranks", 0, "COUNTS", PLAN | GS_OPTION_LIST | GS_OPTION_RANGES, NULL,
     {GS_AS_COUNT(ranks, 1, GS_MAX_RANKS)}, "the rank counts to plan for, as 64 or 1:32:x2"},
    {"ranks-per-node", 0, "N", PLAN, NULL, {GS_AS_COUNT(ranks_per_node, 1, GS_MAX_RANKS)},
     "else as in the results or the machine, or 8 GPUs, or 64 host ranks"},
    {"from", 0, "PATH...", PLAN | GS_OPTION_WORDS, NULL, {GS_AS_PATH(from)},
     "result files or folders, for the machine's own rates and memory"},
    {"machine", 0, "NAME|FILE", PLAN, NULL, {GS_AS_PATH(machine)},
     "the published rates of dgx-a100, dgx-h100, gh200 or gb200-nvl72, or a machine file"},
    {"intra-bandwidth", 0, "RATE", PLAN, NULL, {GS_PARSED(intra_rate, parse_bandwidth)},
     "of one rank's link within its node, each way: 360GB/s, or bytes per second"},
    {"link-bandwidth", 0, "RATE", PLAN, NULL, {GS_PARSED(link.rate, parse_bandwidth)},
     "of a node's network, each way, which its ranks share: 400Gbit, 50GB/s, or bytes per second"},
    {"link-latency", 0, "TIME", PLAN, NULL, {GS_PARSED(link.latency_s, parse_duration)},
     "between two nodes: 2us, or seconds"},
    {"explain", 0, NULL, PLAN, NULL, {GS_AS_SWITCH(explain)},
     "print on stderr why auto chose each plan, and one rank's steps"},
};
/* clang-format on */
const int gs_option_count = GS_COUNT(gs_options);

int gs_option_find(const char *name)
{
    for (int i = 0; i < gs_option_count; i++)
        if (gs_name_equal(name, gs_options[i].name))
            return i;
    return -1;
}

gs_short_string gs_option_spelling(const gs_option *option)
{
    gs_short_string word;
    GS_TEXT_SET(word.text, "%s%s",
                option->flags & GS_OPTION_COLUMN ? ""
                : option->name[1]                ? "--"
                                                 : "-",
                option->name);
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

gs_status gs_option_set(const gs_option *option, const char *text, void *target)
{
    gs_status status = gs_value_parse(&option->value, text, target);
    if (status != GS_OK)
        gs_error_set("%s: %s", gs_option_spelling(option).text, gs_error());
    return status;
}
