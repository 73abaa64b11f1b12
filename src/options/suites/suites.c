#include "options/suites/suites.h"

#include <stdio.h>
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

static gs_status join(const char *const *files, char **text)
{
    size_t size;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return GS_NO_MEMORY();
    for (int i = 0; i < MAX_FILES && files[i]; i++)
        fputs(files[i] + (i == 0 ? 0 : strcspn(files[i], "\n")), out);
    return fclose(out) == 0 ? GS_OK : GS_NO_MEMORY();
}

gs_status gs_suite_load(const char *cases, char **text)
{
    static const char prefix[] = "suite:";
    const char *names[GS_COUNT(suites)];
    for (int i = 0; i < GS_COUNT(suites); i++)
        names[i] = suites[i].name;
    *text = NULL;
    bool prefixed = strncmp(cases, prefix, strlen(prefix)) == 0;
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
    return join(suites[index].files, text);
}
