/* The links that data can take, as a set, since ranks and channels need not agree. */
#ifndef GS_COMM_PATH_H
#define GS_COMM_PATH_H

#include <stdbool.h>
#include <stddef.h>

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
    GS_PATH_UNKNOWN,
} gs_path;
enum { GS_PATH_COUNT = GS_PATH_UNKNOWN + 1 };

typedef unsigned gs_paths;
#define GS_PATHS(path) (1U << (path))
/* Those that never leave a node. */
#define GS_LOCAL_PATHS (GS_PATHS(GS_PATH_P2P) | GS_PATHS(GS_PATH_SHM))

/* "net/ib+gdr", or several with commas between them. */
void gs_paths_format(gs_paths paths, char *text, size_t size);

/* Whether every known path is the one expected. net/ib+gdr is a net/ib, and any net/... a net;
 * net/ib-gdr asks for net/ib without GPUDirect. */
bool gs_paths_satisfy(gs_paths paths, const char *expected);

#endif
