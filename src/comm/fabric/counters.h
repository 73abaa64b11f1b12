/* The byte counters of this node's network interfaces and RDMA ports, and the path that they show.
 */
#ifndef GS_COMM_FABRIC_COUNTERS_H
#define GS_COMM_FABRIC_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "comm/fabric/interfaces.h"
#include "comm/fabric/path.h"

enum { GS_MAX_COUNTERS = 128 };

typedef struct {
    char name[40]; /* eth0, mlx5_0:1 */
    gs_path path;
    bool down;             /* a port that is not active; it still states a rate */
    int64_t bytes, errors; /* sent and received */
} gs_counter;

typedef struct {
    const char *root;
    int count;
    gs_counter items[GS_MAX_COUNTERS];
} gs_counters;

/* `root` is "" but in tests. What cannot be read is left out. */
void gs_counters_read(gs_counters *counters, const char *root);

/* Turns `counters` into their rise since `before`. */
void gs_counters_subtract(gs_counters *counters, const gs_counters *before);

/* The path of one level, over which this rank moved at least `bytes[level]`. The counters are the
 * whole node's, so this is `unknown` unless they have risen by about that much. */
gs_path gs_counters_path(const gs_counters *rise, const int64_t bytes[GS_LEVELS], gs_level level);

/* Whether `bytes` between nodes are enough to show in the counters, had they taken sockets. */
bool gs_counters_would_show(const gs_counters *rise, int64_t bytes);

/* The interfaces that carried a good part of their level's `bytes`. A bond, bridge or VLAN stands
 * for the interfaces beneath it. */
gs_interfaces gs_counters_busy(const gs_counters *rise, const int64_t bytes[GS_LEVELS]);

/* Those of `used` that are IP over InfiniBand. */
gs_interfaces gs_counters_over_infiniband(const gs_counters *counters, const gs_interfaces *used);

/* The rate of each interface and active port that states one: "mlx5_0:1 400 Gb/s, eth0 25 Gb/s". */
void gs_counters_rates(const char *root, char *text, size_t size);

#endif
