/* NCCL takes its variables from the environment, and those that are not set there from files. */
#ifndef GS_COMM_FABRIC_NCCL_CONF_H
#define GS_COMM_FABRIC_NCCL_CONF_H

#include <stdbool.h>
#include <stddef.h>

/* The value that NCCL will find for `name`: in the environment, else in $NCCL_CONF_FILE or
 * ~/.nccl.conf, else in /etc/nccl.conf. Without one, `value` is empty and the result false. */
bool gs_nccl_variable(const char *name, char *value, size_t size);

/* The channels of a communicator whose configuration asks for exactly `ctas`, since NCCL's
 * variables win over that. */
int gs_nccl_channels_for(int ctas);

#endif
