/* The fill and probe kernels on the CPU. */
#ifndef GS_KERNELS_CHECK_HOST_H
#define GS_KERNELS_CHECK_HOST_H

#include "kernels/args.h"

void gs_host_fill(const gs_fill *fill);
void gs_host_probe(const gs_probe *probe);

#endif
