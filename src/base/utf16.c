/* Not iconv: its tables are missing from small containers, and conda's header hides libc's. */
#include "base/utf16.h"

#include <stdbool.h>
#include <stdlib.h>

static unsigned unit_at(const char *text, int64_t at, bool big_endian)
{
    const unsigned char *bytes = (const unsigned char *)text + at;
    return (unsigned)bytes[!big_endian] << 8 | bytes[big_endian];
}

static char *put_utf8(char *to, unsigned code)
{
    static const unsigned leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return to;
}

gs_status gs_utf16_decode(char **text, int64_t *size)
{
    bool big_endian = *size >= 2 && unit_at(*text, 0, true) == 0xFEFF;
    if (*size < 2 || unit_at(*text, 0, big_endian) != 0xFEFF)
        return GS_OK;
    if (*size % 2 != 0)
        return GS_FAIL(GS_ERR_INPUT, "it ends inside a UTF-16 character; save it as \"CSV UTF-8\"");
    char *decoded = malloc((size_t)*size / 2 * 3), *end = decoded;
    if (!decoded)
        return GS_NO_MEMORY();
    for (int64_t at = 2; at < *size; at += 2) {
        unsigned code = unit_at(*text, at, big_endian);
        unsigned next = at + 2 < *size ? unit_at(*text, at + 2, big_endian) : 0;
        if ((code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        end = put_utf8(end, code >= 0xD800 && code <= 0xDFFF ? 0xFFFD : code);
    }
    *end = '\0';
    free(*text);
    *text = decoded;
    *size = end - decoded;
    return GS_OK;
}
