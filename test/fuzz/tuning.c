/* A tuning file. What a merge writes must be readable, and hold as many entries. */
#include "record/tuning.h"
#include "fuzz.h"
#include "run/tuning/lookup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    gs_tuning first = {0}, second = {0};
    if (gs_tuning_parse(&first, text, size, &gs_tuned_rules) == GS_OK) {
        char *written;
        FILE *out = open_memstream(&written, &size);
        REQUIRE(out);
        gs_tuning_write(&first, out);
        REQUIRE(fclose(out) == 0);
        REQUIRE(gs_tuning_parse(&second, written, size, &gs_tuned_rules) == GS_OK);
        REQUIRE(second.count == first.count);
        for (int i = 0; i < first.count; i++)
            REQUIRE(!first.entries[i].note == !second.entries[i].note);
        free(written);
    }
    gs_tuning_free(&first);
    gs_tuning_free(&second);
    free(text);
    return 0;
}
