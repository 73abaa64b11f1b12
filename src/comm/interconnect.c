#include "comm/interconnect.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

enum { LONGEST_FILE = 1 << 16 };

/* Nothing forces a fabric: a node without it must still run its baseline, and the path is checked.
 */
#define NCCL_IB "NCCL_IB_DISABLE=0 "
#define NCCL_TCP "NCCL_IB_DISABLE=1 NCCL_NET_PLUGIN=none NCCL_NET=Socket "
#define NCCL_NO_LOCAL "NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1 NCCL_NVLS_ENABLE=0 "
#define NO_NODE_NVLINK "NCCL_MNNVL_ENABLE=0 "
#define UCX_NO_TCP "UCX_TLS=^tcp "

static const struct {
    const char *name, *settings, *expected[GS_LEVELS];
} presets[] = {
    {"default", "", {"", ""}},
    {"nvlink", "NCCL_P2P_DISABLE=0 NCCL_P2P_LEVEL=NVL", {"p2p", ""}},
    {"shm", "NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=0 NCCL_NVLS_ENABLE=0", {"shm", ""}},
    {"ib", NCCL_IB NO_NODE_NVLINK UCX_NO_TCP, {"", "net/ib"}},
    {"ib-nogdr",
     NCCL_IB NO_NODE_NVLINK UCX_NO_TCP "NCCL_NET_GDR_LEVEL=LOC UCX_IB_GPU_DIRECT_RDMA=no",
     {"", "net/ib-gdr"}},
    {"roce", NCCL_IB NO_NODE_NVLINK UCX_NO_TCP, {"", "net/roce"}},
    {"efa", NO_NODE_NVLINK "FI_PROVIDER=efa", {"", "net/efa"}},
    {"slingshot", NO_NODE_NVLINK "FI_PROVIDER=cxi", {"", "net/slingshot"}},
    {"tcp",
     NCCL_TCP NO_NODE_NVLINK "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp",
     {"", "net/socket"}},
    {"ib-only",
     NCCL_IB NCCL_NO_LOCAL NO_NODE_NVLINK "UCX_TLS=^tcp,sm,cuda_ipc",
     {"net/ib", "net/ib"}},
    {"tcp-only",
     NCCL_TCP NCCL_NO_LOCAL NO_NODE_NVLINK "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp",
     {"net/socket", "net/socket"}},
};

/* A path that can leave a node is expected between nodes, and the others within them. */
static gs_status expect(gs_interconnect *out, const char *text)
{
    static const char *const paths[] = {"p2p",
                                        "shm",
                                        "p2p/mnnvl",
                                        "net",
                                        "net/socket",
                                        "net/ib",
                                        "net/ib+gdr",
                                        "net/ib-gdr",
                                        "net/roce",
                                        "net/roce+gdr",
                                        "net/roce-gdr",
                                        "net/efa",
                                        "net/efa+gdr",
                                        "net/efa-gdr",
                                        "net/slingshot",
                                        "net/slingshot+gdr",
                                        "net/slingshot-gdr"};
    int found;
    GS_TRY(gs_name_find("path", text, paths, GS_COUNT(paths), &found));
    gs_level level =
        strcmp(paths[found], "p2p") == 0 || strcmp(paths[found], "shm") == 0 ? GS_INTRA : GS_INTER;
    gs_text_copy(out->expected[level], GS_PATH_MAX, paths[found]);
    return GS_OK;
}

static gs_status add_setting(gs_interconnect *out, const char *setting)
{
    size_t length = 0;
    while (isalnum((unsigned char)setting[length]) || setting[length] == '_')
        length++;
    if (length == 0 || setting[length] != '=' || isdigit((unsigned char)setting[0]))
        return GS_FAIL(GS_ERR_INPUT, "'%.60s' is not VAR=VALUE; quote a value that has spaces",
                       setting);
    if (strncmp(setting, "expect=", length + 1) == 0)
        return expect(out, setting + length + 1);
    GS_TRY(gs_grow(&out->settings, out->count, sizeof *out->settings));
    out->settings[out->count] = strdup(setting);
    return out->settings[out->count++] ? GS_OK : GS_NO_MEMORY();
}

