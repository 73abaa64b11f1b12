#include "run/setup/checkup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/text.h"
#include "comm/fabric/counters.h"
#include "comm/fabric/nccl_conf.h"
#include "run/setup/health.h"
#include "run/setup/wear.h"

typedef struct {
    const gs_session *session;
    const char *root;
    int ports, most_ports; /* active RDMA ports: this node's, and the most of any */
    uint64_t names, names_of_first;
} patient;

/* Returns the trouble and its cure, which the caller frees, or NULL. */
typedef char *check(const patient *p);

/* What an --interconnect sets is meant. */
static bool is_asked(const patient *p, const char *name)
{
    const gs_interconnect *asked = p->session->interconnect;
    for (int i = 0; i < asked->count; i++)
        if (gs_starts_with(asked->settings[i], name))
            return true;
    return false;
}

static char *nccl_held_back(const patient *p)
{
    static const char *const names[] = {
        "NCCL_MAX_NCHANNELS", "NCCL_MIN_NCHANNELS", "NCCL_MAX_CTAS",   "NCCL_MIN_CTAS",
        "NCCL_P2P_DISABLE",   "NCCL_SHM_DISABLE",   "NCCL_IB_DISABLE",
    };
    GS_AUTO_FREE char *found = gs_text_empty();
    char value[32];
    for (int i = 0; i < GS_COUNT(names); i++)
        if (gs_nccl_variable(names[i], value, sizeof value) && strtol(value, NULL, 0) > 0 &&
            !is_asked(p, names[i]))
            gs_text_join(&found, " ", "%s=%ld", names[i], strtol(value, NULL, 0));
    return found[0] ? gs_text_format("NCCL is bound by %s, which wins over --ctas and its own "
                                     "choice of path; unset that, here and in nccl.conf",
                                     found)
                    : NULL;
}

static char *stray_text(const patient *p)
{
    static const char *const prefixes[] = {"NCCL_", "UCX_", "FI_", "OMPI_MCA_"};
    (void)p;
    for (char **entry = environ; *entry; entry++)
        if (GS_ANY(gs_starts_with, *entry, prefixes) &&
            (strchr(*entry, '\r') || strstr(*entry, " #")))
            return gs_text_format("the value of %.*s holds a carriage return or a comment; save "
                                  "its file with Unix line ends, and comments on their own lines",
                                  (int)strcspn(*entry, "="), *entry);
    return NULL;
}

/* Values may differ by design, as for a NIC of each rank's own. */
static uint64_t nccl_names(void)
{
    uint64_t sum = 0;
    for (char **entry = environ; *entry; entry++)
        if (gs_starts_with(*entry, "NCCL_"))
            sum += gs_text_hash(0, gs_file_path("%.*s", (int)strcspn(*entry, "="), *entry).text);
    return sum;
}

static char *lost_variables(const patient *p)
{
    const char *exported = getenv("SLURM_EXPORT_ENV");
    if (p->names != p->names_of_first)
        return gs_text_format("the NCCL_ variables that are set are not rank 0's; pass them to "
                              "every node (mpirun -x, srun --export=ALL)");
    if (exported && gs_name_equal(exported, "none"))
        return gs_text_format("srun has inherited --export=NONE, so ranks lose the job's modules "
                              "and variables; use srun --export=ALL");
    return NULL;
}

static char *address_limit(const patient *p)
{
    (void)p;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return NULL;
    return gs_text_format("ulimit -v allows %s, which limits the sizes and can stop CUDA; lift it, "
                          "or keep a login node's from the job (sbatch --propagate=NONE)",
                          gs_format_bytes((int64_t)limit.rlim_cur).text);
}

static char *lock_limit(const patient *p)
{
    struct rlimit limit;
    if (p->ports == 0 || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= GS_GIB)
        return NULL;
    return gs_text_format("ulimit -l allows %s, too little for RDMA's buffers; set it to "
                          "unlimited, or use sbatch --propagate=NONE",
                          gs_format_bytes((int64_t)limit.rlim_cur).text);
}

static char *missing_ports(const patient *p)
{
    if (p->ports == p->most_ports)
        return NULL;
    return gs_text_format("the node has %d active RDMA ports, and another has %d; see ibstat "
                          "there, or leave the node out (sbatch --exclude)",
                          p->ports, p->most_ports);
}

