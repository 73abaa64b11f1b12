/* The links that data can take, as a set, since ranks and channels need not agree. */
#ifndef GS_COMM_FABRIC_PATH_H
#define GS_COMM_FABRIC_PATH_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"
#include "comm/fabric/interfaces.h"

/* Within a node, and between nodes. */
typedef enum { GS_INTRA, GS_INTER } gs_level;
enum { GS_LEVELS = GS_INTER + 1, GS_PATH_MAX = 32 };

/* A fabric's path with GPUDirect RDMA follows the plain one. */
typedef enum {
    GS_PATH_P2P,
    GS_PATH_SHM,
    GS_PATH_MNNVL, /* NVLink between nodes */
    GS_PATH_SOCKET,
    GS_PATH_IB,
    GS_PATH_IB_GDR,
    GS_PATH_ROCE,
    GS_PATH_ROCE_GDR,
    GS_PATH_EFA,
    GS_PATH_EFA_GDR,
    GS_PATH_SLINGSHOT,
    GS_PATH_SLINGSHOT_GDR,
    GS_PATH_PLUGIN, /* any other network, which goes by the name of NCCL's plugin for it */
    GS_PATH_PLUGIN_GDR,
    GS_PATH_UNKNOWN,
} gs_path;
enum { GS_PATH_COUNT = GS_PATH_UNKNOWN + 1 };

typedef unsigned gs_paths;
#define GS_PATHS(path) (1U << (path))

/* What carried a rank's data. */
typedef struct {
    gs_paths paths[GS_LEVELS];
    char plugin[GS_PATH_MAX - sizeof "net/+gdr" + 1];
    gs_interfaces interfaces;
    gs_interfaces nic;      /* its own, which it receives through; it may send through others */
    char nvlink_domain[48]; /* empty unless NVLink can leave the node */
} gs_route;

/* "net/ib+gdr", or several with commas between them. */
void gs_paths_format(gs_paths paths, const char *plugin, char *text, size_t size);

/* Whether a known path of those in `text` is not the one expected. net/ib+gdr is a net/ib, and any
 * net/... a net; net/ib-gdr asks for net/ib without GPUDirect. */
bool gs_paths_contradict(const char *text, const char *expected);

/* Reads what `expect=` may say of a path into its plain spelling. */
gs_status gs_path_parse(const char *text, char path[GS_PATH_MAX]);

#endif
