/* How functions fail: a status goes up the stack, and its message waits until someone prints it. */
#ifndef GS_BASE_STATUS_H
#define GS_BASE_STATUS_H

#include <stddef.h>

/* The values are the program's exit statuses. */
typedef enum {
    GS_OK = 0,
    GS_ERR_RUN = 1,   /* device, network, disk, deadline, signal */
    GS_ERR_INPUT = 2, /* bad input, or a case too large for memory */
    GS_ERR_CHECK = 3, /* a wrong result */
} gs_status;

enum { GS_MESSAGE_MAX = 768 };

#define GS_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define GS_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Sets this thread's message. An argument may be gs_error() itself, to add context to it. */
void gs_error_set(const char *format, ...) GS_PRINTF(1, 2);
const char *gs_error(void);

#define GS_FAIL(status, ...) (gs_error_set(__VA_ARGS__), (status))
#define GS_NO_MEMORY() GS_FAIL(GS_ERR_RUN, "out of host memory in %s", __func__)

#define GS_TRY(call)                                                                               \
    do {                                                                                           \
        gs_status try_status = (call);                                                             \
        if (try_status != GS_OK)                                                                   \
            return try_status;                                                                     \
    } while (0)

/* Prints "gemmscale: ..." to stderr in one write, so that ranks' lines do not mingle. */
void gs_log(const char *format, ...) GS_PRINTF(1, 2);

#endif