static char *docker_bridge(const patient *p)
{
    char mpi[128];
    gs_mpi_version(mpi, sizeof mpi);
    if (p->session->world->nodes == 1 || p->ports > 0 || !strstr(mpi, "Open MPI") ||
        getenv("OMPI_MCA_btl_tcp_if_include") || getenv("OMPI_MCA_btl_tcp_if_exclude") ||
        !gs_file_exists(gs_file_path("%s/sys/class/net/docker0", p->root).text))
        return NULL;
    return gs_text_format("Open MPI's TCP may try docker0, and hang; set "
                          "OMPI_MCA_btl_tcp_if_exclude=lo,docker0");
}

static char *slingshot_settings(const patient *p)
{
    static const char *const wanted[][2] = {{"FI_CXI_DISABLE_HOST_REGISTER", "1"},
                                            {"FI_MR_CACHE_MONITOR", "userfaultfd"},
                                            {"NCCL_NET_GDR_LEVEL", "PHB"}};
    if (p->session->device.kind != GS_DEVICE_CUDA ||
        !gs_file_exists(gs_file_path("%s/sys/class/cxi/cxi0", p->root).text))
        return NULL;
    GS_AUTO_FREE char *missing = gs_text_empty();
    char value[64];
    for (int i = 0; i < GS_COUNT(wanted); i++)
        if (!gs_nccl_variable(wanted[i][0], value, sizeof value))
            gs_text_add(&missing, " %s=%s", wanted[i][0], wanted[i][1]);
    return missing[0]
               ? gs_text_format("on Slingshot NCCL may hang or miss GPUDirect; export%s", missing)
               : NULL;
}

static char *mig_slice(const patient *p)
{
    if (!p->session->telemetry.partitioned)
        return NULL;
    return gs_text_format("the GPU is a MIG slice, without an energy reading of its own; ask for "
                          "whole GPUs");
}

static char *slowed_gpu(const patient *p)
{
    enum { POWER_CAP = 2, SYNC_BOOST = 4 }; /* neither is a fault */
    double reasons = gs_telemetry_throttling(&p->session->telemetry);
    GS_AUTO_FREE char *names = gs_text_empty();
    for (int bit = 0; bit < GS_THROTTLE_BITS && reasons > 0; bit++)
        if ((uint64_t)reasons >> bit & 1 && bit != POWER_CAP && bit != SYNC_BOOST)
            gs_text_join(&names, ",", "%s", gs_throttle_name(bit).text);
    return names[0] ? gs_text_format("the GPU is throttled (%s) without any load; have the site "
                                     "check its cooling and power",
                                     names)
                    : NULL;
}

/* Collective. Takes `mine`, and logs the first rank's that has one. */
static gs_status tell(const gs_session *session, char *mine, int *warnings)
{
    char text[320] = "", (*all)[sizeof text];
    if (mine)
        GS_TEXT_SET(text, "%s", mine);
    free(mine);
    GS_TRY(gs_world_gather(session->world, text, sizeof text, &all));
    gs_rank_kind ill = {0};
    for (int r = 0; all && r < session->world->size; r++)
        if (all[r][0] && ill.count++ == 0)
            ill.first = r;
    if (ill.count > 0) {
        GS_AUTO_FREE char *name = gs_health_name(session, ill);
        gs_log("%s: %s", name, all[ill.first]);
        ++*warnings;
    }
    free(all);
    return GS_OK;
}

gs_status gs_checkup(const gs_session *session, const gs_wear *wear, const char *root,
                     int *warnings)
{
    static check *const checks[] = {
        nccl_held_back, stray_text,    lost_variables,     address_limit, lock_limit,
        missing_ports,  docker_bridge, slingshot_settings, mig_slice,     slowed_gpu};
    patient p = {session, root, .names = nccl_names()};
    gs_counters network;
    gs_counters_read(&network, root);
    for (int i = 0; i < network.count; i++)
        p.ports += network.items[i].path != GS_PATH_SOCKET && !network.items[i].down;
    double most = p.ports;
    p.names_of_first = p.names;
    GS_TRY(gs_world_max(session->world, &most, 1));
    GS_TRY(gs_world_broadcast(session->world, &p.names_of_first, sizeof p.names));
    p.most_ports = (int)most;
    for (int i = 0; i < GS_COUNT(checks); i++)
        GS_TRY(tell(session, checks[i](&p), warnings));
    for (int i = 0; i < GS_WEAR_KINDS; i++) {
        const gs_wear_kind *kind = &gs_wear_kinds[i];
        GS_TRY(tell(session,
                    kind->symptom && wear->of[i] > 0
                        ? gs_text_format("the GPU %s %s (%s %g); %s", session->device.pci,
                                         kind->symptom, kind->name, wear->of[i], kind->cure)
                        : NULL,
                    warnings));
    }
    return GS_OK;
}
