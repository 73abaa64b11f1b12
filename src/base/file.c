#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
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

gs_status gs_file_begin(const char *path, mode_t mode, FILE **out)
{
    gs_pathname part = gs_file_path("%s.part", path);
    unlink(part.text); /* one that was left behind would keep its mode */
    int file = open(part.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    *out = file < 0 ? NULL : fdopen(file, "w");
    return *out ? GS_OK : GS_FAIL(GS_ERR_RUN, "cannot write %s: %s", path, strerror(errno));
}

gs_status gs_file_end(const char *path, FILE *out)
{
    gs_pathname part = gs_file_path("%s.part", path);
    bool failed = ferror(out);
    if (fclose(out) == 0 && !failed && rename(part.text, path) == 0)
        return GS_OK;
    gs_error_set("cannot write %s: %s", path, strerror(errno));
    unlink(part.text);
    return GS_ERR_RUN;
}

gs_status gs_file_write(const char *path, mode_t mode, const char *text)
{
    FILE *out;
    GS_TRY(gs_file_begin(path, mode, &out));
    fputs(text, out);
    return gs_file_end(path, out);
}
