/* cmocka, with the headers that it needs first. */
#ifndef GS_TEST_CHECK_H
#define GS_TEST_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/status.h"

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != GS_OK)                                                                       \
            fail_msg("%s: %s", #call, gs_error());                                                 \
    } while (0)

/* The call fails, and its message holds `words`. */
#define assert_refused(call, words)                                                                \
    do {                                                                                           \
        if ((call) == GS_OK || !strstr(gs_error(), words))                                         \
            fail_msg("%s: expected '%s', got '%s'", #call, words, gs_error());                     \
    } while (0)

#endif
