#include "options/kernel_cases.h"

#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "microbench/roofline.h"
#include "options/value_list.h"

enum { ROOFLINE = GS_KERNEL_COUNT, MAX_WORDS = 128 };

enum { NAMES = GS_OPTION_PER_CASE | GS_OPTION_LIST, NUMBERS = NAMES | GS_OPTION_RANGES };

static gs_status parse_type(const char *text, void *type)
{
    return gs_kernel_type_parse(text, type);
}

/* The table starts with the axes. Later ones vary faster, and variants and their tiles fastest. */
enum { AXES = 5 };

/* clang-format off */
const gs_option gs_kernel_options[] = {
#define GS_TARGET gs_kernel_case
    {"type", 0, "LIST", NAMES, NULL, {GS_PARSED(type, parse_type)},
     "f64, f32, tf32, f16, bf16, fp8, cf32 or cf64; minmax also takes i8 to i64 and u8 to u64"},
    {"n", 'n', "SIZES", NUMBERS, NULL, {GS_AS_COUNT(n, 1, GS_MAX_ELEMENTS)},
     "a matrix's side; the elements of copy and minmax; the bodies of nbody"},
    {"batch", 0, "SIZES", NUMBERS, NULL, {GS_AS_COUNT(batch, 1, GS_MAX_ELEMENTS)},
     "matrices of batch and permute"},
    {"cache", 0, "LIST", NAMES, NULL, {GS_AS_NAME(cache, "cache", gs_cache_names)},
     "cold (one call after a flush) or warm (calls back to back)"},
    {"duration", 0, "SECONDS", GS_OPTION_PER_CASE, NULL,
     {GS_AS_REAL(duration_s, 's'), .above_zero = true}, "of stress: 60, or 10 in the default set"},
    {"variant", 0, "LIST", NAMES, NULL, {GS_VALUE_TEXT},
     "only these of a kernel's variants, as tiled"},
    {"tile", 0, "LIST", NAMES, NULL, {GS_VALUE_TEXT}, "of wmma, minmax or nbody, on GPUs"},
#undef GS_TARGET
#define GS_TARGET gs_settings
    {"peak", 0, "TFLOPS", 0, NULL, {GS_AS_REAL(peak_tflops, '\0'), .above_zero = true},
     "a data sheet's rate to compare with"},
    {0},
};
/* clang-format on */

typedef struct {
    const gs_arguments *arguments;
    unsigned chosen; /* a bit for each of gs_kernels, and one for the roofline */
    bool named;      /* the user chose the kernels */
} selection;

static const char *given(const selection *s, const char *name)
{
    return gs_arguments_text(s->arguments, name);
}

static gs_status select_kernels(const gs_arguments *arguments, selection *s)
{
    const char *names[GS_KERNEL_COUNT + 1] = {[ROOFLINE] = "roofline"};
    unsigned brief = 0;
    for (int k = 0; k < GS_KERNEL_COUNT; k++) {
        names[k] = gs_kernels[k]->name;
        brief |= (unsigned)!gs_kernels[k]->sustained << k;
    }
    *s = (selection){arguments, 0, false};
    GS_TRY(gs_arguments_names(arguments, "kernel", names, GS_COUNT(names), &s->chosen));
    s->named = (s->chosen & ~(1U << ROOFLINE)) != 0;
    if (!s->named)
        s->chosen = s->chosen ? s->chosen | brief : ~0U;
    return GS_OK;
}

/* A kernel's variants, or its tiles. */
typedef struct {
    const char *const *names;
    int count;
} vocabulary;

static vocabulary variants_of(const gs_kernel *kernel)
{
    vocabulary v = {kernel->variants, 0};
    while (v.count < GS_MAX_VARIANTS && v.names[v.count])
        v.count++;
    return v;
}

static vocabulary tiles_of(const gs_kernel *kernel)
{
    return (vocabulary){kernel->tiles, kernel->tiles ? *kernel->tile_count : 0};
}

/* A bit for each name that is in the list. */
static uint64_t listed(const char *list, vocabulary v)
{
    uint64_t bits = 0;
    GS_AUTO_FREE char *copy = list ? gs_text_format("%s", list) : NULL;
    for (char *rest = copy; rest;) {
        const char *word = gs_text_trim(strsep(&rest, ","));
        for (int i = 0; i < v.count; i++)
            bits |= (uint64_t)gs_name_equal(word, v.names[i]) << i;
    }
    return bits;
}

