/* What the libFuzzer targets share. */
#ifndef GS_TEST_FUZZ_H
#define GS_TEST_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not %s (%s)\n", __FILE__, __LINE__, #condition, gs_error());   \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* With a final NUL and not a byte more, so that ASan sees a read past it. The caller frees it. */
static inline char *text_of(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    return memcpy(text, data, size);
}

#endif
