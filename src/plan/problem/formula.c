#include "plan/problem/formula.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

int gs_named_sizes_find(const gs_named_sizes *names, const char *name)
{
    for (int i = 0; i < names->count; i++)
        if (strcmp(names->item[i].name, name) == 0)
            return i;
    return -1;
}

gs_status gs_named_sizes_add(gs_named_sizes *names, const char *name, int64_t value)
{
    if (names->count == GS_MAX_SIZE_NAMES)
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d named sizes", GS_MAX_SIZE_NAMES);
    gs_named_size *added = &names->item[names->count++];
    *added = (gs_named_size){.value = value};
    gs_text_copy(added->name, sizeof added->name, name);
    return GS_OK;
}

char *gs_named_sizes_format(const gs_named_sizes *names, const char *separator)
{
    char *text = gs_text_empty();
    for (int i = 0; i < names->count; i++)
        gs_text_join(&text, separator, "%s=%" PRId64, names->item[i].name, names->item[i].value);
    return text;
}

size_t gs_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)text[0]) ? 0 : length;
}

bool gs_formula_has_name(const char *text)
{
    if (gs_parse_count(text, &(int64_t){0}) == GS_OK || gs_name_equal(text, "auto"))
        return false;
    for (; *(text += strspn(text, GS_FORMULA_SIGNS)); text += strcspn(text, GS_FORMULA_SIGNS))
        if (gs_name_length(text) > 0)
            return true;
    return false;
}

bool gs_is_formula(const char *text)
{
    return gs_formula_has_name(text) ||
           (strpbrk(text, "+*/(") && gs_parse_count(text, &(int64_t){0}) != GS_OK);
}

/* An operand of a sign. The whole formula's `names` and `quotient` are gathered in the reader. */
typedef struct {
    int64_t value;
    int degree;
} amount;

typedef struct {
    const char *text, *at;
    const gs_named_sizes *names;
    gs_formula_value *result;
} reader;

static gs_status refuse(const reader *r)
{
    return GS_FAIL(GS_ERR_INPUT,
                   "'%s' is not a number, nor numbers and names joined by *, / and +, as in 2*ffn",
                   r->text);
}

static bool takes(reader *r, char sign)
{
    r->at += strspn(r->at, " \t");
    bool found = *r->at == sign;
    r->at += found;
    return found;
}

static gs_status read_name(reader *r, const char *name, amount *read)
{
    int i = gs_named_sizes_find(r->names, name);
    if (i < 0)
        return GS_FAIL(GS_ERR_INPUT,
                       "'%s' is not a number, and no size has that name; give it a value, as in "
                       "--set %s=64",
                       name, name);
    r->result->names |= (uint64_t)1 << i;
    *read = (amount){r->names->item[i].value, r->names->item[i].grows};
    return GS_OK;
}

static gs_status read_number_or_name(reader *r, amount *read)
{
    gs_short_string word;
    size_t length = strcspn(r->at, GS_FORMULA_SIGNS);
    gs_text_copy(word.text, length + 1, r->at);
    r->at += length;
    if (length > 0 && gs_name_length(word.text) == length)
        return read_name(r, word.text, read);
    *read = (amount){0};
    return gs_parse_count(word.text, &read->value) == GS_OK ? GS_OK : refuse(r);
}

static gs_status divide(reader *r, amount *dividend, amount divisor)
{
    if (divisor.value == 0 || dividend->value % divisor.value != 0)
        return GS_FAIL(GS_ERR_INPUT,
                       "%s is no whole number, since %" PRId64 " does not divide %" PRId64, r->text,
                       divisor.value, dividend->value);
    *dividend = (amount){dividend->value / divisor.value, dividend->degree - divisor.degree};
    if (dividend->degree > 0 || divisor.degree > 0)
        r->result->quotient =
            gs_gcd(r->result->quotient, dividend->degree > 0 ? dividend->value : divisor.value);
    return GS_OK;
}

static gs_status too_large(const reader *r)
{
    return GS_FAIL(GS_ERR_INPUT, "%s is too large", r->text);
}

/* NOLINTBEGIN(misc-no-recursion): a formula is short, and so its parentheses are few. */
static gs_status read_sum(reader *r, amount *sum);

static gs_status read_factor(reader *r, amount *factor)
{
    if (!takes(r, '('))
        return read_number_or_name(r, factor);
    GS_TRY(read_sum(r, factor));
    return takes(r, ')') ? GS_OK : refuse(r);
}

static gs_status read_product(reader *r, amount *product)
{
    GS_TRY(read_factor(r, product));
    for (bool times; (times = takes(r, '*')) || takes(r, '/');) {
        amount factor;
        GS_TRY(read_factor(r, &factor));
        if (!times)
            GS_TRY(divide(r, product, factor));
        else if (__builtin_mul_overflow(product->value, factor.value, &product->value))
            return too_large(r);
        else
            product->degree += factor.degree;
    }
    return GS_OK;
}

static gs_status read_sum(reader *r, amount *sum)
{
    GS_TRY(read_product(r, sum));
    while (takes(r, '+')) {
        amount added;
        GS_TRY(read_product(r, &added));
        if (__builtin_add_overflow(sum->value, added.value, &sum->value))
            return too_large(r);
        sum->degree = (int)gs_max(sum->degree, added.degree);
    }
    return GS_OK;
}
/* NOLINTEND(misc-no-recursion) */

gs_status gs_formula_evaluate(const char *text, const gs_named_sizes *names,
                              gs_formula_value *result)
{
    *result = (gs_formula_value){0};
    if (!gs_is_formula(text))
        return gs_parse_count(text, &result->value);
    if (strlen(text) >= sizeof(gs_short_string))
        return GS_FAIL(GS_ERR_INPUT, "'%.40s...' is too long for a size", text);
    reader r = {text, text, names, result};
    amount sum;
    GS_TRY(read_sum(&r, &sum));
    result->value = sum.value;
    result->degree = sum.degree;
    return *r.at ? refuse(&r) : GS_OK;
}
