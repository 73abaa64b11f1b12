#include "options/workload.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

void gs_workloads_free(gs_workload *list)
{
    while (list) {
        gs_workload *next = list->next;
        free(list->terms);
        free(list);
        list = next;
    }
}

gs_status gs_at_line(int line, gs_status status)
{
    return status == GS_OK || line == 0 ? status : GS_FAIL(status, "line %d: %s", line, gs_error());
}

/* What the formulas of some terms have in common. */
typedef struct {
    uint64_t in_sizes, in_counts; /* a bit for each named size */
    int memory_degree, flop_degree;
    int64_t quotient; /* as in gs_formula_value */
} survey;

static gs_status evaluate_count(gs_term *term, const gs_named_sizes *names, survey *s)
{
    const char *cell = term->cells[gs_option_find("count")];
    gs_formula_value count;
    if (gs_formula_evaluate(cell ? cell : "1", names, &count) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "count: %s", gs_error());
    if (count.value < 1 || count.value > GS_MAX_ELEMENTS)
        return GS_FAIL(GS_ERR_INPUT,
                       "count: it must be from 1 to 2^50; to leave a row out, start it with #");
    if (count.degree != 0)
        return GS_FAIL(GS_ERR_INPUT, "--grow: the count %s cannot grow; name other sizes", cell);
    term->count = count.value;
    s->in_counts |= count.names;
    return GS_OK;
}

static gs_status survey_term(const gs_workload *w, gs_term *term, survey *s)
{
    const gs_einsum einsum = w->contracts ? term->einsum : gs_einsum_of("bmk", "bkn", "bmn");
    const char *letters = w->contracts ? einsum.letters : GS_SIZE_LETTERS "b";
    int of_operand[GS_OPERANDS] = {0}, of_product = 0;
    for (int i = 0; letters[i]; i++) {
        gs_formula_value size = {0};
        if (term->formula[i].text[0])
            GS_TRY(gs_formula_evaluate(term->formula[i].text, &w->names, &size));
        s->in_sizes |= size.names;
        s->quotient = gs_gcd(s->quotient, size.quotient);
        of_product += size.degree;
        for (int o = 0; o < GS_OPERANDS; o++)
            of_operand[o] += strchr(einsum.term[o], letters[i]) ? size.degree : 0;
    }
    s->flop_degree = (int)gs_max(s->flop_degree, of_product);
    for (int o = 0; o < GS_OPERANDS; o++)
        s->memory_degree = (int)gs_max(s->memory_degree, of_operand[o]);
    return evaluate_count(term, &w->names, s);
}

static gs_status survey_terms(const gs_workload *w, survey *s)
{
    *s = (survey){0};
    for (gs_term *term = w->terms; term < w->terms + w->count; term++)
        GS_TRY(gs_at_line(term->line, survey_term(w, term, s)));
    return GS_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const gs_named_size *)a)->name, ((const gs_named_size *)b)->name);
}

/* Keeps the names in use, in alphabetical order. Those in sizes and in no count are set to grow. */
static void keep_used(gs_named_sizes *names, const survey *s)
{
    int kept = 0;
    for (int i = 0; i < names->count; i++) {
        names->item[i].grows = !(s->in_counts >> i & 1);
        if ((s->in_sizes | s->in_counts) >> i & 1)
            names->item[kept++] = names->item[i];
    }
    names->count = kept;
    qsort(names->item, (size_t)kept, sizeof *names->item, by_name);
}

/* A suite's default may list names that are in its other workloads. */
static gs_status choose_growing(gs_workload *w, const char *list, bool is_default)
{
    gs_named_sizes *names = &w->names;
    for (int i = 0; i < names->count; i++)
        names->item[i].grows = false;
    GS_AUTO_FREE char *copy = gs_text_format("%s", list);
    for (char *rest = copy; rest;) {
        const char *name = gs_text_trim(strsep(&rest, ","));
        int i = gs_named_sizes_find(names, name);
        if (i >= 0)
            names->item[i].grows = true;
        if (i >= 0 || is_default)
            continue;
        GS_AUTO_FREE char *sizes = gs_named_sizes_format(names, ",");
        return GS_FAIL(GS_ERR_INPUT,
                       "--grow: '%.60s' is not among the sizes of %.200s, which are %s", name,
                       w->name, sizes);
    }
    return GS_OK;
}

static gs_status find_grow(const gs_workload *w, const char **grow)
{
    const int option = gs_option_find("grow");
    const char *first = w->terms[0].cells[option];
    for (const gs_term *term = w->terms; term < w->terms + w->count; term++) {
        const char *cell = term->cells[option];
        if (cell != first && !(cell && first && strcmp(cell, first) == 0)) {
            gs_error_set("named sizes grow alike in all rows; give each the same grow, or none");
            return gs_at_line(term->line, GS_ERR_INPUT);
        }
    }
    *grow = first ? first : *grow;
    return GS_OK;
}

/* A study's listing may hold only some of the terms, so it states what follows from them all. */
static gs_status read_growth(const char *cell, gs_named_sizes *names)
{
    int64_t numbers[3];
    GS_AUTO_FREE char *copy = gs_text_format("%s", cell);
    char *rest = copy;
    for (int i = 0; i < GS_COUNT(numbers); i++)
        if (!rest || gs_parse_count(strsep(&rest, "/"), &numbers[i]) != GS_OK ||
            numbers[i] > GS_MAX_ELEMENTS)
            return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not what gemmscale study writes", cell);
    names->memory_degree = (int)numbers[0];
    names->flop_degree = (int)numbers[1];
    names->steps = numbers[2];
    return GS_OK;
}