/* Reads settings in place. Quotes keep `separators` inside a value; nothing else is special. */
static gs_status add_settings(gs_interconnect *out, char *text, const char *separators)
{
    while (*(text += strspn(text, " \t\r\n"))) {
        if (*text == '#') {
            text += strcspn(text, "\n");
            continue;
        }
        char *word = text, *end = text, *kept = text, quote = '\0';
        for (; *text && (quote || !strchr(separators, *text)); text++) {
            if (*text == quote || (!quote && strchr("\"'", *text)))
                quote = (char)(quote ? '\0' : *text);
            else
                *end++ = *text;
            if (quote || !isspace((unsigned char)*text))
                kept = end;
        }
        if (quote)
            return GS_FAIL(GS_ERR_INPUT, "a quote is never closed");
        text += *text != '\0';
        *kept = '\0';
        GS_TRY(add_setting(out, strncmp(word, "export ", 7) == 0 ? word + 7 : word));
    }
    return GS_OK;
}

static gs_status add_text(gs_interconnect *out, const char *text)
{
    char *copy = strdup(text);
    gs_status status = copy ? add_settings(out, copy, " \t\r\n") : GS_NO_MEMORY();
    free(copy);
    return status;
}

static gs_status add_file(gs_interconnect *out, const char *path)
{
    static char text[LONGEST_FILE + 1];
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, sizeof text, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        return GS_FAIL(GS_ERR_INPUT, "cannot read %s: %s", path, strerror(error));
    if (size > LONGEST_FILE || memchr(text, '\0', size))
        return GS_FAIL(GS_ERR_INPUT, "%s is not a short text file", path);
    text[size] = '\0';
    return add_settings(out, text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0), "\r\n");
}

gs_status gs_interconnect_parse(const char *spec, gs_interconnect *out)
{
    const char *colon = strchr(spec, ':'), *names[GS_COUNT(presets)];
    *out = (gs_interconnect){.custom = colon != NULL};
    for (int i = 0; i < GS_COUNT(presets); i++)
        names[i] = presets[i].name;
    int preset;
    if (!colon) {
        GS_TRY(gs_name_find("interconnect", spec, names, GS_COUNT(names), &preset));
        gs_text_copy(out->name, sizeof out->name, names[preset]);
        for (int level = 0; level < GS_LEVELS; level++)
            gs_text_copy(out->expected[level], GS_PATH_MAX, presets[preset].expected[level]);
        return add_text(out, presets[preset].settings);
    }

    size_t length = (size_t)(colon - spec);
    bool valid = isalnum((unsigned char)spec[0]) && length < sizeof out->name;
    for (size_t i = 0; i < length; i++)
        valid = valid && (isalnum((unsigned char)spec[i]) || strchr("-_.", spec[i]));
    if (!valid)
        return GS_FAIL(GS_ERR_INPUT,
                       "before the colon goes a name of up to %d letters, digits, '-', '_' and '.'",
                       (int)sizeof out->name - 1);
    memcpy(out->name, spec, length);
    /* Rows carry only the name, and a preset's would promise a check that is not made. */
    if (gs_name_find("interconnect", out->name, names, GS_COUNT(names), &preset) == GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "%s is a preset; give your own settings another name",
                       out->name);
    return colon[1] == '@' ? add_file(out, colon + 2) : add_text(out, colon + 1);
}

void gs_interconnect_free(gs_interconnect *interconnect)
{
    for (int i = 0; i < interconnect->count; i++)
        free(interconnect->settings[i]);
    free(interconnect->settings);
    *interconnect = (gs_interconnect){0};
}

char *gs_interconnect_spec(const gs_interconnect *interconnect)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fprintf(out, "%s%s", interconnect->name, interconnect->custom ? ":" : "");
    for (int i = 0; interconnect->custom && i < interconnect->count; i++) {
        const char *setting = interconnect->settings[i], *value = strchr(setting, '=') + 1;
        const char *quote = strpbrk(value, " \t\r\n\"'") ? "\"" : "";
        fprintf(out, "%s%.*s%s", i ? " " : "", (int)(value - setting), setting, quote);
        for (; *value; value++)
            fprintf(out, *value == '"' ? "\"'%c'\"" : "%c", *value);
        fputs(quote, out);
    }
    for (int level = 0; interconnect->custom && level < GS_LEVELS; level++)
        if (interconnect->expected[level][0])
            fprintf(out, " expect=%s", interconnect->expected[level]);
    fclose(out);
    return text;
}

void gs_interconnect_apply(const gs_interconnect *interconnect)
{
    for (int i = 0; i < interconnect->count; i++) {
        char *setting = interconnect->settings[i], *equals = strchr(setting, '=');
        *equals = '\0';
        setenv(setting, equals + 1, true);
        *equals = '=';
    }
}
