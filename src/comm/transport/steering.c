#include "comm/transport/steering.h"

#include <mpi.h>
#include <string.h>

#include "base/text.h"
#include "comm/fabric/nccl_conf.h"
#include "comm/fabric/variables.h"

/* The libraries of this MPI, by what it says of itself. */
static unsigned mpi_libraries(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    MPI_Get_library_version(version, &length);
    if (strstr(version, "Open MPI") || strstr(version, "Spectrum"))
        return GS_READ_BY_OPEN_MPI | GS_READ_BY_UCX | GS_READ_BY_LIBFABRIC;
    if (strstr(version, "Intel(R) MPI")) /* its mlx provider is UCX */
        return GS_READ_BY_INTEL_MPI | GS_READ_BY_MPICH | GS_READ_BY_UCX | GS_READ_BY_LIBFABRIC;
    if (strstr(version, "CRAY MPICH"))
        return GS_READ_BY_MPICH | GS_READ_BY_LIBFABRIC;
    unsigned own =
        strstr(version, "MVAPICH") ? GS_READ_BY_MVAPICH | GS_READ_BY_MPICH : GS_READ_BY_MPICH;
    char *device = strstr(version, "Device");
    if (!device)
        return own | GS_READ_BY_UCX | GS_READ_BY_LIBFABRIC;
    device[strcspn(device, "\n")] = '\0';
    return own | (strstr(device, "ucx") ? GS_READ_BY_UCX : 0) |
           (strstr(device, "ofi") ? GS_READ_BY_LIBFABRIC : 0);
}

/* A plugin may put NCCL on libfabric, which nothing tells beforehand, or on UCX, if asked to. */
static unsigned nccl_libraries(void)
{
    char plugin[16], network[16];
    gs_nccl_variable("NCCL_PLUGIN_P2P", plugin, sizeof plugin);
    gs_nccl_variable("NCCL_NET", network, sizeof network);
    return GS_READ_BY_NCCL | GS_READ_BY_LIBFABRIC |
           (strcasestr(plugin, "ucx") || strcasestr(network, "ucx") ? GS_READ_BY_UCX : 0);
}

gs_status gs_steering_check(const gs_interconnect *interconnect, gs_transport_kind transport,
                            bool this_mpi)
{
    bool nccl = gs_transports[transport].library == GS_TRANSPORT_NCCL;
    unsigned of_mpi = this_mpi ? mpi_libraries() : GS_READ_BY_ANY_MPI;
    const char *ignored = NULL;
    for (int i = 0; i < interconnect->count; i++) {
        unsigned readers = gs_variable_readers(interconnect->settings[i]);
        if (readers & (nccl ? nccl_libraries() : of_mpi))
            return GS_OK;
        /* A preset that asks nothing of any MPI is only an expectation there. */
        if (!ignored && readers & (interconnect->custom ? GS_READ_BY_NCCL | GS_READ_BY_ANY_MPI
                                                        : GS_READ_BY_ANY_MPI))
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
                   nccl                           ? "NCCL_SOCKET_IFNAME=eth0"
                   : of_mpi & GS_READ_BY_OPEN_MPI ? "OMPI_MCA_btl_tcp_if_include=eth0"
                                                  : "VAR=VALUE",
                   nccl || of_mpi & GS_READ_BY_OPEN_MPI ? "eth0" : "PATH");
}
