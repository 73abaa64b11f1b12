/* cmocka, with the headers that it needs first, and tests that list themselves. */
#ifndef GS_TEST_CHECK_H
#define GS_TEST_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/status.h"

enum { MAX_TESTS = 64 };
static struct CMUnitTest listed_tests[MAX_TESTS];
static size_t listed_count;

static inline void list_test(struct CMUnitTest test)
{
    if (listed_count == MAX_TESTS)
        abort();
    listed_tests[listed_count++] = test;
}

/* Starts the definition of a test. A file's tests run in the order of its lines. */
#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor(1000 + __LINE__))) static void list_##name(void)                    \
    {                                                                                              \
        list_test((struct CMUnitTest)cmocka_unit_test(name));                                      \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

/* Defines main. `set_up` runs before all tests and `tear_down` after them; either may be NULL. */
#define RUN_TESTS(set_up, tear_down)                                                               \
    int main(void)                                                                                 \
    {                                                                                              \
        return listed_count == 0 ||                                                                \
               _cmocka_run_group_tests(__FILE__, listed_tests, listed_count, set_up, tear_down);   \
    }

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
