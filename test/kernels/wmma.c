/* test-wmma [COUNT|huge]: seeded products, by every tile and the plain version, against a naive
 * reference. Inputs are small integers, so results are exact. `huge` spreads each matrix in turn
 * over more than 2^32 elements, and needs 20 GiB on the GPU. */
#include <stdio.h>
#include <stdlib.h>

#include "../unit/random.h"
#include "base/sizes.h"
#include "exit_on_error.h"
#include "kernels/element.h"
#include "kernels/wmma/wmma_gpu.h"

enum { POISON = 0xFF }; /* bytes of a NaN in every type */
enum { LARGEST = 63, GUARD_ROWS = 2, GUARD_COLUMNS = 64 };
enum { A, B, C, NONE };

typedef struct {
    int m, n, k;
} shape;

typedef struct {
    int64_t rows, columns, ld, size;
    char *memory, *start; /* on the GPU */
    int32_t *values;      /* on the host, without gaps */
} matrix;

/* Poisoned, and on a 16-byte edge but often no wider one. Without guards the memory ends with the
 * last element's 16 bytes, which lets a memory checker see reads beyond them. It can be no
 * stricter, since it takes an asynchronous copy of fewer bytes for one of all 16. */
static matrix draw_matrix(uint64_t *state, int rows, int columns, int size, bool guarded, bool huge)
{
    int unit = 16 / size;
    matrix one = {rows, columns, gs_round_up(gs_max(columns, 1), unit), size, NULL, NULL, NULL};
    one.ld += unit * draw(state, 0, 2) + (huge ? 1 << 24 : 0);
    int64_t before = unit * draw(state, 1, 2) + (guarded ? GUARD_ROWS * one.ld : 0);
    int64_t after = guarded ? (rows + GUARD_ROWS) * one.ld : gs_max(rows - 1, 0) * one.ld + columns;
    size_t bytes = (size_t)(gs_round_up(before + after, unit) * size);
    CHECK(cudaMalloc((void **)&one.memory, bytes) || cudaMemset(one.memory, POISON, bytes));
    one.start = one.memory + before * size;
    one.values = calloc((size_t)(one.rows * columns + 1), sizeof *one.values);
    CHECK(!one.values);
    return one;
}

static void fill(uint64_t *state, const matrix *one, gs_type type)
{
    const gs_format format = {2, 1, gs_types[type].exponent_bits, gs_types[type].fraction_bits};
    size_t count = (size_t)(one->rows * one->columns), width = (size_t)one->columns * 2;
    if (count == 0)
        return;
    uint16_t *bits = malloc(count * sizeof *bits);
    CHECK(!bits);
    for (size_t i = 0; i < count; i++) {
        one->values[i] = draw(state, -LARGEST, LARGEST);
        bits[i] = (uint16_t)gs_encode_small(format, one->values[i]);
    }
    CHECK(cudaMemcpy2D(one->start, (size_t)one->ld * 2, bits, width, width, (size_t)one->rows,
                       cudaMemcpyHostToDevice));
    free(bits);
}

static void multiply(const matrix *a, const matrix *b, const matrix *c)
{
    for (int64_t i = 0; i < a->rows; i++)
        for (int64_t l = 0; l < a->columns; l++)
            for (int64_t j = 0; j < b->columns; j++)
                c->values[i * c->columns + j] +=
                    a->values[i * a->columns + l] * b->values[l * b->columns + j];
}

/* Looks at C and the guards round it, and poisons them again. Unless `written`, all is guard. */
static bool is_right(const matrix *c, bool written)
{
    int64_t width = gs_min(c->ld, c->columns + GUARD_COLUMNS), height = c->rows + 2 * GUARD_ROWS;
    size_t pitch = (size_t)c->ld * sizeof(float), row_bytes = (size_t)width * sizeof(float);
    char *top = c->start - GUARD_ROWS * pitch;
    union {
        float value;
        uint32_t bits;
    } *found = malloc(row_bytes * (size_t)height);
    CHECK(!found);
    CHECK(cudaMemcpy2D(found, row_bytes, top, pitch, row_bytes, (size_t)height,
                       cudaMemcpyDeviceToHost));
    CHECK(cudaMemset2D(top, pitch, POISON, row_bytes, (size_t)height));
    bool right = true;
    for (int64_t row = -GUARD_ROWS, i = 0; row < c->rows + GUARD_ROWS; row++) {
        for (int64_t column = 0; column < width; column++, i++) {
            if (written && row >= 0 && row < c->rows && column < c->columns)
                right &= found[i].value == (float)c->values[row * c->columns + column];
            else
                right &= found[i].bits == UINT32_MAX;
        }
    }
    free(found);
    return right;
}