/* Each word must mean something to one of the chosen kernels. */
static gs_status check_words(const selection *s, const char *option,
                             vocabulary (*words_of)(const gs_kernel *))
{
    const char *names[MAX_WORDS], *list = given(s, option);
    if (!list)
        return GS_OK;
    int count = 0, index;
    for (int k = 0; k < GS_KERNEL_COUNT; k++) {
        vocabulary v = words_of(gs_kernels[k]);
        for (int i = 0; s->chosen >> k & 1 && i < v.count && count < MAX_WORDS; i++)
            if (!listed(v.names[i], (vocabulary){names, (int)gs_min(count, 64)}))
                names[count++] = v.names[i];
    }
    if (count == 0)
        return GS_FAIL(GS_ERR_INPUT, "--%s: the kernels that are named have no %ss", option,
                       option);
    GS_AUTO_FREE char *copy = gs_text_format("%s", list);
    for (char *rest = copy; rest;)
        if (gs_name_find(option, gs_text_trim(strsep(&rest, ",")), names, count, &index) != GS_OK)
            return GS_FAIL(GS_ERR_INPUT, "--%s: %s", option, gs_error());
    return GS_OK;
}

static gs_status check_heeded(const selection *s)
{
    bool batches = false, sustains = false, tiles = false;
    for (int k = 0; k < GS_KERNEL_COUNT; k++) {
        const gs_kernel *kernel = gs_kernels[k];
        if (!(s->chosen >> k & 1))
            continue;
        uint64_t variants = listed(given(s, "variant"), variants_of(kernel));
        batches |= kernel->takes_batch;
        sustains |= kernel->sustained;
        tiles |= listed(given(s, "tile"), tiles_of(kernel)) &&
                 (!variants || variants & kernel->tile_variants);
    }
    if (given(s, "batch") && !batches)
        return GS_FAIL(GS_ERR_INPUT, "--batch is for batch and permute");
    if (given(s, "duration") && !sustains)
        return GS_FAIL(GS_ERR_INPUT, "--duration is for stress; the others take --max-time");
    if (given(s, "tile") && !tiles)
        return GS_FAIL(GS_ERR_INPUT, "--tile: that --variant has no tiles");
    return GS_OK;
}

static gs_status check_axis(const selection *s, const gs_option *option)
{
    if (!given(s, option->name))
        return GS_OK;
    GS_SCOPED(gs_value_list) axis = {0};
    GS_TRY(gs_value_list_read(&axis, option, given(s, option->name)));
    if (axis.count > GS_MAX_KERNEL_CASES)
        return GS_FAIL(GS_ERR_INPUT,
                       "that is more than %d cases; step the ranges, as in 1Ki:8Ki:x2",
                       GS_MAX_KERNEL_CASES);
    for (int64_t i = 0; i < axis.count; i++)
        GS_TRY(gs_value_list_set(&axis, i, &(gs_kernel_case){0}));
    return GS_OK;
}

gs_status gs_kernels_read(gs_sweep *sweep, gs_arguments arguments, bool prints)
{
    if (prints)
        gs_arguments_warn(&arguments);
    selection s;
    GS_TRY(select_kernels(&arguments, &s));
    for (int a = 0; a < AXES; a++)
        GS_TRY(check_axis(&s, &gs_kernel_options[a]));
    GS_TRY(check_words(&s, "variant", variants_of));
    GS_TRY(check_words(&s, "tile", tiles_of));
    GS_TRY(check_heeded(&s));
    gs_arguments_default(&arguments, "max-time", "1"); /* enough for a swing at the power limit */
    return gs_sweep_expand_sizeless(sweep, arguments);
}

/* One kernel's cases in the making. */
typedef struct {
    const selection *selection;
    const gs_kernel_site *site;
    gs_suite *suite;
    const gs_kernel *kernel;
    gs_value_list axes[AXES];
    uint64_t variants, tiles; /* a bit for each; no tile stands for GS_AUTO */
} expansion;

static const char *first_of(const char *a, const char *b, const char *c, const char *d)
{
    return a ? a : b ? b : c ? c : d;
}

