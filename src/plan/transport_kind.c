#include "plan/transport_kind.h"

const char *const gs_transport_names[GS_TRANSPORT_KINDS] = {"nccl", "mpi", "nccl-ce"};

const gs_transport_traits gs_transports[GS_TRANSPORT_KINDS] = {
    [GS_TRANSPORT_NCCL] = {GS_TRANSPORT_NCCL, .kernels = true},
    [GS_TRANSPORT_MPI] = {GS_TRANSPORT_MPI, .direct = true},
    [GS_TRANSPORT_NCCL_CE] = {GS_TRANSPORT_NCCL, .kernels = true, .copy_engines = true},
};
