/*
 * NVTX ranges, which name the program's work in Nsight Systems. They cost next to nothing without a
 * profiler, and do nothing in a build without CUDA's NVTX header.
 */
#ifndef GS_DEVICE_CUDA_NVTX_H
#define GS_DEVICE_CUDA_NVTX_H

/* Open and close a range on the calling thread. Ranges nest. */
void gs_nvtx_push(const char *name);
void gs_nvtx_pop(void);

#endif
