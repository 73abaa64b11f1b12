/* Lists of words, and their way into and out of shell syntax. No word is ever expanded. */
#ifndef GS_BASE_STRLIST_H
#define GS_BASE_STRLIST_H

#include <stdbool.h>
#include <stdio.h>

#include "base/status.h"

typedef struct {
    char **word; /* owned */
    int count;
} gs_words;

gs_status gs_words_add(gs_words *words, const char *format, ...) GS_PRINTF(2, 3);
void gs_words_free(gs_words *words);

/* Adds the words of `text`, heeding quotes and backslashes as a shell does, and nothing else. */
gs_status gs_words_split(gs_words *words, const char *text);
/* Adds each line of `text` as a word. */
gs_status gs_words_lines(gs_words *words, const char *text);

bool gs_words_have(const gs_words *words, const char *word);
bool gs_words_any_starts(const gs_words *words, const char *prefix);
bool gs_words_mention(const gs_words *words, const char *text);

/* Each writes a space, then the word: quoted for bash, or for an #SBATCH line. */
void gs_put_shell_word(FILE *out, const char *word);
void gs_put_directive_word(FILE *out, const char *word);

#endif
