#include "comm/fabric/assignments.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef struct {
    const char *at;
    bool is_file;
    char name[128]; /* of the statement's latest variable */
    char *value;    /* with room for the whole text */
} reader;

/* Bytes of the white space within a line at `at`, or of a backslash that continues the line. */
static int blank_length(const char *at)
{
    if (at[0] == '\\' && at[1] == '\n')
        return 2;
    return *at == '\n' ? 0 : gs_space_length(at);
}

static const char *after_blanks(const char *at)
{
    for (int length; (length = blank_length(at));)
        at += length;
    return at;
}

static bool ends_word(const char *at)
{
    return !*at || gs_space_length(at);
}

static size_t name_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return isdigit((unsigned char)*at) ? 0 : length;
}

static bool starts_assignment(const char *at)
{
    return name_length(at) && *after_blanks(at + name_length(at)) == '=';
}

static bool starts_export(const char *at)
{
    return gs_starts_with(at, "export") && blank_length(at + strlen("export"));
}

/* Values such as tcp;ofi_rxm and allreduce:ring;allgather:tree have semicolons of their own. */
static bool ends_statement(const char *at)
{
    const char *next = at + strspn(at, ";");
    return next > at && (ends_word(next) || starts_assignment(next) || starts_export(next));
}

/* Word processors put these in place of quotes and dashes, and some of them are invisible. */
static bool is_typographic(const char *at)
{
    return strchr("\xC2\xE2\xEF", *at) || strncmp(at, "\xE3\x80", 2) == 0;
}

/* What is wrong with the character at `r->at`, within `quote` or without one; or NULL. */
static const char *doubt(const reader *r, char quote, bool first)
{
    const char *at = r->at;
    if (quote == '\'' || (quote && !r->is_file))
        return NULL;
    if (strchr("$`\\", *at) || (*at == '~' && first && !quote))
        return "has a $, `, \\ or ~, and nothing is expanded; write out what it stands for";
    if (iscntrl((unsigned char)*at) || is_typographic(at))
        return "has a curly quote, a dash or an invisible character; type it again in plain text";
    if (quote)
        return NULL;
    if (*at == '#')
        return "has a #; put a space before a comment";
    if (*at == ',' && (ends_word(at + 1) || at[1] == ',' || starts_assignment(at + 1)))
        return "has a comma at its end or before another setting; write lists without spaces, and "
               "part settings by spaces";
    if (strchr("&|<>(){}", *at) || (*at == ';' && r->is_file))
        return "has one of ; & | < > ( ) { }, which a shell would not keep; take it out";
    return NULL;
}

static gs_status read_value(reader *r)
{
    char *end = r->value, quote = '\0';
    for (; quote ? *r->at : !ends_word(r->at) && !ends_statement(r->at); r->at++) {
        if (*r->at == quote || (!quote && strchr("\"'", *r->at))) {
            quote = (char)(quote ? '\0' : *r->at);
            continue;
        }
        /* A stray quote would otherwise swallow the lines up to the next one. */
        if (*r->at == '\n' && r->is_file)
            break;
        const char *cause = doubt(r, quote, end == r->value);
        if (cause)
            return GS_FAIL(GS_ERR_INPUT, "the value of %s %s, or keep it in single quotes", r->name,
                           cause);
        *end++ = *r->at;
    }
    *end = '\0';
    if (quote)
        return GS_FAIL(GS_ERR_INPUT, "a quote is never closed in the value of %s", r->name);
    if (!gs_utf8_valid(r->value))
        return GS_FAIL(GS_ERR_INPUT, "the value of %s is not UTF-8; save it as that", r->name);
    return GS_OK;
}

static gs_status refuse_word(const reader *r)
{
    if (r->name[0])
        return GS_FAIL(GS_ERR_INPUT,
                       "what follows %s is not VAR=VALUE; quote a value that has spaces, and start "
                       "a comment with #",
                       r->name);
    int length = (int)name_length(r->at);
    if (r->is_file || length == 0)
        return GS_FAIL(GS_ERR_INPUT, "a setting is not VAR=VALUE, with a name of plain letters, "
                                     "digits and '_' outside any quotes");
    return GS_FAIL(GS_ERR_INPUT, "'%.*s' is not VAR=VALUE, without spaces round the =", length,
                   r->at);
}

static gs_status read_assignment(reader *r, gs_assign assign, void *context)
{
    size_t length = name_length(r->at);
    const char *equals = r->is_file && length ? after_blanks(r->at + length) : r->at + length;
    if (length == 0 || length >= sizeof r->name || *equals != '=')
        return refuse_word(r);
    gs_text_copy(r->name, length + 1, r->at);
    const char *next = after_blanks(equals + 1);
    if (next > equals + 1 && starts_assignment(next))
        return GS_FAIL(GS_ERR_INPUT,
                       "what follows %s= may be its value or another setting; write "
                       "an empty value as \"\"",
                       r->name);
    r->at = r->is_file && *next != '#' ? next : equals + 1;
    GS_TRY(read_value(r));
    return assign(context, r->name, r->value);
}

/* Some editors show these as the end of a line, and a setting after one would be lost. */
static gs_status skip_comment(reader *r)
{
    static const char *const breaks[] = {"\v", "\f", "\xC2\x85", "\u2028", "\u2029"};
    for (bool broken = false; *r->at && *r->at != '\n'; r->at++) {
        for (int i = 0; i < GS_COUNT(breaks); i++)
            broken |= gs_starts_with(r->at, breaks[i]);
        if (broken && *r->at == '=')
            return GS_FAIL(GS_ERR_INPUT, "a comment has a word processor's line break, which ends "
                                         "no line; save it as plain text");
    }
    return GS_OK;
}

static gs_status read_all(reader *r, gs_assign assign, void *context)
{
    for (bool starts_line = true; *(r->at = after_blanks(r->at));) {
        /* No shell takes it there, and in many files of settings it starts a comment. */
        if (starts_line && *r->at == ';' && r->is_file)
            return GS_FAIL(GS_ERR_INPUT, "it starts with a ;, and a comment starts with #");
        starts_line = *r->at == '\n';
        if (*r->at == '\n' || *r->at == ';') {
            r->at++;
            if (r->is_file)
                r->name[0] = '\0';
        } else if (*r->at == '#') {
            GS_TRY(skip_comment(r));
        } else if (starts_export(r->at)) {
            r->at += strlen("export");
        } else {
            GS_TRY(read_assignment(r, assign, context));
        }
    }
    return GS_OK;
}

gs_status gs_assignments_read(const char *text, bool is_file, gs_assign assign, void *context)
{
    reader r = {.at = text, .is_file = is_file, .value = malloc(strlen(text) + 1)};
    gs_status status = r.value ? read_all(&r, assign, context) : GS_NO_MEMORY();
    free(r.value);
    if (status == GS_OK || !is_file)
        return status;
    return GS_FAIL(status, "line %d: %s", gs_text_line_at(text, (size_t)(r.at - text)), gs_error());
}

void gs_assignment_write(FILE *out, const char *assignment)
{
    const char *value = strchr(assignment, '=') + 1;
    bool plain = value[0] != '\0';
    for (const char *c = value; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr("_-+./:^@%", *c) ||
                 (*c == ',' && isalnum((unsigned char)c[1]));
    fprintf(out, "%.*s%s", (int)(value - assignment), assignment, plain ? "" : "'");
    for (; *value; value++)
        fprintf(out, *value == '\'' ? "'\"%c\"'" : "%c", *value);
    fputs(plain ? "" : "'", out);
}
