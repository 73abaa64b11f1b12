#include "comm/fabric/variables.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Of NCCL's variables, these families bear on how data moves; NCCL_DEBUG, for one, does not. */
static bool steers_nccl(const char *name)
{
    static const char *const families[] = {
        "ALGO",  "BUFFSIZE",  "CGA",   "CHUNK",   "COLLNET",  "CONF", "CROSS",  "CTA",
        "CUMEM", "DMABUF",    "GDR",   "GRAPH",   "IB",       "LL",   "MAX_",   "MIN_",
        "MNNVL", "NCHANNELS", "NET",   "NSOCKS",  "NTHREADS", "NVB",  "NVL",    "P2P",
        "PAT_",  "PLUGIN",    "PROTO", "PXN",     "SHARP",    "SHM",  "SOCKET", "THREAD",
        "TOPO",  "TUNER",     "UCX",   "FASTRAK", "GPUDIRECT"};
    return gs_starts_with(name, "NCCL_") &&
           GS_ANY(gs_starts_with, name + strlen("NCCL_"), families);
}

static const struct {
    const char *prefix;
    unsigned readers;
} prefixes[] = {{"OFI_NCCL_", GS_READ_BY_NCCL},   {"OMPI_MCA_", GS_READ_BY_OPEN_MPI},
                {"MPICH_", GS_READ_BY_MPICH},     {"MPIR_CVAR_", GS_READ_BY_MPICH},
                {"I_MPI_", GS_READ_BY_INTEL_MPI}, {"MV2_", GS_READ_BY_MVAPICH},
                {"MVP_", GS_READ_BY_MVAPICH},     {"UCX_", GS_READ_BY_UCX},
                {"FI_", GS_READ_BY_LIBFABRIC}};

unsigned gs_variable_readers(const char *setting)
{
    for (int i = 0; i < GS_COUNT(prefixes); i++)
        if (gs_starts_with(setting, prefixes[i].prefix))
            return prefixes[i].readers;
    return steers_nccl(setting) ? GS_READ_BY_NCCL : 0;
}

gs_status gs_variable_check_name(const char *name)
{
    GS_AUTO_FREE char *proper = gs_text_format("%s", name);
    for (char *c = proper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    /* Open MPI's parameters keep their own names, which have lower-case letters. */
    size_t prefix = strlen("OMPI_MCA_");
    if (gs_variable_readers(proper) == GS_READ_BY_OPEN_MPI) {
        memcpy(proper + prefix, name + prefix, strlen(name + prefix) + 1);
        for (char *c = proper + prefix; *c && *c != '_'; c++)
            *c = (char)tolower((unsigned char)*c);
    }
    if (gs_variable_readers(proper) && strcmp(proper, name) != 0)
        return GS_FAIL(GS_ERR_INPUT, "nothing reads %s; did you mean %s?", name, proper);
    /* These are spelt as in Open MPI's own parameter files. */
    static const char *const frameworks[] = {"btl", "pml", "mtl", "coll"};
    for (int i = 0; i < GS_COUNT(frameworks); i++)
        if (gs_starts_with(name, frameworks[i]) && strcspn(name, "_") == strlen(frameworks[i]))
            return GS_FAIL(GS_ERR_INPUT, "nothing reads %s; did you mean OMPI_MCA_%s?", name, name);
    return GS_OK;
}
