/* The ranks of a job, and the plain MPI that steers them. Matrix data goes through a transport.
 * Every call here is collective unless it says otherwise, and every wait has a deadline. */
#ifndef GS_COMM_WORLD_H
#define GS_COMM_WORLD_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#include "comm/heartbeat.h"

typedef struct {
    MPI_Comm all, node;
    int rank, size;
    int node_rank, node_size, nodes;
    int *node_of; /* for every rank, its node's first rank */
    char host[GS_HOST_MAX];
    gs_heartbeat *heartbeat;
    bool started;
    bool yields;         /* waits leave the core to others, which not every MPI does by itself */
    bool prints;         /* this process prints what all ranks would say alike */
    bool failure_shared; /* every rank knows of the latest failure */
} gs_world;

gs_status gs_world_open(gs_world *world, double timeout_s);
/* Its two halves, for work that needs a deadline and must come before MPI starts. */
gs_status gs_world_watch(gs_world *world, double timeout_s);
gs_status gs_world_join(gs_world *world, double timeout_s);

/* Prints the failure, if `status` is one, and shuts MPI down. Where only this rank knows of it,
 * this ends every rank and does not return. */
void gs_world_close(gs_world *world, gs_status status);

/* If any rank passes a failure, every rank gets the first one's status and message. */
gs_status gs_world_agree(gs_world *world, gs_status status);

gs_status gs_world_barrier(const gs_world *world);
gs_status gs_world_broadcast(const gs_world *world, void *data, int bytes); /* from rank 0 */
/* Replaces each value with the largest, or the sum, over all ranks. */
gs_status gs_world_max(const gs_world *world, double *values, int count);
gs_status gs_world_sum(const gs_world *world, double *values, int count);
gs_status gs_world_least(const gs_world *world, int64_t *value);

/* Every rank's bytes in rank order, for the caller to free: on rank 0 and NULL elsewhere; or on
 * every rank of each node, from that node. */
gs_status gs_world_gather(const gs_world *world, const void *mine, int bytes, void *all);
gs_status gs_node_gather(const gs_world *world, const void *mine, int bytes, void *all);

/* Between two ranks. */
gs_status gs_world_send(const gs_world *world, int to, const void *data, int bytes);
gs_status gs_world_receive(const gs_world *world, int from, void *data, int bytes);

/* Not collective, and valid before MPI starts. */
void gs_mpi_version(char *text, size_t size);

gs_status gs_mpi_checked(int error, const char *call);
#define GS_MPI(function, ...) gs_mpi_checked(function(__VA_ARGS__), #function)

#endif
