#include "base/utf8.h"

#include <string.h>

void gs_utf8_drop_split(char *text)
{
    size_t start = strlen(text);
    while (start > 0 && ((unsigned char)text[start - 1] & 0xC0) == 0x80)
        start--;
    if (start > 0 && gs_utf8_length(text + start - 1) == 0)
        text[start - 1] = '\0';
}

int gs_utf8_length(const char *text)
{
    static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return 0;
    int length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    unsigned code = bytes[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

/* Bytes before the first one that is not valid UTF-8. */
static size_t valid_span(const char *text)
{
    size_t at = 0;
    for (int step; text[at] && (step = gs_utf8_length(text + at)) > 0;)
        at += (size_t)step;
    return at;
}

bool gs_utf8_valid(const char *text)
{
    return text[valid_span(text)] == '\0';
}

void gs_utf8_mend(char *text)
{
    for (text += valid_span(text); *text; text += valid_span(text))
        *text = '?';
}
