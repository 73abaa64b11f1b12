/* One allocation that holds the buffers of every case of a run.
 *
 * A CUDA-aware MPI keeps its peers' buffers mapped, and does not learn that our static CUDA runtime
 * has freed one. With an allocation for each case, peers could then read a freed buffer, or its
 * memory could stay taken. None of these calls is collective. */
#ifndef GS_DEVICE_ARENA_H
#define GS_DEVICE_ARENA_H

#include "device/device.h"

/* Makes room for any plan whose buffers add up to `bytes`. Call it before the first case. Where the
 * memory cannot be had there is no arena, and the smaller cases can still run. */
void gs_arena_reserve(gs_device *device, int64_t bytes);
/* Returns the size of such an arena. */
int64_t gs_arena_size_for(int64_t bytes);
void gs_arena_free(gs_device *device);

/*
 * Takes a buffer from the arena, or allocates it separately if it does not fit. The caller returns
 * it with gs_arena_give_back. The arena is reused from its start once all buffers are back.
 */
gs_status gs_arena_take(gs_device *device, int64_t bytes, void **memory);
void gs_arena_give_back(gs_device *device, void *memory);

#endif
