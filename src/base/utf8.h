/* Checks and mends UTF-8 text. */
#ifndef GS_BASE_UTF8_H
#define GS_BASE_UTF8_H

#include <stdbool.h>

/* Returns the bytes of the valid UTF-8 character at `text`, or 0. */
int gs_utf8_length(const char *text);

bool gs_utf8_valid(const char *text);

/* Replaces each byte that is not valid UTF-8 with '?', for text that we must store regardless. */
void gs_utf8_mend(char *text);

/* Removes the last character of a text that was cut short in the middle of it. */
void gs_utf8_drop_split(char *text);

#endif
