#include "device/microbench_ops.h"

static gs_status flush(gs_device *device, void *memory, int64_t bytes)
{
    enum { SHORTEST_LINE = 64 };
    (void)device;
    const volatile char *lines = memory;
    for (int64_t at = 0; at < bytes; at += SHORTEST_LINE)
        (void)lines[at];
    return GS_OK;
}

static gs_status copy(gs_device *device, void *to, const void *from, int64_t bytes)
{
    (void)device;
    memcpy(to, from, (size_t)bytes);
    return GS_OK;
}

static gs_status permute_plainly(gs_device *device, const gs_pack *pack)
{
    (void)device;
    for (int64_t number = 0, elements = gs_permute_elements(pack); number < elements; number++)
        gs_permute_element(pack, number);
    return GS_OK;
}

static gs_status minmax(gs_device *device, const gs_minmax *job)
{
    (void)device;
    gs_host_minmax(job);
    return GS_OK;
}

static gs_status nbody(gs_device *device, const gs_nbody *job)
{
    (void)device;
    gs_host_nbody(job);
    return GS_OK;
}

static gs_status fill_keys(gs_device *device, const gs_keys *keys)
{
    (void)device;
    const gs_keys held = *keys; /* or every byte that is stored might have changed it */
    for (int64_t i = 0; i < held.count; i++)
        gs_keys_fill_one(&held, i);
    return GS_OK;
}

static gs_status count_differences(gs_device *device, const gs_fill *fill, int64_t *count)
{
    (void)device;
    int64_t row = fill->extent[fill->order - 1];
    *count = 0;
    for (int64_t number = 0; number < fill->elements; number += row)
        *count += gs_fill_differences(fill, number, row);
    return GS_OK;
}

static gs_status count_better(gs_device *device, const gs_keys *keys, bool largest, int64_t winner,
                              int64_t *count)
{
    (void)device;
    int64_t better = 0;
    for (int64_t i = 0; i < keys->count; i++)
        better += gs_keys_beats(keys, largest, i, winner);
    *count = better;
    return GS_OK;
}

const gs_microbench_ops gs_host_microbench_ops = {
    .flush = flush,
    .copy = copy,
    .permute_plainly = permute_plainly,
    .minmax = minmax,
    .nbody = nbody,
    .fill_keys = fill_keys,
    .count_differences = count_differences,
    .count_better = count_better,
};
