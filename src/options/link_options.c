#include "options/link_options.h"

#include <string.h>

#include "base/text.h"
#include "options/settings.h"

enum { MAX_ITERS = 1 << 24, MAX_AT_ONCE = 1 << 16 };

static gs_status add_named(const char *what, const char *word, const char *const *names, int count,
                           unsigned *set)
{
    int index = 0;
    bool all = gs_name_equal(word, "all");
    if (!all)
        GS_TRY(gs_name_find(what, word, names, count, &index));
    *set |= all ? (1U << count) - 1 : 1U << index;
    return GS_OK;
}

static gs_status find_group(const char *word, unsigned *set)
{
    return add_named("group", word, gs_group_names, GS_GROUPS, set);
}

static gs_status find_collectives(const char *word, unsigned *set)
{
    static const char *const names[GS_IMPLEMENTATIONS] = {"gemmscale", "mpi"};
    if (gs_name_equal(word, "nccl"))
        return GS_FAIL(GS_ERR_INPUT, "for NCCL's, use --transport nccl");
    return add_named("collectives", word, names, GS_IMPLEMENTATIONS, set);
}

static gs_status find_placement(const char *word, unsigned *set)
{
    static const char *const names[] = {"no", "yes", "both"};
    int index;
    GS_TRY(gs_name_find("choice", word, names, GS_COUNT(names), &index));
    *set |= (unsigned)index + 1;
    return GS_OK;
}

static gs_status find_reduction(const char *word, unsigned *set)
{
    return add_named("reduction", word, gs_reduction_names, GS_REDUCTIONS, set);
}

/* Finds a type by nccl-tests' name, by ours, or by any alias that `gemm` takes. */
static gs_status find_type(const char *word, unsigned *set)
{
    gs_type of_gemm;
    const char *ours = gs_type_parse(word, &of_gemm) == GS_OK ? gs_types[of_gemm].name : word;
    const char *names[GS_DATATYPES];
    for (int type = 0; type < GS_DATATYPES; type++) {
        names[type] = gs_datatypes[type].nccl_tests_name;
        if (gs_name_equal(ours, gs_datatypes[type].name))
            word = names[type];
    }
    return add_named("type", word, names, GS_DATATYPES, set);
}

bool gs_links_is_reduction(const char *text)
{
    GS_AUTO_FREE char *first = gs_text_format("%.*s", (int)strcspn(text, ","), text);
    return find_reduction(gs_text_trim(first), &(unsigned){0}) == GS_OK;
}

/* Defines the parser of a list, whose field has a bit for each word that `find` knows. */
#define SET_PARSER(name, find)                                                                     \
    static gs_status name(const char *text, void *set)                                             \
    {                                                                                              \
        GS_AUTO_FREE char *copy = gs_text_format("%s", text);                                      \
        *(unsigned *)set = 0;                                                                      \
        for (char *rest = copy; rest;)                                                             \
            GS_TRY(find(gs_text_trim(strsep(&rest, ",")), set));                                   \
        return GS_OK;                                                                              \
    }

SET_PARSER(parse_groups, find_group)
SET_PARSER(parse_collectives, find_collectives)
SET_PARSER(parse_placements, find_placement)
SET_PARSER(parse_types, find_type)
SET_PARSER(parse_reductions, find_reduction)

static gs_status parse_root(const char *text, void *root)
{
    static const gs_value rank = {GS_VALUE_COUNT, .size = sizeof(int64_t), .most = GS_MAX_RANKS};
    *(int64_t *)root = GS_EVERY_ROOT;
    bool every = gs_name_equal(text, "all") || strcmp(text, "-1") == 0;
    return every ? GS_OK : gs_value_parse(&rank, text, root);
}

/* This sets nothing. It accepts the one value that asks for what `links` does anyway. */
#define ONLY(n, cure) GS_VALUE_COUNT, .least = n, .most = n, .if_low = cure, .if_high = cure

static const char one_gpu[] = "a rank has one GPU and one thread; start a rank for each GPU, as in "
                              "mpirun -np 8 gemmscale links, and leave this out";
static const char the_default[] =
    "links has only nccl-tests' default for this; leave it out, or give 0";

#define GS_TARGET gs_settings

