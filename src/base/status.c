#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

static _Thread_local char message[GS_MESSAGE_MAX];

void gs_error_set(const char *format, ...)
{
    char text[GS_MESSAGE_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (strlen(text) == sizeof text - 1)
        gs_utf8_drop_split(text);
    memcpy(message, text, sizeof message);
}

const char *gs_error(void)
{
    return message;
}

void gs_log(const char *format, ...)
{
    char text[2 * GS_MESSAGE_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "gemmscale: %s\n", text);
}
