#include "comm/fabric/steering.h"

#include <ctype.h>
#include <mpi.h>
#include <string.h>

#include "base/text.h"
#include "comm/fabric/nccl_conf.h"

/* Who reads a variable. */
enum {
    BY_NCCL = 1,
    BY_OPEN_MPI = 2,
    BY_MPICH = 4, /* and all that derive from it */
    BY_INTEL_MPI = 8,
    BY_MVAPICH = 16,
    BY_UCX = 32,
    BY_LIBFABRIC = 64,
    BY_ANY_MPI = BY_OPEN_MPI | BY_MPICH | BY_INTEL_MPI | BY_MVAPICH | BY_UCX | BY_LIBFABRIC,
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Of NCCL's variables, these families bear on how data moves; NCCL_DEBUG, for one, does not. */
static bool steers_nccl(const char *name)
{
    static const char *const families[] = {
        "ALGO",  "BUFFSIZE",  "CGA",   "CHUNK",   "COLLNET",  "CONF", "CROSS",  "CTA",
        "CUMEM", "DMABUF",    "GDR",   "GRAPH",   "IB",       "LL",   "MAX_",   "MIN_",
        "MNNVL", "NCHANNELS", "NET",   "NSOCKS",  "NTHREADS", "NVB",  "NVL",    "P2P",
        "PAT_",  "PLUGIN",    "PROTO", "PXN",     "SHARP",    "SHM",  "SOCKET", "THREAD",
        "TOPO",  "TUNER",     "UCX",   "FASTRAK", "GPUDIRECT"};
    for (int i = 0; i < GS_COUNT(families); i++)
        if (starts_with(name, "NCCL_") && starts_with(name + strlen("NCCL_"), families[i]))
            return true;
    return false;
}

static const struct {
    const char *prefix;
    unsigned readers;
} prefixes[] = {{"OFI_NCCL_", BY_NCCL},   {"OMPI_MCA_", BY_OPEN_MPI}, {"MPICH_", BY_MPICH},
                {"MPIR_CVAR_", BY_MPICH}, {"I_MPI_", BY_INTEL_MPI},   {"MV2_", BY_MVAPICH},
                {"MVP_", BY_MVAPICH},     {"UCX_", BY_UCX},           {"FI_", BY_LIBFABRIC}};

/* `setting` is a name, or VAR=VALUE. */
static unsigned readers_of(const char *setting)
{
    for (int i = 0; i < GS_COUNT(prefixes); i++)
        if (starts_with(setting, prefixes[i].prefix))
            return prefixes[i].readers;
    return steers_nccl(setting) ? BY_NCCL : 0;
}

/* The libraries of this MPI, by what it says of itself. */
static unsigned mpi_libraries(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    if (strstr(version, "Open MPI") || strstr(version, "Spectrum"))
        return BY_OPEN_MPI | BY_UCX | BY_LIBFABRIC;
    if (strstr(version, "Intel(R) MPI")) /* its mlx provider is UCX */
        return BY_INTEL_MPI | BY_MPICH | BY_UCX | BY_LIBFABRIC;
    if (strstr(version, "CRAY MPICH"))
        return BY_MPICH | BY_LIBFABRIC;
    unsigned own = strstr(version, "MVAPICH") ? BY_MVAPICH | BY_MPICH : BY_MPICH;
    char *device = strstr(version, "Device");
    if (!device)
        return own | BY_UCX | BY_LIBFABRIC;
    device[strcspn(device, "\n")] = '\0';
    return own | (strstr(device, "ucx") ? BY_UCX : 0) | (strstr(device, "ofi") ? BY_LIBFABRIC : 0);
}

/* A plugin may put NCCL on libfabric, which nothing tells beforehand, or on UCX, if asked to. */
static unsigned nccl_libraries(void)
{
    char plugin[16], network[16];
    gs_nccl_variable("NCCL_PLUGIN_P2P", plugin, sizeof plugin);
    gs_nccl_variable("NCCL_NET", network, sizeof network);
    return BY_NCCL | BY_LIBFABRIC |
           (strcasestr(plugin, "ucx") || strcasestr(network, "ucx") ? BY_UCX : 0);
}

gs_status gs_steering_check(const gs_interconnect *interconnect, gs_transport_kind transport,
                            bool this_mpi)
{
    bool nccl = transport == GS_TRANSPORT_NCCL;
    unsigned of_mpi = this_mpi ? mpi_libraries() : BY_ANY_MPI;
    const char *ignored = NULL;
    for (int i = 0; i < interconnect->count; i++) {
        unsigned readers = readers_of(interconnect->settings[i]);
        if (readers & (nccl ? nccl_libraries() : of_mpi))
            return GS_OK;
        /* A preset that asks nothing of any MPI is only an expectation there. */
        if (!ignored && readers & (interconnect->custom ? BY_NCCL | BY_ANY_MPI : BY_ANY_MPI))
            ignored = interconnect->settings[i];
    }
    if (!ignored)
        return GS_OK;
    char library[128] = "NCCL";
    if (!nccl && this_mpi)
        gs_mpi_version(library, sizeof library);
    return GS_FAIL(GS_ERR_INPUT,
                   "--interconnect %s cannot steer the %s transport: %s does not read %.*s; give "
                   "its own settings, as in 'NAME:%s expect=%s', or choose another --transport",
                   interconnect->name, gs_transport_names[transport],
                   nccl || this_mpi ? library : "MPI", (int)strcspn(ignored, "="), ignored,
                   nccl                   ? "NCCL_SOCKET_IFNAME=eth0"
                   : of_mpi & BY_OPEN_MPI ? "OMPI_MCA_btl_tcp_if_include=eth0"
                                          : "VAR=VALUE",
                   nccl || of_mpi & BY_OPEN_MPI ? "eth0" : "PATH");
}

gs_status gs_steering_check_name(const char *name)
{
    char proper[128];
    gs_text_copy(proper, sizeof proper, name);
    for (char *c = proper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    /* Open MPI's parameters keep their own names, which have small letters. */
    size_t prefix = strlen("OMPI_MCA_");
    if (readers_of(proper) == BY_OPEN_MPI) {
        gs_text_copy(proper + prefix, sizeof proper - prefix, name + prefix);
        for (char *c = proper + prefix; *c && *c != '_'; c++)
            *c = (char)tolower((unsigned char)*c);
    }
    if (readers_of(proper) && strcmp(proper, name) != 0)
        return GS_FAIL(GS_ERR_INPUT, "nothing reads %s; did you mean %s?", name, proper);
    /* As they stand in Open MPI's own files. */
    static const char *const frameworks[] = {"btl", "pml", "mtl", "coll"};
    for (int i = 0; i < GS_COUNT(frameworks); i++)
        if (starts_with(name, frameworks[i]) && strcspn(name, "_") == strlen(frameworks[i]))
            return GS_FAIL(GS_ERR_INPUT, "nothing reads %s; did you mean OMPI_MCA_%s?", name, name);
    return GS_OK;
}
