#include "base/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/sizes.h"
#include "base/text.h"

#define MAX_BYTES (64 * GS_MIB)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static gs_status convert_utf16(char **text, size_t *size)
{
    size_t room = *size / 2 * 3;
    char *utf8 = malloc(room + 1), *from = *text, *to = utf8;
    if (!utf8)
        return GS_NO_MEMORY();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool whole = opened && iconv(converter, &from, size, &to, &room) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    *to = '\0';
    free(*text);
    *text = utf8;
    *size = (size_t)(to - utf8);
    return whole ? GS_OK : GS_FAIL(GS_ERR_INPUT, "cannot decode its UTF-16; save it as UTF-8");
}

gs_status gs_text_decode(char **text, size_t size)
{
    (*text)[size] = '\0';
    if (gs_starts_with(*text, "\xFF\xFE") || gs_starts_with(*text, "\xFE\xFF"))
        GS_TRY(convert_utf16(text, &size));
    if (gs_starts_with(*text, "PK\3\4"))
        return GS_FAIL(GS_ERR_INPUT, "a workbook, not text; save it as \"CSV UTF-8\"");
    if (strlen(*text) != size)
        return GS_FAIL(GS_ERR_INPUT,
                       "line %d has a NUL byte, so this is not UTF-8 text; save it as UTF-8",
                       gs_text_line_at(*text, size));
    char *to = *text;
    for (const char *at = *text; *at; at++) {
        /* A file that was converted to CRLF twice has CR CR LF. */
        if (gs_starts_with(at, BYTE_ORDER_MARK))
            at += strlen(BYTE_ORDER_MARK) - 1;
        else if (!gs_starts_with(at, "\r\n") && !gs_starts_with(at, "\r\r\n"))
            *to++ = (char)(*at == '\r' ? '\n' : *at);
    }
    *to = '\0';
    return GS_OK;
}

static gs_status refuse_size(const char *path)
{
    return GS_FAIL(GS_ERR_INPUT, "%s is too large: such a file may have %s", path,
                   gs_format_bytes(MAX_BYTES).text);
}

static gs_status read_whole(FILE *file, const char *path, char **text)
{
    struct stat facts;
    if (fstat(fileno(file), &facts) == 0 && facts.st_size > MAX_BYTES)
        return refuse_size(path);
    size_t size = 0, room = 0;
    while (size == room) {
        room = (size_t)gs_min(4 * (int64_t)room + 4096, MAX_BYTES + 1);
        char *larger = realloc(*text, room + 1);
        if (!larger)
            return GS_NO_MEMORY();
        *text = larger;
        size += fread(*text + size, 1, room - size, file);
        if (ferror(file))
            return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
        if (size > MAX_BYTES)
            return refuse_size(path);
    }
    gs_status status = gs_text_decode(text, size);
    return status == GS_OK ? GS_OK : GS_FAIL(status, "%s: %s", path, gs_error());
}

gs_status gs_text_file_read(const char *path, char **text)
{
    *text = NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
    gs_status status = read_whole(file, path, text);
    fclose(file);
    if (status != GS_OK) {
        free(*text);
        *text = NULL;
    }
    return status;
}
