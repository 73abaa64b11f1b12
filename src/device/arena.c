#include "device/arena.h"

#include "plan/plan.h"

#define ALIGNMENT (4 * GS_KIB)

int64_t gs_arena_size_for(int64_t bytes)
{
    return gs_round_up(bytes, ALIGNMENT) + GS_MAX_BUFFERS * ALIGNMENT;
}

void gs_arena_reserve(gs_device *device, int64_t bytes)
{
#ifdef __SANITIZE_ADDRESS__
    return; /* it could not tell one buffer from the next */
#endif
    bytes = gs_arena_size_for(bytes);
    if (bytes <= device->arena.bytes)
        return;
    gs_arena_free(device);
    void *memory;
    if (device->ops->allocate(device, bytes, false, &memory) == GS_OK)
        device->arena = (gs_arena){memory, .bytes = bytes};
}

void gs_arena_free(gs_device *device)
{
    if (device->arena.release)
        device->arena.release(device->arena.owner, device->arena.memory);
    else if (device->arena.memory)
        device->ops->release(device, false, device->arena.memory);
    device->arena = (gs_arena){0};
}

gs_status gs_arena_take(gs_device *device, int64_t bytes, void **memory)
{
    gs_arena *arena = &device->arena;
    if (!arena->memory || bytes > arena->bytes - arena->used)
        return device->ops->allocate(device, bytes, false, memory);
    *memory = arena->memory + arena->used;
    arena->used += gs_round_up(bytes, ALIGNMENT);
    arena->buffers++;
    return GS_OK;
}

void gs_arena_give_back(gs_device *device, void *memory)
{
    gs_arena *arena = &device->arena;
    if (!arena->memory || (uintptr_t)memory - (uintptr_t)arena->memory >= (uintptr_t)arena->bytes)
        device->ops->release(device, false, memory);
    else if (--arena->buffers == 0)
        arena->used = 0;
}
