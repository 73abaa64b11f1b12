#include "options/suites/suites.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "gemmscale_suites.h"

enum { MAX_FILES = 3 };

/* The files of a suite all start with the same header line. */
static const struct {
    const char *name;
    const char *files[MAX_FILES];
} suites[] = {
    {"tccg", {suite_tccg}},
    {"ccsd", {suite_ccsd}},
    {"ao2mo", {suite_ao2mo}},
    {"attention", {suite_attention}},
    {"large", {suite_ccsd, suite_ao2mo, suite_attention}},
};

gs_status gs_suite_load(const char *cases, char **text)
{
    static const char prefix[] = "suite:";
    const char *names[GS_COUNT(suites)];
    for (int i = 0; i < GS_COUNT(suites); i++)
        names[i] = suites[i].name;
    *text = NULL;
    bool prefixed = gs_starts_with(cases, prefix);
    int index;
    gs_status found = gs_name_find("suite", cases + (prefixed ? strlen(prefix) : 0), names,
                                   GS_COUNT(names), &index);
    struct stat file;
    if (found != GS_OK && !prefixed && !strpbrk(cases, "/.") && stat(cases, &file) != 0)
        return GS_FAIL(found, "there is no file %.60s, and it is an %s", cases, gs_error());
    if (found != GS_OK)
        return prefixed ? found : GS_OK;
    if (!prefixed && stat(cases, &file) == 0 && !S_ISDIR(file.st_mode))
        return GS_FAIL(GS_ERR_INPUT,
                       "--cases %s is both a built-in suite and a file here; write ./%s for the "
                       "file, or %s%s",
                       cases, cases, prefix, names[index]);
    const char *const *files = suites[index].files;
    *text = gs_text_format("%s", files[0]);
    for (int i = 1; i < MAX_FILES && files[i]; i++)
        gs_text_add(text, "%s", strchr(files[i], '\n'));
    return GS_OK;
}
