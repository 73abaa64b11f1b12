#include "comm/fabric/path.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static const char *const names[GS_PATH_PLUGIN] = {
    "p2p",         "shm",           "p2p/mnnvl",        "p2p/ce",       "net/socket",
    "net/ib",      "net/ib+gdr",    "net/roce",         "net/roce+gdr", "net/efa",
    "net/efa+gdr", "net/slingshot", "net/slingshot+gdr"};

void gs_paths_format(gs_paths paths, const char *plugin, char *text, size_t size)
{
    GS_AUTO_FREE char *list = gs_text_empty();
    for (int path = 0; path < GS_PATH_COUNT; path++) {
        if (!(paths & GS_PATHS(path)))
            continue;
        if (path == GS_PATH_PLUGIN || path == GS_PATH_PLUGIN_GDR)
            gs_text_join(&list, ",", "net/%s%s", plugin, path == GS_PATH_PLUGIN ? "" : "+gdr");
        else
            gs_text_join(&list, ",", "%s", path == GS_PATH_UNKNOWN ? "unknown" : names[path]);
    }
    gs_text_set(text, size, "%s", list);
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) > strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool satisfies(const char *path, const char *expected)
{
    size_t length = strlen(expected);
    if (ends_with(expected, "-gdr"))
        return strlen(path) == length - 4 && strncmp(path, expected, length - 4) == 0;
    return length == 0 || (strncmp(path, expected, length) == 0 && strchr("+/", path[length]));
}

bool gs_paths_contradict(const char *text, const char *expected)
{
    GS_AUTO_FREE char *copy = gs_text_format("%s", text);
    for (char *rest = copy, *path; (path = strsep(&rest, ","));)
        if (path[0] && strcmp(path, "unknown") != 0 && !satisfies(path, expected))
            return true;
    return false;
}

/*
 * A name that is one letter from a known fabric, or a synonym of one, is a typo and not a plugin.
 */
static bool may_be_plugin(const char *name)
{
    static const char *const fabrics[] = {"socket",    "ib",     "roce",       "efa",
                                          "slingshot", "tcp",    "infiniband", "ethernet",
                                          "cxi",       "nvlink", "libfabric",  "unknown"};
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return length > 2 && !name[length] && !gs_name_nearest(name, fabrics, GS_COUNT(fabrics));
}

gs_status gs_path_parse(const char *text, char path[GS_PATH_MAX])
{
    static const char *const paths[] = {"p2p",     "shm",          "p2p/mnnvl", "p2p/ce",
                                        "net",     "net/socket",   "net/ib",    "net/roce",
                                        "net/efa", "net/slingshot"};
    gs_text_copy(path, GS_PATH_MAX, text);
    for (char *c = path; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    char plain[GS_PATH_MAX];
    bool fabric = strncmp(path, "net/", 4) == 0 && strncmp(path, "net/socket", 10) != 0;
    size_t suffix = fabric && (ends_with(path, "+gdr") || ends_with(path, "-gdr")) ? 4 : 0;
    gs_text_copy(plain, strlen(path) - suffix + 1, path);
    if (fabric && strlen(text) < GS_PATH_MAX && may_be_plugin(plain + 4))
        return GS_OK;
    return gs_name_find("path", plain, paths, GS_COUNT(paths), &(int){0});
}
