#include "base/strlist.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

gs_status gs_strlist_add(gs_strlist *words, const char *format, ...)
{
    GS_TRY(gs_grow(&words->word, words->count, sizeof *words->word));
    va_list args;
    va_start(args, format);
    words->word[words->count++] = gs_text_vformat(format, args);
    va_end(args);
    return GS_OK;
}

void gs_strlist_free(gs_strlist *words)
{
    for (int i = 0; i < words->count; i++)
        free(words->word[i]);
    free(words->word);
    *words = (gs_strlist){0};
}

/* Unquotes the word at `*text` into `word`, and moves past it. */
static gs_status take_word(const char **text, char *word)
{
    const char *c = *text;
    char quote = '\0';
    for (; *c && (quote || !isspace((unsigned char)*c)); c++) {
        if (*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\$`", c[1]))))
            *word++ = *++c;
        else if (*c == quote)
            quote = '\0';
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        else
            *word++ = *c;
    }
    *word = '\0';
    if (quote)
        return GS_FAIL(GS_ERR_INPUT, "the quote in %.60s is never closed", *text);
    *text = c;
    return GS_OK;
}

gs_status gs_strlist_split(gs_strlist *words, const char *text)
{
    GS_AUTO_FREE char *word = gs_text_format("%s", text); /* no word is longer */
    while (*(text += strspn(text, " \t\n\v\f\r"))) {
        GS_TRY(take_word(&text, word));
        GS_TRY(gs_strlist_add(words, "%s", word));
    }
    return GS_OK;
}

gs_status gs_strlist_lines(gs_strlist *words, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        GS_TRY(gs_strlist_add(words, "%.*s", length, text));
        text += length + (text[length] == '\n');
    }
    return GS_OK;
}

bool gs_strlist_any_starts(const gs_strlist *words, const char *prefix)
{
    for (int i = 0; i < words->count; i++)
        if (gs_starts_with(words->word[i], prefix))
            return true;
    return false;
}

bool gs_strlist_have(const gs_strlist *words, const char *word)
{
    return gs_text_any(gs_text_equal, word, (const char *const *)words->word, words->count);
}

bool gs_strlist_mention(const gs_strlist *words, const char *text)
{
    for (int i = 0; i < words->count; i++)
        if (strstr(words->word[i], text))
            return true;
    return false;
}

void gs_put_shell_word(FILE *out, const char *word)
{
    fputc(' ', out);
    gs_put_shell_text(out, word);
}

/* sbatch reads a backslash as an escape inside either kind of quote. */
void gs_put_directive_word(FILE *out, const char *word)
{
    const char *quote = gs_shell_is_plain(word) ? "" : "\"";
    fprintf(out, " %s", quote);
    for (; *word; word++)
        fprintf(out, "%s%c", *word == '"' || *word == '\\' ? "\\" : "", *word);
    fputs(quote, out);
}
