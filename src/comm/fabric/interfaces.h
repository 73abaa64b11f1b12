/* Sets of network interfaces and RDMA ports, by name. */
#ifndef GS_COMM_FABRIC_INTERFACES_H
#define GS_COMM_FABRIC_INTERFACES_H

#include <stdbool.h>
#include <stddef.h>

/*
 * The names are sorted, with commas between them: "eth0,mlx5_2:1,mlx5_10:1". A device that NCCL's
 * log does not name is given by its network and its number in it, as in "libfabric/2".
 */
typedef struct {
    char names[256];
} gs_interfaces;

/* Adds each of the comma-separated `names` that the set lacks and has room for. */
void gs_interfaces_add(gs_interfaces *set, const char *names);

/* Whether the set holds `name`. An adapter, such as mlx5_0, stands for each of its ports. */
bool gs_interfaces_have(const gs_interfaces *set, const char *name);

/* Copies the names, and ends with "..." if they do not all fit. */
void gs_interfaces_format(const gs_interfaces *set, char *text, size_t size);

#endif
