/* An expression, and after a '|' its extents. */
#include "plan/problem/einsum.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size), *list = text;
    const char *expr = strsep(&list, "|");
    gs_einsum einsum, again;
    gs_extents extents;
    bool has_extents = gs_extents_parse(list, &extents) == GS_OK;
    if (gs_einsum_parse(expr, &einsum) == GS_OK) {
        REQUIRE(gs_einsum_parse(gs_einsum_format(&einsum).text, &again) == GS_OK);
        REQUIRE(memcmp(&einsum, &again, sizeof einsum) == 0);
        int64_t sizes[GS_MAX_GIVEN_INDICES];
        if (has_extents && gs_extents_check(&extents, &einsum) == GS_OK &&
            gs_einsum_extents(&einsum, &extents, &extents, sizes) == GS_OK)
            for (int i = 0; einsum.letters[i]; i++)
                REQUIRE(sizes[i] >= 0 && sizes[i] <= GS_MAX_ELEMENTS);
    }
    free(text);
    return 0;
}
