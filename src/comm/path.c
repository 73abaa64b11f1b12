#include "comm/path.h"

#include <string.h>

#include "base/text.h"

static const char *const names[GS_PATH_COUNT] = {
    "p2p",      "shm",          "p2p/mnnvl", "net/socket",  "net/ib",        "net/ib+gdr",
    "net/roce", "net/roce+gdr", "net/efa",   "net/efa+gdr", "net/slingshot", "net/slingshot+gdr",
    "unknown"};

void gs_paths_format(gs_paths paths, char *text, size_t size)
{
    text[0] = '\0';
    for (int path = 0; path < GS_PATH_COUNT; path++)
        if (paths & GS_PATHS(path))
            gs_text_append(text, size, "%s%s", text[0] ? "," : "", names[path]);
}

static bool satisfies(const char *path, const char *expected)
{
    size_t length = strlen(expected);
    if (length > 4 && strcmp(expected + length - 4, "-gdr") == 0)
        return strlen(path) == length - 4 && strncmp(path, expected, length - 4) == 0;
    return length == 0 || (strncmp(path, expected, length) == 0 && strchr("+/", path[length]));
}

bool gs_paths_satisfy(gs_paths paths, const char *expected)
{
    for (int path = 0; path < GS_PATH_UNKNOWN; path++)
        if (paths & GS_PATHS(path) && !satisfies(names[path], expected))
            return false;
    return true;
}