gs_status gs_workload_complete(gs_workload *w, const char *grow, const char *default_grow)
{
    gs_named_sizes *names = &w->names;
    const char *growth = w->terms[0].cells[gs_option_find("workload-growth")];
    survey s;
    GS_TRY(survey_terms(w, &s));
    if (!growth) {
        keep_used(names, &s);
        w->sized_by_names = s.in_sizes != 0;
    }
    if (!w->sized_by_names)
        return GS_OK;
    GS_TRY(find_grow(w, &grow));
    if (grow || default_grow)
        GS_TRY(choose_growing(w, grow ? grow : default_grow, !grow));
    if (growth)
        return read_growth(growth, names);
    GS_TRY(survey_terms(w, &s));
    names->memory_degree = s.memory_degree;
    names->flop_degree = s.flop_degree;
    names->steps = s.quotient;
    for (int i = 0; i < names->count && s.quotient > 0; i++)
        if (names->item[i].grows)
            names->steps = gs_gcd(names->steps, names->item[i].value);
    return GS_OK;
}

/* Text that is too long for its column ends in a hash of the whole, so that two stay different. */
static char *fitted(const char *text, size_t size)
{
    enum { HASH_LENGTH = sizeof "...0123456789abcdef" - 1 };
    char *column = gs_text_format("%s", text);
    if (strlen(text) >= size) {
        gs_text_copy(column, size - HASH_LENGTH, text);
        gs_text_add(&column, "...%016" PRIx64, gs_text_hash(0, text));
    }
    gs_utf8_mend(column);
    return column;
}

char *gs_workload_column(const gs_workload *w)
{
    return fitted(w->name, sizeof((gs_row){0}.workload));
}

/*
 * A replay's grid stands for a rank count, which parts totals by itself. So the grid is needed only
 * beside another one of as many ranks.
 */
static bool has_equal_replays(gs_value_list replays)
{
    gs_request a, b;
    for (int i = 0; i < replays.count && gs_value_list_set(&replays, i, &a) == GS_OK; i++)
        for (int j = 0; j < i && gs_value_list_set(&replays, j, &b) == GS_OK; j++)
            if (gs_grid_ranks(a.replay) == gs_grid_ranks(b.replay))
                return true;
    return false;
}

/* Returns the value in one spelling, so that two launches agree. The caller frees it. */
static char *canonical(const gs_option *option, const char *text)
{
    gs_type type;
    int64_t count;
    if (option->flags & GS_OPTION_TYPE && gs_type_parse(text, &type) == GS_OK)
        return gs_text_format("%s", gs_types[type].name);
    if (option->value.type == GS_VALUE_COUNT && gs_parse_count(text, &count) == GS_OK)
        return gs_text_format("%" PRId64, count);
    char *value = gs_text_empty();
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            gs_text_add(&value, "%c", *text);
    return value;
}

static int by_index(const void *a, const void *b)
{
    return strcmp(((const gs_extent *)a)->name, ((const gs_extent *)b)->name);
}

/* Returns valid extents in alphabetical order, with plain numbers. The caller frees the list. */
static char *canonical_extents(const char *text)
{
    char *list = gs_text_empty();
    gs_extents extents;
    if (gs_extents_parse(text, &extents) != GS_OK)
        return list;
    qsort(extents.item, (size_t)extents.count, sizeof *extents.item, by_index);
    for (const gs_extent *item = extents.item; item < extents.item + extents.count; item++) {
        GS_AUTO_FREE char *value =
            canonical(&gs_options[gs_option_find("batch")], item->value.text);
        gs_text_join(&list, ",", "%s=%s", item->name, value);
    }
    return list;
}

static bool parts_totals(const gs_workload *w, const gs_value_list *axis, const gs_option *option)
{
    if (strcmp(option->name, "replay") == 0)
        return has_equal_replays(*axis);
    if (strcmp(option->name, "extents") == 0)
        return !w->named_by_indices;
    return option->flags & (GS_OPTION_LIST | GS_OPTION_PARTS_TOTALS);
}

char *gs_workload_options_column(const gs_workload *w, const gs_value_list *axes,
                                 const gs_arguments *arguments)
{
    const gs_term *last = &w->terms[w->count - 1];
    const char *stated = last->cells[gs_option_find("workload-options")];
    if (last->cells[gs_option_find("workload-growth")])
        return gs_text_format("%s", stated ? stated : "");
    GS_AUTO_FREE char *list =
        stated ? gs_text_format("%s", stated) : gs_named_sizes_format(&w->names, " ");
    if (w->scope)
        gs_text_join(&list, " ", "scope=%s", w->scope);
    GS_AUTO_FREE char *set = canonical_extents(w->named_by_indices ? NULL : w->set);
    if (set[0])
        gs_text_join(&list, " ", "set=%s", set);
    for (int i = 0; i < gs_option_count; i++) {
        const gs_option *option = &gs_options[i];
        const char *cell = w->is_one_row ? last->cells[i] : NULL;
        const char *text = cell ? cell : axes[i].count > 0 ? axes[i].current : NULL;
        if (!text || !parts_totals(w, &axes[i], option))
            continue;
        /* The defaults of the types depend on the suite, and all others go without saying. */
        bool is_default = option->fallback && gs_name_equal(text, option->fallback);
        bool is_given = cell || arguments->text[i] || strcmp(option->name, "type") == 0;
        GS_AUTO_FREE char *value = strcmp(option->name, "extents") == 0 ? canonical_extents(text)
                                                                        : canonical(option, text);
        if (option->flags & GS_OPTION_TYPE ? is_given : !is_default)
            gs_text_join(&list, " ", "%s=%s", option->name, value);
    }
    return fitted(list, sizeof((gs_row){0}.workload_options));
}
