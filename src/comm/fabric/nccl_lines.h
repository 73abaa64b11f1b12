/* What the lines of NCCL's INFO log, and those of its network plugins, say of a rank's links. */
#ifndef GS_COMM_FABRIC_NCCL_LINES_H
#define GS_COMM_FABRIC_NCCL_LINES_H

#include <stdint.h>

#include "comm/fabric/path.h"

enum { GS_MAX_ADAPTERS = 64 };

/* A plugin's devices, by NCCL's numbers for them. */
typedef struct {
    char plugin[GS_PATH_MAX];
    struct {
        char names[64]; /* several where NCCL has joined ports */
        gs_paths path;
    } items[GS_MAX_ADAPTERS];
} gs_nccl_adapters;

/* One end of a connection through a network. */
typedef struct {
    uint64_t end; /* an identifier, which differs from the other end's in the lowest bit alone */
    gs_paths paths;
} gs_nccl_connection;

/* What the log has shown so far. It must start zeroed, and the caller frees `connections`. */
typedef struct {
    int channels;
    gs_nccl_adapters rdma, sockets;
    char provider[GS_PATH_MAX]; /* libfabric's */
    gs_nccl_connection *connections;
    int connection_count;
    gs_route route;          /* without the paths of `connections` */
    gs_interfaces ring_nics; /* the interfaces that collectives receive through */
    bool mnnvl;              /* a communicator lets NVLink leave the node */
    int domain_ranks;        /* in this rank's NVLink domain; 0 if unknown */
} gs_nccl_facts;

void gs_nccl_read_line(gs_nccl_facts *facts, const char *line);

/*
 * Returns the route of a rank whose node has `node_ranks` ranks, without the paths of
 * `connections`.
 */
gs_route gs_nccl_route(const gs_nccl_facts *facts, int node_ranks);

#endif
