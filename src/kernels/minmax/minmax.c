#include "kernels/minmax/minmax.h"

#include "kernels/minmax/minmax_plan.h"

/* The key, its name and size, whether it has a sign, and a float's greatest magnitude. */
#define KEYS(X)                                                                                    \
    X(I8, "i8", 1, true, 0)                                                                        \
    X(I16, "i16", 2, true, 0)                                                                      \
    X(I32, "i32", 4, true, 0)                                                                      \
    X(I64, "i64", 8, true, 0)                                                                      \
    X(U8, "u8", 1, false, 0)                                                                       \
    X(U16, "u16", 2, false, 0)                                                                     \
    X(U32, "u32", 4, false, 0)                                                                     \
    X(U64, "u64", 8, false, 0)                                                                     \
    X(FP8, "fp8", 1, true, 0x7E)                                                                   \
    X(F16, "f16", 2, true, 0x7C00)                                                                 \
    X(BF16, "bf16", 2, true, 0x7F80)                                                               \
    X(F32, "f32", 4, true, 0x7F800000)                                                             \
    X(F64, "f64", 8, true, 0x7FF0000000000000)

#define KEY_NAME(key, name, ...) [GS_KEY_##key] = name,
#define KEY_SIZE(key, name, size, ...) [GS_KEY_##key] = size,
#define KEY_FORMAT(key, name, size, ...) [GS_KEY_##key] = {__VA_ARGS__},
const char *const gs_key_names[GS_KEY_COUNT] = {KEYS(KEY_NAME)};
const int gs_key_sizes[GS_KEY_COUNT] = {KEYS(KEY_SIZE)};
static const struct {
    bool has_sign;
    uint64_t last_number;
} formats[GS_KEY_COUNT] = {KEYS(KEY_FORMAT)};

#define TILES(X) X(512, 2) X(1024, 1) X(256, 4) X(512, 8)

#define TILE(threads, blocks) {threads, blocks},
#define TILE_NAME(threads, blocks) #threads "x" #blocks,
const gs_minmax_tile gs_minmax_tiles[] = {TILES(TILE)};
const char *const gs_minmax_tile_names[] = {TILES(TILE_NAME)};
const int gs_minmax_tile_count = sizeof gs_minmax_tiles / sizeof *gs_minmax_tiles;

gs_ranking gs_ranking_of(gs_key key, bool largest)
{
    uint64_t sign = (uint64_t)1 << (8 * gs_key_sizes[key] - 1), all = sign | (sign - 1);
    if (formats[key].last_number)
        return (gs_ranking){largest ? 0 : sign, formats[key].last_number};
    return (gs_ranking){(formats[key].has_sign ? sign : 0) ^ (largest ? 0 : all), 0};
}
