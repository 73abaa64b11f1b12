/* Our own argmin and argmax. The first index wins a tie, and 0 equals -0. As in NumPy, the first
 * NaN wins over every number, in either direction. */
#ifndef GS_KERNELS_MINMAX_MINMAX_H
#define GS_KERNELS_MINMAX_MINMAX_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GS_KEY_I8,
    GS_KEY_I16,
    GS_KEY_I32,
    GS_KEY_I64,
    GS_KEY_U8,
    GS_KEY_U16,
    GS_KEY_U32,
    GS_KEY_U64,
    GS_KEY_FP8, /* E4M3 */
    GS_KEY_F16,
    GS_KEY_BF16,
    GS_KEY_F32,
    GS_KEY_F64,
} gs_key;
enum { GS_KEY_COUNT = GS_KEY_F64 + 1 };

extern const char *const gs_key_names[GS_KEY_COUNT]; /* i8 ... u64, fp8, f16, bf16, f32, f64 */
extern const int gs_key_sizes[GS_KEY_COUNT];

/*
 * The bytes of a GPU's scratch. It must be zero before the first call, and each call leaves it
 * ready for the next.
 */
enum { GS_MINMAX_SCRATCH_BYTES = 1 << 18 };

/*
 * One search. All pointers are to device memory. `values` starts on a 16-byte boundary, and `count`
 * is 1 or more.
 */
typedef struct {
    gs_key key;
    bool largest;
    const void *values;
    int64_t count;
    int64_t *index; /* the result */
    void *scratch;
    int tile; /* on a GPU, an index into gs_minmax_tile_names */
} gs_minmax;

/* Tile 0 is the default. Names go into rows and tuning files. */
extern const int gs_minmax_tile_count;
extern const char *const gs_minmax_tile_names[];

void gs_host_minmax(const gs_minmax *job);

#endif
