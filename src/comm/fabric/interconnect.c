#include "comm/fabric/interconnect.h"

#include <ctype.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"
#include "base/text_file.h"
#include "comm/fabric/assignments.h"
#include "comm/fabric/variables.h"
#include "comm/launcher.h"

enum { LONGEST_FILE = 1 << 16 };

/* Nothing forces a fabric: a node without it must still run its baseline, and the path is checked.
 */
#define NO_NODE_NVLINK "NCCL_MNNVL_ENABLE=0 "
#define NCCL_IB NO_NODE_NVLINK "NCCL_IB_DISABLE=0 "
#define NCCL_TCP NO_NODE_NVLINK "NCCL_IB_DISABLE=1 NCCL_NET_PLUGIN=none NCCL_NET=Socket "
#define NCCL_NO_LOCAL "NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1 NCCL_NVLS_ENABLE=0 "
#define NCCL_NVLINK "NCCL_P2P_DISABLE=0 NCCL_P2P_LEVEL=NVL "
#define UCX_NO_TCP "UCX_TLS=^tcp "

static const struct {
    const char *name, *settings, *for_mpi, *expected[GS_LEVELS];
} presets[] = {
    {"default", "", "", {"", ""}},
    {"nvlink", NCCL_NVLINK, "", {"p2p", ""}},
    /* 2 is NCCL's "where possible"; under 1, some releases fail on a node without the fabric. */
    {"mnnvl", NCCL_NVLINK "NCCL_MNNVL_ENABLE=2 NCCL_CUMEM_ENABLE=1", "", {"p2p", "p2p/mnnvl"}},
    /* NCCL would send through two NICs where they are faster than the way between the sockets. */
    {"shm",
     "NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=0 NCCL_NVLS_ENABLE=0 NCCL_NET_DISABLE_INTRA=1",
     "",
     {"shm", ""}},
    {"ib", NCCL_IB, UCX_NO_TCP, {"", "net/ib"}},
    {"ib-nogdr",
     NCCL_IB "NCCL_NET_GDR_LEVEL=LOC",
     UCX_NO_TCP "UCX_IB_GPU_DIRECT_RDMA=no",
     {"", "net/ib-gdr"}},
    {"roce", NCCL_IB, UCX_NO_TCP, {"", "net/roce"}},
    {"efa", NO_NODE_NVLINK "FI_PROVIDER=efa", "", {"", "net/efa"}},
    {"slingshot", NO_NODE_NVLINK "FI_PROVIDER=cxi", "", {"", "net/slingshot"}},
    {"tcp", NCCL_TCP, "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp", {"", "net/socket"}},
    {"ib-only", NCCL_IB NCCL_NO_LOCAL, "UCX_TLS=^tcp,sm,cuda_ipc", {"net/ib", "net/ib"}},
    {"tcp-only",
     NCCL_TCP NCCL_NO_LOCAL,
     "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp",
     {"net/socket", "net/socket"}},
};

/* A login node need not have the interface. A number tells it from a misspelled path. */
static bool names_interfaces(const char *text)
{
    if (strchr(text, '/') || (strncasecmp(text, "p2p", 3) == 0 && !isdigit((unsigned char)text[3])))
        return false;
    return strpbrk(text, "0123456789") || strcmp(text, "lo") == 0 || if_nametoindex(text);
}

/* What can leave a node is expected between nodes, and the rest within them. */
static gs_status expect(gs_interconnect *out, const char *text)
{
    if (names_interfaces(text)) {
        gs_interfaces *set = &out->interfaces[strcmp(text, "lo") == 0 ? GS_INTRA : GS_INTER];
        for (const char *c = text; *c; c++)
            if (!isalnum((unsigned char)*c) && !strchr("_-.:,", *c))
                return GS_FAIL(GS_ERR_INPUT, "expect takes a path, or interfaces as in ib0,ib1");
        if (strlen(set->names) + 1 + strlen(text) >= sizeof set->names)
            return GS_FAIL(GS_ERR_INPUT, "expect names too many interfaces");
        gs_interfaces_add(set, text);
        return GS_OK;
    }
    char path[GS_PATH_MAX];
    if (gs_path_parse(text, path) != GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "%s; a fabric with +gdr or -gdr; or an interface such as eth0",
                       gs_error());
    bool local =
        strcmp(path, "p2p") == 0 || strcmp(path, "p2p/ce") == 0 || strcmp(path, "shm") == 0;
    char *expected = out->expected[local ? GS_INTRA : GS_INTER];
    if (expected[0] && strcmp(expected, path) != 0)
        return GS_FAIL(GS_ERR_INPUT, "expect names both %s and %s %s; keep one", expected, path,
                       local ? "within a node" : "between nodes");
    gs_text_copy(expected, GS_PATH_MAX, path);
    return GS_OK;
}

static gs_status add_setting(void *context, const char *name, const char *value)
{
    gs_interconnect *out = context;
    if (strcasecmp(name, "expect") == 0)
        return expect(out, value);
    if (strncasecmp(name, "expect", strlen("expect")) == 0 ||
        gs_name_nearest(name, &(const char *){"expect"}, 1))
        return GS_FAIL(GS_ERR_INPUT, "nothing reads %s; did you mean expect?", name);
    GS_TRY(gs_variable_check_name(name));
    if (strpbrk(value, "\r\n"))
        return GS_FAIL(GS_ERR_INPUT, "the value of %s has a line break; remove it", name);
    size_t length = strlen(name);
    for (int i = 0; i < out->count; i++) {
        const char *earlier = out->settings[i];
        if (strncmp(earlier, name, length) != 0 || earlier[length] != '=')
            continue;
        /* A shell keeps the last value, and nccl.conf the first. */
        if (strcmp(earlier + length + 1, value) != 0)
            return GS_FAIL(GS_ERR_INPUT, "%s is given two values; keep one", name);
        return GS_OK;
    }
    GS_TRY(gs_grow(&out->settings, out->count, sizeof *out->settings));
    out->settings[out->count++] = gs_text_format("%s=%s", name, value);
    return GS_OK;
}

