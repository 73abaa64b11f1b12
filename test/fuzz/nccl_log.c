/* Lines of NCCL's log. */
#include "base/text.h"
#include "comm/fabric/nccl_lines.h"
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
    gs_route route = gs_nccl_route(&facts, 4);
    for (int i = 0; i < facts.connection_count; i++)
        route.paths[GS_INTER] |= facts.connections[i].paths;
    REQUIRE((route.paths[GS_INTRA] | route.paths[GS_INTER]) < GS_PATHS(GS_PATH_COUNT));
    REQUIRE(gs_utf8_valid(route.plugin) && gs_utf8_valid(route.interfaces.names) &&
            gs_utf8_valid(route.nic.names) && gs_utf8_valid(route.nvlink_domain));
    free(facts.connections);
    free(text);
    return 0;
}