static gs_status read_axes(expansion *x)
{
    const selection *s = x->selection;
    const gs_kernel *kernel = x->kernel;
    const gs_kernel_defaults *brief = &kernel->brief[x->site->device];
    const gs_kernel_defaults *full = s->named ? &kernel->full[x->site->device] : brief;
    const char *const texts[AXES] = {
        first_of(given(s, "type"), full->type, brief->type, NULL),
        first_of(given(s, "n"), full->n, brief->n, NULL),
        first_of(kernel->takes_batch ? given(s, "batch") : NULL, full->batch, brief->batch, "1"),
        first_of(given(s, "cache"), full->cache, brief->cache, gs_cache_names[GS_WARM]),
        first_of(given(s, "duration"), full->duration, brief->duration, "1")};
    for (int a = 0; a < AXES; a++)
        GS_TRY(gs_value_list_read(&x->axes[a], &gs_kernel_options[a], texts[a]));
    vocabulary variants = variants_of(kernel);
    x->variants = listed(given(s, "variant"), variants);
    if (!x->variants)
        x->variants = brief->variant ? listed(brief->variant, variants)
                                     : (1U << gs_max(1, variants.count)) - 1;
    x->tiles = listed(given(s, "tile"), tiles_of(kernel));
    return GS_OK;
}

/* A kernel that was named gets a row for what the device lacks; the default set leaves that out. */
static gs_status add_case(const expansion *x, const gs_kernel_case *c, bool rival)
{
    if (!x->selection->named && gs_kernel_offered(c, x->site) != GS_OK)
        return GS_OK;
    return rival ? gs_suite_add_rival(x->suite, c, x->site)
                 : gs_suite_add(x->suite, c, x->site, NULL);
}

static gs_status add_variants(const expansion *x, gs_kernel_case c, bool rivals)
{
    for (c.variant = 0; c.variant < GS_MAX_VARIANTS; c.variant++) {
        if (!(x->variants >> c.variant & 1))
            continue;
        uint64_t tiles = x->kernel->tile_variants >> c.variant & 1 ? x->tiles : 0;
        c.tile = GS_AUTO;
        if (!tiles)
            GS_TRY(add_case(x, &c, rivals));
        for (c.tile = 0; tiles; c.tile++, tiles >>= 1)
            if (tiles & 1)
                GS_TRY(add_case(x, &c, rivals));
    }
    return GS_OK;
}

static gs_status add_product(expansion *x, bool rivals)
{
    const int64_t count = gs_axes_size(x->axes, AXES);
    if (count > GS_MAX_CASES)
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d cases; step the ranges",
                       GS_MAX_KERNEL_CASES);
    gs_kernel_case c = {.kernel = x->kernel};
    for (int64_t number = 0; number < count; number++) {
        GS_TRY(gs_axes_set(x->axes, AXES, number, &c));
        if (!x->kernel->sustained)
            c.duration_s = 0;
        GS_TRY(add_variants(x, c, rivals));
    }
    return GS_OK;
}

static gs_status add_kernel(expansion x)
{
    gs_status status = read_axes(&x);
    /* Another kernel's cases come first, so that each kernel's rows stay together. */
    if (status == GS_OK)
        status = add_product(&x, true);
    if (status == GS_OK)
        status = add_product(&x, false);
    for (int a = 0; a < AXES; a++)
        gs_value_list_free(&x.axes[a]);
    return status;
}

gs_status gs_kernels_list(const gs_arguments *arguments, const gs_kernel_site *site,
                          gs_suite *suite)
{
    selection s;
    *suite = (gs_suite){0};
    GS_TRY(select_kernels(arguments, &s));
    for (int k = 0; k < GS_KERNEL_COUNT; k++)
        if (s.chosen >> k & 1)
            GS_TRY(add_kernel((expansion){&s, site, suite, .kernel = gs_kernels[k]}));
    gs_kernel_cost cost;
    bool any_fits = false;
    for (int i = suite->count - 1; i >= 0 && !any_fits; i--)
        any_fits = gs_kernel_fit(&suite->cases[i].c, site, &cost) == GS_OK;
    if (suite->count == 0)
        return GS_FAIL(GS_ERR_INPUT, "no kernel runs with these options on the device %s",
                       gs_device_names[site->device]);
    if (!any_fits)
        return GS_FAIL(GS_ERR_INPUT, "no case can run; the first, %s in %s: %s",
                       suite->cases[0].c.kernel->name, gs_kernel_type_name(suite->cases[0].c.type),
                       gs_error());
    suite->roofline = s.chosen >> ROOFLINE & 1;
    return suite->roofline ? gs_roofline_add_roofs(suite, site) : GS_OK;
}
