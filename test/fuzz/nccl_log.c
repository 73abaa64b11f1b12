/* Lines of NCCL's log. */
#include "comm/nccl_log.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    gs_nccl_facts facts = {0};
    for (char *rest = text; rest;) {
        char *line = strdup(strsep(&rest, "\n"));
        REQUIRE(line);
        gs_nccl_read_line(&facts, line);
        free(line);
    }
    REQUIRE(facts.seen < GS_PATHS(GS_PATH_COUNT));
    free(text);
    return 0;
}
