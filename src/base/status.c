#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static _Thread_local char message[GS_MESSAGE_MAX];

void gs_error_set(const char *format, ...)
{
    char text[GS_MESSAGE_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    gs_text_copy(message, sizeof message, text);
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
