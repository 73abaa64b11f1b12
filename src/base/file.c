#include "base/file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

gs_pathname gs_file_path(const char *format, ...)
{
    gs_pathname path;
    va_list args;
    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

bool gs_file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* Reads up to the end or a NUL, and closes the stream. */
static gs_status drain(FILE *in, const char *name, char **text)
{
    *text = NULL;
    if (!in)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", name, strerror(errno));
    size_t size = 0;
    bool empty = getdelim(text, &size, '\0', in) < 0;
    int error = ferror(in) ? errno : 0;
    fclose(in);
    if (empty || error) {
        free(*text);
        *text = NULL;
        if (error)
            return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", name, strerror(error));
        *text = strdup("");
    }
    return *text ? GS_OK : GS_NO_MEMORY();
}

gs_status gs_stream_lines(FILE *in, const char *name, gs_strlist *lines)
{
    char *text;
    GS_TRY(drain(in, name, &text));
    gs_status status = gs_strlist_lines(lines, text);
    free(text);
    return status;
}

gs_status gs_file_read(const char *path, char **text)
{
    return drain(fopen(path, "re"), path, text);
}

gs_status gs_file_lines(const char *path, gs_strlist *lines)
{
    return gs_stream_lines(fopen(path, "re"), path, lines);
}