/* A tile's name gives the shared memory that it needs. */
static bool gpu_can_run(gs_type type, int tile)
{
    int major, most_bytes;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    CHECK(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    if (tile == GS_WMMA_WARP)
        return major >= (type == GS_F16 ? 7 : 8);
    char *rest;
    long rows = strtol(gs_wmma_tile_names[tile], &rest, 10), columns = strtol(rest + 1, &rest, 10);
    long depth = strtol(rest + 1, &rest, 10), stages = strtol(rest + 1, &rest, 10);
    return major >= 8 && (rows + columns) * depth * stages * 2 <= most_bytes;
}

static int count_faults(uint64_t *state, gs_type type, shape size, int huge)
{
    bool guarded = draw(state, 0, 1);
    matrix a = draw_matrix(state, size.m, size.k, 2, guarded, huge == A);
    matrix b = draw_matrix(state, size.k, size.n, 2, guarded, huge == B);
    matrix c = draw_matrix(state, size.m, size.n, 4, true, huge == C);
    fill(state, &a, type);
    fill(state, &b, type);
    multiply(&a, &b, &c);
    gs_wmma job = {type, a.start, b.start, (float *)c.start, size.m, size.n, size.k,
                   a.ld, b.ld,    c.ld,    GS_WMMA_WARP};
    int faults = 0;
    for (; job.tile < gs_wmma_tile_count; job.tile++) {
        cudaError_t error = gs_gpu_wmma(&job, NULL);
        cudaError_t expected = gpu_can_run(type, job.tile) ? cudaSuccess : cudaErrorNotSupported;
        bool right = is_right(&c, error == cudaSuccess);
        if (right && error == expected)
            continue;
        fprintf(stderr, "test-wmma: %s %s returns %s, and C is %s, at m %d n %d k %d\n",
                job.tile == GS_WMMA_WARP ? "warp" : gs_wmma_tile_names[job.tile],
                gs_types[type].name, cudaGetErrorName(error), right ? "as expected" : "wrong",
                size.m, size.n, size.k);
        faults++;
    }
    CHECK(cudaFree(a.memory) || cudaFree(b.memory) || cudaFree(c.memory));
    free(a.values);
    free(b.values);
    free(c.values);
    return faults;
}

static int draw_extent(uint64_t *state)
{
    switch (draw(state, 0, 2)) {
    case 0:
        return draw(state, 1, 40);
    case 1:
        return 64 * draw(state, 1, 8) + draw(state, -1, 1);
    default:
        return draw(state, 1, 600);
    }
}

static int count_wrong_refusals(void)
{
    gs_wmma wide = {.type = GS_F32, .m = 1, .n = 1};
    gs_wmma no_tile = {.type = GS_F16, .m = 1, .n = 1, .tile = gs_wmma_tile_count};
    return (gs_gpu_wmma(&wide, NULL) != cudaErrorNotSupported) +
           (gs_gpu_wmma(&no_tile, NULL) != cudaErrorInvalidValue);
}

static int check_random(int count)
{
    /* The first has whole and cut tiles, and goes round every ring; the last has several bands. */
    static const shape fixed[] = {{261, 259, 333}, {1, 1, 1},     {130, 70, 0},
                                  {256, 256, 512}, {17, 9, 4001}, {4500, 530, 41}};
    int faults = count_wrong_refusals();
    for (int number = 0; number < count; number++) {
        uint64_t state = (uint64_t)number;
        shape size;
        size.m = draw_extent(&state);
        size.n = draw_extent(&state);
        size.k = draw_extent(&state);
        if (number / 2 < (int)(sizeof fixed / sizeof *fixed))
            size = fixed[number / 2];
        faults += count_faults(&state, number % 2 ? GS_BF16 : GS_F16, size, NONE);
    }
    printf("%d products: %d faults\n", count, faults);
    return faults > 0;
}

static int check_huge(void)
{
    uint64_t state = 0;
    int faults = 0;
    for (int huge = A; huge <= C; huge++)
        faults += count_faults(&state, GS_F16, (shape){300, 301, 302}, huge);
    printf("huge: %d faults\n", faults);
    return faults > 0;
}

int main(int argc, char **argv)
{
    const char *amount = argc > 1 ? argv[1] : "100";
    int count = (int)strtol(amount, NULL, 10);
    if (count > 0)
        return check_random(count);
    if (strcmp(amount, "huge") == 0)
        return check_huge();
    fputs("usage: test-wmma [COUNT|huge]\n", stderr);
    return 2;
}
