/* Which transports a command line asks for, and whether its interconnect can steer them. */
#ifndef GS_OPTIONS_TRANSPORTS_H
#define GS_OPTIONS_TRANSPORTS_H

#include "options/sweep.h"

/* Whether MPI will carry data, as far as the command line tells. That is all that a rank knows
 * before MPI starts. */
bool gs_arguments_name_mpi(const gs_arguments *arguments, gs_device_kind device);

bool gs_sweep_uses(const gs_sweep *sweep, gs_transport_kind transport, gs_device_kind device);

/*
 * Fails unless the interconnect can steer every transport that the sweep uses on such a device.
 * `other_build` says that another build will run the sweep, so that this build's MPI does not
 * matter.
 */
gs_status gs_sweep_check_steering(const gs_interconnect *interconnect,
                                  const gs_arguments *arguments, const gs_sweep *sweep,
                                  gs_device_kind device, bool other_build);

#endif