/* clang-format off */
const gs_option gs_link_options[] = {
    {"minbytes", 'b', "BYTES", 0, "8", {GS_AS_COUNT(first_bytes, 1, GS_MAX_ELEMENTS)},
     "the first size; K, M and G are binary"},
    {"maxbytes", 'e', "BYTES", 0, "128Mi", {GS_AS_COUNT(last_bytes, 1, GS_MAX_ELEMENTS)},
     "the last size"},
    {"stepfactor", 'f', "N", 0, "2", {GS_AS_COUNT(factor, 1, GS_MIB)},
     "from one size to the next; 1 adds -i instead"},
    {"stepbytes", 'i', "BYTES", 0, "1Mi", {GS_AS_COUNT(step_bytes, 1, GS_MAX_ELEMENTS)},
     "from one size to the next, unless -f is given and above 1"},
    {"group", 0, "LIST", 0, "world", {GS_PARSED(groups, parse_groups)},
     "world, or each row or column of the grid"},
    {"collectives", 0, "LIST", 0, "gemmscale",
     {GS_PARSED(links.implementations, parse_collectives)},
     "what --transport mpi times: gemmscale (those that gemm uses) or mpi (the library's own)"},
    {"in-place", 0, "WHICH", 0, "both", {GS_PARSED(links.placements, parse_placements)},
     "no, yes or both"},
    {"datatype", 'd', "LIST", 0, "float", {GS_PARSED(links.types, parse_types)},
     "int8, uint8, int32, uint32, int64, uint64, half, float, double, bfloat16, f8e4m3, f8e5m2 or "
     "all"},
    {"type", 0, "LIST", 0, NULL, {GS_PARSED(links.types, parse_types)},
     "the same; f32, bf16, i8 and so on work too"},
    {"op", 0, "LIST", 0, "sum", {GS_PARSED(links.reductions, parse_reductions)},
     "the reduction: sum, prod, max, min, avg, mulsum or all; -o takes these too"},
    {"root", 'r', "RANK", 0, "0", {GS_PARSED(links.root, parse_root)},
     "of broadcast, reduce, gather and scatter, or all"},
    {"iters", 'n', "N", 0, "auto", {GS_AS_COUNT(links.method.iters, 1, MAX_ITERS), GS_OR_AUTO(0)},
     "run back to back for each of --iterations; auto is 20, or fewer where those outlast "
     "--max-time"},
    {"agg_iters", 'm', "N", 0, "1", {GS_AS_COUNT(links.method.aggregated, 1, MAX_AT_ONCE)},
     "operations in each of -n, which NCCL launches as one"},
    {"warmup_iters", 'w', "N", 0, "1", {GS_AS_COUNT(links.method.warmups, 0, MAX_ITERS)},
     "operations before timing"},
    {"check", 'c', "N", 0, "1", {GS_AS_COUNT(links.method.checks, 0, MAX_ITERS)},
     "operations whose data is checked"},
    {"run_cycles", 'N', "N", 0, "1",
     {GS_AS_COUNT(links.cycles, 1, MAX_AT_ONCE),
      .if_low = "links does not run for ever; give a count, as -N 1000"},
     "runs over all the sizes"},
    {"blocking", 'z', "MODE", 0, "auto",
     {GS_AS_COUNT(links.blocking, 0, GS_UNTIMED_BARRIER), GS_OR_AUTO(GS_AUTO)},
     "after each of -n: 0 nothing, 1 a timed barrier, 2 a wait, 3 an untimed barrier; auto is 3 "
     "for MPI's collectives, as in OSU, else 0"},
    {"average", 'a', "MODE", 0, "1", {GS_AS_COUNT(links.method.average, 0, GS_AVERAGES - 1)},
     "of the ranks' times: 0 rank 0's, 1 the mean, 2 the least, 3 the largest"},
    {"cudagraph", 'G', "N", 0, "0", {GS_AS_COUNT(links.method.graph_launches, 0, MAX_AT_ONCE)},
     "capture the -n operations as a CUDA graph, and launch it so often"},
    {"unalign", 'u', "N", 0, "0", {GS_AS_COUNT(links.method.unalign, 0, GS_MIB)},
     "elements by which the buffers start late"},
    {"ngpus", 'g', "N", 0, NULL, {ONLY(1, one_gpu)}, "only 1: start a rank for each GPU"},
    {"nthreads", 't', "N", 0, NULL, {ONLY(1, one_gpu)}, "only 1, likewise"},
    {"per_iter_timing", 'I', "0|1", 0, NULL, {GS_VALUE_COUNT, .most = 1},
     "no effect: rows always have p99_s and slowest_s"},
    {"memory", 'M', "0|1", 0, NULL, {GS_VALUE_COUNT, .most = 1},
     "no effect: rows always have memory_bytes"},
    {"parallel_init", 'p', "0|1", 0, NULL, {GS_VALUE_COUNT, .most = 1},
     "no effect with one GPU a rank"},
    {"per_iter_skip", 'K', "0", 0, NULL,
     {ONLY(0, "every timed iteration counts; warm up for longer with -w")}, "only 0; use -w"},
    {"local_register", 'R', "0", 0, NULL, {ONLY(0, the_default)},
     "only 0: buffers are not registered"},
    {"device_implementation", 'D', "0", 0, NULL, {ONLY(0, the_default)},
     "only 0: NCCL's own kernels"},
    {"stream_null", 'y', "0", 0, NULL, {ONLY(0, the_default)}, "only 0: a stream of its own"},
    {"report_cputime", 'C', "0", 0, NULL, {ONLY(0, the_default)},
     "only 0: times run until the operations end"},
    {"report_timestamps", 'S', "0", 0, NULL, {ONLY(0, the_default)}, "only 0"},
    {"cta_policy", 'x', "N", 0, NULL, {.refusal = "set NCCL_CTA_POLICY to that number instead"},
     "refused; set NCCL_CTA_POLICY"},
    {"device_cta_count", 'V', "N", 0, NULL,
     {.refusal = "links times NCCL's own kernels; set their CTAs with --ctas"},
     "refused; use --ctas"},
    {"output_file", 'J', "FILE", 0, NULL,
     {.refusal = "for JSON use --format json > FILE; -o FILE names the HDF5 results"},
     "refused; use --format json"},
    {0},
};
/* clang-format on */
