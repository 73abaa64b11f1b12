/* Reads what `study --from` needs from earlier results. */
#ifndef GS_STUDY_FROM_H
#define GS_STUDY_FROM_H

#include "plan/machine.h"

/* The least that a rank had on one device, in the results at `path`. */
typedef struct {
    gs_device_kind device;
    int64_t memory;
    double probed; /* bytes a second from another node, by the libraries' choice; or NaN */
} gs_study_earlier;

gs_status gs_study_from(const char *path, gs_device_kind device, gs_study_earlier *least);

#endif
