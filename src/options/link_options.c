#include "options/link_options.h"

#include <string.h>

#include "base/text.h"
#include "options/values.h"

#define SETTER(name, expression)                                                                   \
    gs_status gs_links_##name(const gs_option_target *to, const char *text)                        \
    {                                                                                              \
        (void)to;                                                                                  \
        (void)text;                                                                                \
        return expression;                                                                         \
    }
#define CHOICES (to->settings->links)

enum { MAX_ITERS = 1 << 24, MAX_AT_ONCE = 1 << 16 };

typedef gs_status (*finder)(const char *word, unsigned *set);

static gs_status read_set(const char *text, finder find, unsigned *set)
{
    char copy[256];
    if (strlen(text) >= sizeof copy)
        return GS_FAIL(GS_ERR_INPUT, "the list is too long; name each choice once");
    gs_text_copy(copy, sizeof copy, text);
    *set = 0;
    for (char *rest = copy; rest;)
        GS_TRY(find(gs_text_trim(strsep(&rest, ",")), set));
    return GS_OK;
}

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
    char first[16] = "";
    gs_text_append(first, sizeof first, "%.*s", (int)strcspn(text, ","), text);
    return find_reduction(gs_text_trim(first), &(unsigned){0}) == GS_OK;
}

SETTER(set_first, gs_value_count(text, 1, GS_MAX_ELEMENTS, &to->settings->first_bytes))
SETTER(set_last, gs_value_count(text, 1, GS_MAX_ELEMENTS, &to->settings->last_bytes))
SETTER(set_factor, gs_value_count(text, 1, GS_MIB, &to->settings->factor))
SETTER(set_step, gs_value_count(text, 1, GS_MAX_ELEMENTS, &to->settings->step_bytes))
SETTER(set_groups, read_set(text, find_group, &to->settings->groups))
SETTER(set_collectives, read_set(text, find_collectives, &CHOICES.implementations))
SETTER(set_placements, read_set(text, find_placement, &CHOICES.placements))
SETTER(set_types, read_set(text, find_type, &CHOICES.types))
SETTER(set_reductions, read_set(text, find_reduction, &CHOICES.reductions))
SETTER(set_aggregated, gs_value_count(text, 1, MAX_AT_ONCE, &CHOICES.method.aggregated))
SETTER(set_warmups, gs_value_count(text, 0, MAX_ITERS, &CHOICES.method.warmups))
SETTER(set_checks, gs_value_count(text, 0, MAX_ITERS, &CHOICES.method.checks))
SETTER(set_graph, gs_value_count(text, 0, MAX_AT_ONCE, &CHOICES.method.graph_launches))
SETTER(set_unalign, gs_value_count(text, 0, GS_MIB, &CHOICES.method.unalign))

gs_status gs_links_set_root(const gs_option_target *to, const char *text)
{
    CHOICES.root = GS_EVERY_ROOT;
    if (gs_name_equal(text, "all") || strcmp(text, "-1") == 0)
        return GS_OK;
    return gs_value_count(text, 0, GS_MAX_RANKS, &CHOICES.root);
}

gs_status gs_links_set_iters(const gs_option_target *to, const char *text)
{
    CHOICES.method.iters = 0;
    return gs_is_auto(text) ? GS_OK : gs_value_count(text, 1, MAX_ITERS, &CHOICES.method.iters);
}

gs_status gs_links_set_cycles(const gs_option_target *to, const char *text)
{
    if (strcmp(text, "0") == 0)
        return GS_FAIL(GS_ERR_INPUT, "links does not run for ever; give a count, as -N 1000");
    return gs_value_count(text, 1, MAX_AT_ONCE, &CHOICES.cycles);
}

gs_status gs_links_set_blocking(const gs_option_target *to, const char *text)
{
    int64_t mode = GS_AUTO;
    if (!gs_is_auto(text))
        GS_TRY(gs_value_count(text, 0, GS_UNTIMED_BARRIER, &mode));
    CHOICES.blocking = (int)mode;
    return GS_OK;
}

gs_status gs_links_set_average(const gs_option_target *to, const char *text)
{
    int64_t mode;
    GS_TRY(gs_value_count(text, 0, GS_AVERAGES - 1, &mode));
    CHOICES.method.average = (gs_average)mode;
    return GS_OK;
}

static gs_status only(const char *text, int64_t allowed, const char *cure)
{
    int64_t value;
    GS_TRY(gs_parse_count(text, &value));
    return value == allowed ? GS_OK : GS_FAIL(GS_ERR_INPUT, "%s", cure);
}

SETTER(one_gpu, only(text, 1,
                     "a rank has one GPU and one thread; start a rank for each GPU, as in "
                     "mpirun -np 8 gemmscale links, and leave this out"))
SETTER(no_effect, gs_value_count(text, 0, 1, &(int64_t){0}))
SETTER(only_zero,
       only(text, 0, "links has only nccl-tests' default for this; leave it out, or give 0"))
SETTER(no_skip, only(text, 0, "every timed iteration counts; warm up for longer with -w"))
SETTER(no_policy, GS_FAIL(GS_ERR_INPUT, "set NCCL_CTA_POLICY to that number instead"))
SETTER(no_cta_count,
       GS_FAIL(GS_ERR_INPUT, "links times NCCL's own kernels; set their CTAs with --ctas"))
SETTER(no_json_file,
       GS_FAIL(GS_ERR_INPUT, "for JSON use --format json > FILE; -o FILE names the HDF5 results"))
