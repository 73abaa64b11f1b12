/* Which library reads which variables, and so whether an interconnect can steer a transport. */
#ifndef GS_COMM_FABRIC_STEERING_H
#define GS_COMM_FABRIC_STEERING_H

#include "comm/fabric/interconnect.h"
#include "comm/transport/transport.h"

/* Fails if the interconnect has settings that choose a link, and the transport reads none of them.
 * Unless `this_mpi`, the settings of any MPI will do. Valid before MPI starts. */
gs_status gs_steering_check(const gs_interconnect *interconnect, gs_transport_kind transport,
                            bool this_mpi);

/* Fails for the name of a library's variable that is spelled so that the library ignores it. */
gs_status gs_steering_check_name(const char *name);

#endif
