#include "plan/problem/einsum.h"

#include <ctype.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

static const char BLANKS[] = " \t";
static const char *const term_names[GS_OPERANDS] = {"the first operand", "the second operand",
                                                    "the output"};

/* Adds the text around `at` to the message, with a mark under that place. */
static void point_at(const char *text, const char *at)
{
    enum { REACH = 70 };
    char shown[2 * REACH];
    int before = (int)gs_min(at - text, REACH);
    gs_text_copy(shown, sizeof shown, at - before);
    gs_utf8_mend(shown);
    for (char *c = shown; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = ' ';
    gs_error_set("%s\n  %s\n  %*s^", gs_error(), shown, before, "");
}

#define FAIL_AT(text, at, ...) (gs_error_set(__VA_ARGS__), point_at(text, at), GS_ERR_INPUT)

static bool is_index(char c)
{
    return isalpha((unsigned char)c);
}

typedef struct {
    const char *text, *at;
    gs_einsum *einsum;
    const char *output; /* where the output's term starts */
} reader;

/* Takes letters and blanks, and stops at anything else. */
static gs_status read_term(reader *r, int operand)
{
    char *term = r->einsum->term[operand];
    if (operand == GS_C)
        r->output = r->at;
    for (int order = 0; is_index(*(r->at += strspn(r->at, BLANKS))); r->at++) {
        if (strchr(term, *r->at))
            return FAIL_AT(r->text, r->at,
                           "index %c is twice in %s; diagonals and traces are not supported, so "
                           "give each axis a letter of its own",
                           *r->at, term_names[operand]);
        if (order == GS_MAX_GIVEN_ORDER)
            return FAIL_AT(r->text, r->at,
                           "%s has more than %d indices; join some that are always side by side",
                           term_names[operand], GS_MAX_GIVEN_ORDER);
        term[order++] = *r->at;
    }
    return GS_OK;
}

static gs_status refuse_character(const reader *r)
{
    if (*r->at == '.')
        return FAIL_AT(r->text, r->at,
                       "an ellipsis is not supported; give each axis a letter, as in bij,bjk->bik");
    if (*r->at == '-' && !r->at[1])
        return FAIL_AT(r->text, r->at,
                       "it ends in '-'; put the expression in quotes, or the shell takes the '>' "
                       "and what follows for a file to write");
    return FAIL_AT(r->text, r->at,
                   "this character does not belong here; indices are the letters a-z and A-Z, as "
                   "in ab,bc->ac");
}

static bool at_arrow(const reader *r)
{
    return r->at[0] == '-' && r->at[1] == '>';
}

/* NumPy's rule: the indices that occur once, in the order of their character codes. */
static gs_status imply_output(const reader *r)
{
    gs_einsum *e = r->einsum;
    int order = 0;
    for (int letter = 'A'; letter <= 'z'; letter++) {
        if (!strchr(e->term[GS_A], letter) == !strchr(e->term[GS_B], letter))
            continue;
        if (order == GS_MAX_GIVEN_ORDER)
            return FAIL_AT(r->text, r->at,
                           "the output would have more than %d indices; write out a shorter one "
                           "after '->'",
                           GS_MAX_GIVEN_ORDER);
        e->term[GS_C][order++] = (char)letter;
    }
    return GS_OK;
}

static gs_status read_numpy(reader *r)
{
    GS_TRY(read_term(r, GS_A));
    if (!*r->at || at_arrow(r))
        return FAIL_AT(r->text, r->at,
                       "the second operand is missing; a comma comes before it, as in ab,bc->ac");
    if (*r->at != ',')
        return refuse_character(r);
    r->at++;
    GS_TRY(read_term(r, GS_B));
    if (*r->at == ',')
        return FAIL_AT(r->text, r->at,
                       "a third operand is not supported; contract two at a time, as two cases");
    if (!*r->at)
        return imply_output(r);
    if (!at_arrow(r))
        return refuse_character(r);
    r->at += 2;
    GS_TRY(read_term(r, GS_C));
    return *r->at ? refuse_character(r) : GS_OK;
}

static void reverse(char *term)
{
    for (size_t low = 0, high = strlen(term); low + 1 < high; low++, high--) {
        char held = term[low];
        term[low] = term[high - 1];
        term[high - 1] = held;
    }
}

static gs_status read_tccg(reader *r)
{
    static const int operands[] = {GS_C, GS_A, GS_B};
    for (int i = 0; i < GS_OPERANDS; i++) {
        GS_TRY(read_term(r, operands[i]));
        reverse(r->einsum->term[operands[i]]);
        bool last = operands[i] == GS_B;
        if (*r->at && *r->at != '-')
            return refuse_character(r);
        if (last == (*r->at == '-'))
            return FAIL_AT(r->text, r->at,
                           "%s; TCCG's spelling is the output and two operands, as in abc-bda-dc",
                           last ? "a third operand is not supported" : "an operand is missing");
        r->at += !last;
    }
    return GS_OK;
}

gs_status gs_einsum_parse(const char *text, gs_einsum *einsum)
{
    *einsum = (gs_einsum){0};
    reader r = {text, text, einsum, ""};
    GS_TRY(strchr(text, '-') && !strpbrk(text, ",>") ? read_tccg(&r) : read_numpy(&r));
    for (int letter = 'A', count = 0; letter <= 'z'; letter++)
        if (strchr(einsum->term[GS_A], letter) || strchr(einsum->term[GS_B], letter))
            einsum->letters[count++] = (char)letter;
    for (const char *at = r.output; *at && *at != '-'; at++)
        if (is_index(*at) && !strchr(einsum->letters, *at))
            return FAIL_AT(text, at,
                           "index %c of the output is in neither operand; add it to one, or leave "
                           "it out",
                           *at);
    return GS_OK;
}

gs_short_string gs_einsum_format(const gs_einsum *einsum)
{
    gs_short_string word = {""};
    GS_TEXT_SET(word.text, "%s,%s->%s", einsum->term[GS_A], einsum->term[GS_B], einsum->term[GS_C]);
    return word;
}

static int item_named(const gs_extents *extents, char name)
{
    for (int i = 0; i < extents->count; i++)
        if (extents->item[i].name == name)
            return i;
    return -1;
}

static gs_status read_extent(const char *text, const char *at, int64_t *extent)
{
    char number[64];
    size_t length = strcspn(at, ",");
    if (length >= sizeof number)
        return FAIL_AT(text, at, "this is too long for a number such as 4096, 4Ki or 2^12");
    if (memchr(at, '=', length))
        return FAIL_AT(text, at, "a comma is missing after this extent, as in a=64,b=32");
    gs_text_copy(number, length + 1, at);
    if (gs_parse_count(gs_text_trim(number), extent) != GS_OK)
        return FAIL_AT(text, at, "%s", gs_error());
    if (*extent > GS_MAX_ELEMENTS)
        return FAIL_AT(text, at, "an extent may be 2^50 at most");
    return GS_OK;
}

static gs_status read_item(gs_extents *extents, const char *at)
{
    const char *text = extents->text;
    at += strspn(at, BLANKS);
    if (!is_index(*at) && *at != '*')
        return FAIL_AT(text, at, "a letter or '*' belongs here, as in a=64,b=32,*=16");
    const char *equals = at + 1 + strspn(at + 1, BLANKS);
    if (*equals != '=')
        return FAIL_AT(text, equals,
                       "'=' and an extent belong here; an index is one letter, as in a=64,b=32");
    if (item_named(extents, *at) >= 0)
        return FAIL_AT(text, at, "%c has two extents; leave one out", *at);
    int i = extents->count++;
    extents->item[i].name = *at;
    extents->item[i].place = (int)(at - text);
    return read_extent(text, equals + 1 + strspn(equals + 1, BLANKS), &extents->item[i].extent);
}

gs_status gs_extents_parse(const char *text, gs_extents *extents)
{
    extents->text = text;
    extents->count = 0;
    if (!text || !text[strspn(text, BLANKS)])
        return GS_OK;
    for (const char *at = text;; at++) {
        GS_TRY(read_item(extents, at));
        at += strcspn(at, ",");
        if (!*at)
            return GS_OK;
    }
}

int gs_extents_find(const gs_extents *extents, char letter)
{
    int named = item_named(extents, letter);
    return named >= 0 ? named : item_named(extents, '*');
}

gs_status gs_extents_check(const gs_extents *extents, const gs_einsum *einsum)
{
    for (int i = 0; i < extents->count; i++) {
        char name = extents->item[i].name;
        if (name == '*' || strchr(einsum->letters, name))
            continue;
        bool other_case = strchr(einsum->letters, name ^ ('a' ^ 'A')) != NULL;
        return FAIL_AT(extents->text, extents->text + extents->item[i].place,
                       "%s has no index %c; %s", gs_einsum_format(einsum).text, name,
                       other_case ? "upper and lower case are different indices"
                                  : "leave its extent out");
    }
    return GS_OK;
}

gs_status gs_einsum_extents(const gs_einsum *einsum, const gs_extents *own,
                            const gs_extents *shared, int64_t *extents)
{
    for (int i = 0; einsum->letters[i]; i++) {
        char letter = einsum->letters[i];
        const gs_extents *from = gs_extents_find(own, letter) >= 0 ? own : shared;
        int item = gs_extents_find(from, letter);
        if (item < 0) {
            gs_short_string expr = gs_einsum_format(einsum);
            return FAIL_AT(expr.text, strchr(expr.text, letter),
                           "index %c has no extent; add %c=64 to --extents, or '*=64' for every "
                           "index that is not named",
                           letter, letter);
        }
        extents[i] = from->item[item].extent;
    }
    return GS_OK;
}
