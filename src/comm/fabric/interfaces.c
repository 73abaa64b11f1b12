#include "comm/fabric/interfaces.h"

#include <string.h>

#include "base/text.h"

static void add_one(gs_interfaces *set, const char *name)
{
    gs_interfaces copy = *set;
    size_t place = 0, length = strlen(set->names);
    for (char *rest = length ? copy.names : NULL, *other; (other = strsep(&rest, ","));) {
        if (strcmp(other, name) == 0)
            return;
        if (strverscmp(other, name) < 0)
            place += strlen(other) + 1;
    }
    if (length + 1 + strlen(name) >= sizeof set->names)
        return;
    if (place >= length)
        GS_TEXT_SET(set->names, "%s%s%s", set->names, length ? "," : "", name);
    else
        GS_TEXT_SET(set->names, "%.*s%s,%s", (int)place, set->names, name, set->names + place);
}

void gs_interfaces_add(gs_interfaces *set, const char *names)
{
    if (strcmp(set->names, names) == 0) /* as for nearly every rank of a large job */
        return;
    gs_interfaces more;
    gs_text_copy(more.names, sizeof more.names, names);
    for (char *rest = more.names, *name; (name = strsep(&rest, ","));)
        if (name[0])
            add_one(set, name);
}

bool gs_interfaces_have(const gs_interfaces *set, const char *name)
{
    gs_interfaces copy = *set;
    for (char *rest = copy.names, *own; (own = strsep(&rest, ","));) {
        size_t length = strlen(own);
        if (length && strncmp(name, own, length) == 0 && strchr(":", name[length]))
            return true;
    }
    return false;
}

void gs_interfaces_format(const gs_interfaces *set, char *text, size_t size)
{
    char *comma = gs_text_set(text, size, "%s", set->names) ? NULL : strrchr(text, ',');
    if (comma) /* no half of a name is shown */
        memcpy(comma, ",...", sizeof ",...");
}