static gs_status add_preset(gs_interconnect *out, int preset)
{
    gs_text_copy(out->name, sizeof out->name, presets[preset].name);
    for (int level = 0; level < GS_LEVELS; level++)
        gs_text_copy(out->expected[level], GS_PATH_MAX, presets[preset].expected[level]);
    GS_TRY(gs_assignments_read(presets[preset].settings, false, add_setting, out));
    int for_all = out->count;
    GS_TRY(gs_assignments_read(presets[preset].for_mpi, false, add_setting, out));
    out->for_mpi = out->count - for_all;
    return GS_OK;
}

static gs_status add_file(gs_interconnect *out, const char *path)
{
    GS_AUTO_FREE char *text = NULL;
    GS_TRY(gs_text_file_read(path, &text));
    gs_status status = strlen(text) > LONGEST_FILE
                           ? GS_FAIL(GS_ERR_INPUT, "it is too long for a file of settings")
                           : gs_assignments_read(text, true, add_setting, out);
    if (status != GS_OK)
        return GS_FAIL(status, "%s: %s", path, gs_error());
    if (out->count == 0 && gs_launcher_find().rank == 0)
        gs_log("%s has no settings, so --interconnect %s steers nothing", path, out->name);
    return GS_OK;
}

#define UNNAMED                                                                                    \
    "write NAME:VAR=VALUE or NAME:@FILE; before the colon goes a name of up to %d letters, "       \
    "digits, '-', '_' and '.'"

gs_status gs_interconnect_parse(const char *spec, gs_interconnect *out)
{
    const char *colon = strchr(spec, ':'), *names[GS_COUNT(presets)];
    *out = (gs_interconnect){.custom = colon != NULL};
    for (int i = 0; i < GS_COUNT(presets); i++)
        names[i] = presets[i].name;
    int preset;
    if (!colon) {
        /* This avoids gs_name_find, whose message would print the settings. */
        if (strpbrk(spec, "=@"))
            return GS_FAIL(GS_ERR_INPUT, UNNAMED, (int)sizeof out->name - 1);
        GS_TRY(gs_name_find("interconnect", spec, names, GS_COUNT(names), &preset));
        return add_preset(out, preset);
    }

    size_t length = (size_t)(colon - spec);
    bool valid = isalnum((unsigned char)spec[0]) && length < sizeof out->name;
    for (size_t i = 0; i < length; i++)
        valid = valid && (isalnum((unsigned char)spec[i]) || strchr("-_.", spec[i]));
    if (!valid)
        return GS_FAIL(GS_ERR_INPUT, UNNAMED, (int)sizeof out->name - 1);
    memcpy(out->name, spec, length);
    /* Rows carry only the name, and a preset's would promise a check that is not made. */
    if (gs_name_find("interconnect", out->name, names, GS_COUNT(names), &preset) == GS_OK)
        return GS_FAIL(GS_ERR_INPUT, "%s is a preset; give your own settings another name",
                       out->name);
    if (colon[1] == '@')
        return add_file(out, colon + 2);
    return gs_assignments_read(colon + 1, false, add_setting, out);
}

void gs_interconnect_free(gs_interconnect *interconnect)
{
    for (int i = 0; i < interconnect->count; i++)
        free(interconnect->settings[i]);
    free(interconnect->settings);
    *interconnect = (gs_interconnect){0};
}

static char *settings_text(const gs_interconnect *interconnect, bool as_file)
{
    gs_text_stream stream;
    FILE *out = gs_text_open(&stream);
    const char *separator = as_file ? "\n" : " ";
    if (!as_file)
        fprintf(out, "%s:", interconnect->name);
    for (int i = 0; i < interconnect->count; i++) {
        fputs(i ? separator : "", out);
        gs_assignment_write(out, interconnect->settings[i]);
    }
    for (int level = 0; level < GS_LEVELS; level++) {
        if (interconnect->expected[level][0])
            fprintf(out, "%sexpect=%s", separator, interconnect->expected[level]);
        if (interconnect->interfaces[level].names[0])
            fprintf(out, "%sexpect=%s", separator, interconnect->interfaces[level].names);
    }
    fputs(as_file ? "\n" : "", out);
    return gs_text_close(&stream);
}

char *gs_interconnect_spec(const gs_interconnect *interconnect)
{
    return interconnect->custom ? settings_text(interconnect, false)
                                : gs_text_format("%s", interconnect->name);
}

char *gs_interconnect_file(const gs_interconnect *interconnect)
{
    return settings_text(interconnect, true);
}

void gs_interconnect_apply(const gs_interconnect *interconnect, bool mpi_carries_data)
{
    for (int i = 0; i < interconnect->count - (mpi_carries_data ? 0 : interconnect->for_mpi); i++) {
        char *setting = interconnect->settings[i], *equals = strchr(setting, '=');
        *equals = '\0';
        setenv(setting, equals + 1, true);
        *equals = '=';
    }
}
