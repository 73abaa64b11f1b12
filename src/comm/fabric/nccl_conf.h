/* Finds the values of NCCL's variables as NCCL does: in the environment, and then in its files. */
#ifndef GS_COMM_FABRIC_NCCL_CONF_H
#define GS_COMM_FABRIC_NCCL_CONF_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Finds the value that NCCL will find for `name`: in the environment, else in $NCCL_CONF_FILE or
 * ~/.nccl.conf, else in /etc/nccl.conf. Without one, `value` is empty and the result false.
 */
bool gs_nccl_variable(const char *name, char *value, size_t size);

/*
 * Returns the channels that a communicator gets if its configuration asks for exactly `ctas`. The
 * two can differ, since NCCL's variables win over the configuration.
 */
int gs_nccl_channels_for(int ctas);

#endif
