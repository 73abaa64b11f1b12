/* Builds text on the heap or in a fixed field, and matches names in any letter case. */
#ifndef GS_BASE_TEXT_H
#define GS_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/scoped.h"
#include "base/status.h"
#include "base/utf8.h"

/*
 * Text on the heap, of any length. The caller frees it, most simply by declaring it GS_AUTO_FREE.
 * These never return NULL: a process that cannot allocate a line of text ends with a message.
 */
char *gs_text_format(const char *format, ...) GS_PRINTF(1, 2);
char *gs_text_vformat(const char *format, va_list args) GS_PRINTF(1, 0);
char *gs_text_empty(void);
/* Lengthens `*text`, putting `separator` first unless the text is still empty. */
void gs_text_join(char **text, const char *separator, const char *format, ...) GS_PRINTF(3, 4);
#define gs_text_add(text, ...) gs_text_join(text, "", __VA_ARGS__)

/*
 * Builds text on the heap by writing to a FILE. gs_text_close returns the text, which the caller
 * frees. The gs_text_stream must not move in memory while it is open.
 */
typedef struct {
    FILE *out;
    char *text;
    size_t size;
} gs_text_stream;
FILE *gs_text_open(gs_text_stream *stream);
char *gs_text_close(gs_text_stream *stream);

/*
 * Sets a field of a fixed size, such as one that goes through MPI or HDF5. Text that does not fit
 * ends in "..." after a whole character, and the result is then false. An argument may be the field
 * itself. Nothing is allocated, so the abort path may call it.
 */
bool gs_text_set(char *field, size_t size, const char *format, ...) GS_PRINTF(3, 4);
#define GS_TEXT_SET(array, ...) gs_text_set(array, sizeof(array), __VA_ARGS__)

/* Truncates text that is too long, but never inside a UTF-8 character. */
void gs_text_copy(char *to, size_t size, const char *from);

/* Cuts white space off both ends, in place. */
char *gs_text_trim(char *text);

/* Returns the bytes of the white space at `text`, or 0. No-break spaces count, narrow ones too. */
int gs_space_length(const char *text);

/* Whether two names are equal but for letter case, and for '_' or ' ' in place of '-'. */
bool gs_name_equal(const char *a, const char *b);
/* Returns the one of `names` that `text` is likely a misspelling of, or NULL. */
const char *gs_name_nearest(const char *text, const char *const *names, int count);
/* Finds `text` among `names`, or fails with the choices; `what` says what they are. */
gs_status gs_name_find(const char *what, const char *text, const char *const *names, int count,
                       int *index);

/* Whether a shell reads `word` as itself. */
bool gs_shell_is_plain(const char *word);
/* Writes `word` for a shell to read back, in quotes unless it is plain. */
void gs_put_shell_text(FILE *out, const char *word);

/*
 * Returns what follows `prefix` on the first line that starts with it, in a file such as
 * /proc/meminfo, or NULL. The caller frees it.
 */
char *gs_text_line_after(const char *path, const char *prefix);
/*
 * Like gs_text_line_after, but trims the text and copies it into `line`. Returns whether it was
 * found.
 */
bool gs_text_read_line(const char *path, const char *prefix, char *line, size_t size);

bool gs_starts_with(const char *text, const char *prefix);
bool gs_starts_with_any_case(const char *text, const char *prefix);
bool gs_text_equal(const char *a, const char *b);

/* Returns the line, counted from 1, of the byte at `offset`, or of the text's end if that is first.
 */
int gs_text_line_at(const char *text, size_t offset);

/* Whether `match(text, item)` holds for some item, as in GS_ANY(gs_starts_with, name, prefixes). */
bool gs_text_any(bool (*match)(const char *, const char *), const char *text,
                 const char *const *items, int count);
#define GS_ANY(match, text, array) gs_text_any(match, text, array, GS_COUNT(array))

/* Continues `hash` over the text and its final NUL. It serves to tell texts apart. */
uint64_t gs_text_hash(uint64_t hash, const char *text);

#endif
