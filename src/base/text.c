#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"

static void require_memory(bool allocated)
{
    if (!allocated) {
        gs_log("out of host memory");
        _exit(GS_ERR_RUN);
    }
}

char *gs_text_vformat(const char *format, va_list args)
{
    char *text;
    require_memory(vasprintf(&text, format, args) >= 0);
    return text;
}

char *gs_text_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = gs_text_vformat(format, args);
    va_end(args);
    return text;
}

char *gs_text_empty(void)
{
    return gs_text_format("%s", "");
}

void gs_text_join(char **text, const char *separator, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *start = *text, *end = gs_text_vformat(format, args);
    va_end(args);
    *text = gs_text_format("%s%s%s", start, start[0] ? separator : "", end);
    free(start);
    free(end);
}

FILE *gs_text_open(gs_text_stream *stream)
{
    stream->out = open_memstream(&stream->text, &stream->size);
    require_memory(stream->out);
    return stream->out;
}

char *gs_text_close(gs_text_stream *stream)
{
    require_memory(!ferror(stream->out) && fclose(stream->out) == 0 && stream->text);
    return stream->text;
}

bool gs_text_set(char *field, size_t size, const char *format, ...)
{
    static const char mark[] = "...";
    char text[size];
    va_list args;
    va_start(args, format);
    bool fits = (size_t)vsnprintf(text, size, format, args) < size;
    va_end(args);
    if (!fits && size >= sizeof mark) {
        text[size - sizeof mark] = '\0';
        gs_utf8_drop_split(text);
        memcpy(text + strlen(text), mark, sizeof mark);
    }
    memcpy(field, text, strlen(text) + 1);
    return fits;
}

void gs_text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
    if (length == size - 1)
        gs_utf8_drop_split(to);
}

char *gs_text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

int gs_space_length(const char *text)
{
    static const char *const wide[] = {"\u00A0", "\u202F", "\u2009"};
    for (int i = 0; (unsigned char)*text >= 0x80 && i < GS_COUNT(wide); i++)
        if (gs_starts_with(text, wide[i]))
            return (int)strlen(wide[i]);
    return isspace((unsigned char)*text) != 0;
}

static int fold(char c)
{
    return c == '_' || c == ' ' ? '-' : tolower((unsigned char)c);
}

bool gs_name_equal(const char *a, const char *b)
{
    for (; *a && fold(*a) == fold(*b); a++)
        b++;
    return *a == '\0' && *b == '\0';
}

enum { LONGEST_NAME = 40 };

/* Edits between two names, where swapping neighbours counts as one. */
static int edit_distance(const char *a, int na, const char *b, int nb)
{
    int d[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (int i = 0; i <= na; i++) {
        for (int j = 0; j <= nb; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            int64_t best = d[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            best = gs_min(best, gs_min(d[i - 1][j], d[i][j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                best = gs_min(best, d[i - 2][j - 2] + 1);
            d[i][j] = (int)best;
        }
    }
    return d[na][nb];
}

const char *gs_name_nearest(const char *text, const char *const *names, int count)
{
    int length = (int)strnlen(text, LONGEST_NAME);
    int best = length < 3 ? 1 : 2 + length / 5;
    const char *nearest = NULL;
    for (int i = 0; i < count; i++) {
        int distance = edit_distance(text, length, names[i], (int)strnlen(names[i], LONGEST_NAME));
        if (distance < best) {
            best = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

gs_status gs_name_find(const char *what, const char *text, const char *const *names, int count,
                       int *index)
{
    GS_AUTO_FREE char *choices = gs_text_empty();
    for (int i = 0; i < count; i++) {
        if (gs_name_equal(text, names[i])) {
            *index = i;
            return GS_OK;
        }
        gs_text_join(&choices, ", ", "%s", names[i]);
    }
    const char *nearest = gs_name_nearest(text, names, count);
    if (nearest)
        return GS_FAIL(GS_ERR_INPUT, "unknown %s '%.60s'; did you mean %s? The choices are %s",
                       what, text, nearest, choices);
    return GS_FAIL(GS_ERR_INPUT, "unknown %s '%.60s'; the choices are %s", what, text, choices);
}

bool gs_shell_is_plain(const char *word)
{
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("-_./:,=+%@", *c))
            return false;
    return word[0] != '\0';
}

void gs_put_shell_text(FILE *out, const char *word)
{
    const char *quote = gs_shell_is_plain(word) ? "" : "'";
    fputs(quote, out);
    for (; *word; word++)
        fprintf(out, "%s%c", *word == '\'' ? "'\\'" : "", *word);
    fputs(quote, out);
}

char *gs_text_line_after(const char *path, const char *prefix)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *line = NULL, *rest = NULL;
    for (size_t size = 0, skip = strlen(prefix); !rest && getline(&line, &size, file) >= 0;)
        if (gs_starts_with(line, prefix))
            rest = strndup(line + skip, strcspn(line + skip, "\r\n"));
    free(line);
    fclose(file);
    return rest;
}

bool gs_text_read_line(const char *path, const char *prefix, char *line, size_t size)
{
    GS_AUTO_FREE char *rest = gs_text_line_after(path, prefix);
    if (rest)
        gs_text_set(line, size, "%s", gs_text_trim(rest));
    return rest != NULL;
}

bool gs_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool gs_starts_with_any_case(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

bool gs_text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool gs_text_any(bool (*match)(const char *, const char *), const char *text,
                 const char *const *items, int count)
{
    for (int i = 0; i < count; i++)
        if (match(text, items[i]))
            return true;
    return false;
}

int gs_text_line_at(const char *text, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

uint64_t gs_text_hash(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3; /* as in FNV-1a */
    while (*text++);
    return hash;
}
