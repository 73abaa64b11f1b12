/* test-minmax host|cuda [COUNT|huge]: seeded searches, in every key, direction and tile, against a
 * naive reference. `huge` searches over 2^31 or 2^32 elements, and needs 17 GiB on the GPU. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../unit/random.h"
#include "base/sizes.h"
#include "exit_on_error.h"
#include "gemmscale_config.h"
#include "kernels/element.h"
#include "kernels/minmax/minmax.h"
#if GS_HAVE_CUDA
#include "kernels/minmax/minmax_gpu.h"
#endif

enum { PALETTE = 4, GUARD = 64, SEARCH_KINDS = 2 * GS_KEY_COUNT };

/* Little-endian, so an element is the first bytes of its `bits`. */
typedef union {
    uint64_t bits;
    float f32;
    double f64;
} element;

static const gs_format floats[GS_KEY_COUNT] = {[GS_KEY_FP8] = {1, 1, 4, 3},
                                               [GS_KEY_F16] = {2, 1, 5, 10},
                                               [GS_KEY_BF16] = {2, 1, 8, 7},
                                               [GS_KEY_F32] = {4, 1, 8, 23},
                                               [GS_KEY_F64] = {8, 1, 11, 52}};

/* A long double holds every 64-bit integer. */
static long double value_of(gs_key key, uint64_t bits)
{
    int spare = 64 - 8 * gs_key_sizes[key];
    element one = {bits << spare >> spare};
    if (key <= GS_KEY_I64)
        return (long double)((int64_t)(bits << spare) >> spare);
    if (key <= GS_KEY_U64)
        return (long double)one.bits;
    if (key <= GS_KEY_BF16)
        return gs_decode_small(floats[key], (unsigned)one.bits);
    return key == GS_KEY_F32 ? one.f32 : one.f64;
}

static bool beats(const gs_minmax *job, uint64_t bits, uint64_t other_bits)
{
    long double value = value_of(job->key, bits), other = value_of(job->key, other_bits);
    if (isnan(value) || isnan(other))
        return !isnan(other);
    return job->largest ? value > other : value < other;
}

static uint64_t get(const gs_minmax *job, int64_t index)
{
    uint64_t bits = 0;
    size_t size = (size_t)gs_key_sizes[job->key];
    memcpy(&bits, (const char *)job->values + (size_t)index * size, size);
    return bits;
}

static void put(const gs_minmax *job, int64_t index, uint64_t bits)
{
    size_t size = (size_t)gs_key_sizes[job->key];
    memcpy((char *)job->values + (size_t)index * size, &bits, size);
}

static int64_t reference(const gs_minmax *job)
{
    int64_t best = 0;
    for (int64_t i = 1; i < job->count; i++)
        if (beats(job, get(job, i), get(job, best)))
            best = i;
    return best;
}

/* Zeros, infinities, the ends of the range, or anything; or their neighbours, such as NaNs. */
static uint64_t draw_special(uint64_t *state, gs_key key)
{
    uint64_t sign = (uint64_t)1 << (8 * gs_key_sizes[key] - 1);
    uint64_t infinity = sign - ((uint64_t)1 << floats[key].fraction_bits);
    uint64_t bits[] = {0, 0, infinity, sign - 1, scramble(~*state)};
    uint64_t chosen = bits[draw(state, 0, 4)];
    if (draw(state, 0, 1))
        chosen += (uint64_t)draw(state, -1, 1);
    return draw(state, 0, 1) ? chosen ^ sign : chosen;
}

static int64_t draw_place(uint64_t *state, int64_t count)
{
    int64_t anywhere = (int64_t)(scramble(~*state) % (uint64_t)count);
    int64_t places[] = {0, count - 1, count - 1 - anywhere % 20, anywhere, anywhere, anywhere};
    return places[draw(state, 0, 5)];
}

/* A few special values. The best, and those that tie with it, are in three places at most. */
static void fill_with_rare_winners(uint64_t *state, const gs_minmax *job)
{
    uint64_t palette[PALETTE], winners[PALETTE], losers[PALETTE];
    int colours = draw(state, 1, PALETTE), winner_count = 0, loser_count = 0;
    for (int i = 0; i < colours; i++) {
        palette[i] = draw_special(state, job->key);
        /* The other zero or NaN, or a value that only one bit sets apart. */
        if (i > 0 && draw(state, 0, 1)) {
            int top = 8 * gs_key_sizes[job->key] - 1;
            palette[i] = palette[i - 1] ^ (uint64_t)1 << gs_min(draw(state, 0, 2 * top), top);
        }
    }
    for (int i = 0; i < colours; i++) {
        bool loses = false;
        for (int other = 0; other < colours; other++)
            loses |= beats(job, palette[other], palette[i]);
        *(loses ? &losers[loser_count++] : &winners[winner_count++]) = palette[i];
    }
    for (int64_t i = 0; i < job->count; i++)
        put(job, i,
            loser_count ? losers[draw(state, 0, loser_count - 1)]
                        : winners[draw(state, 0, winner_count - 1)]);
    for (int left = draw(state, 1, 3); left > 0; left--) {
        int64_t place = draw_place(state, job->count);
        put(job, place, winners[draw(state, 0, winner_count - 1)]);
    }
}

static void fill(uint64_t *state, const gs_minmax *job)
{
    enum { ANY_BITS, NUMBERS, RISING, FALLING };
    int kind = draw(state, 0, 11);
    uint64_t start = *state;
    if (kind > FALLING) {
        fill_with_rare_winners(state, job);
        return;
    }
    for (int64_t i = 0; i < job->count; i++) {
        uint64_t bits = kind == FALLING ? start - (uint64_t)i : start + (uint64_t)i;
        bits = kind <= NUMBERS ? scramble(bits) : bits;
        put(job, i, kind != ANY_BITS && isnan(value_of(job->key, bits)) ? 0 : bits);
    }
}

static int count_fault(const gs_minmax *job, const char *where, int64_t found, int64_t wanted)
{
    if (found != wanted)
        fprintf(stderr, "test-minmax: %s: %s of %lld %s is at %lld, not %lld\n", where,
                job->largest ? "argmax" : "argmin", (long long)job->count, gs_key_names[job->key],
                (long long)wanted, (long long)found);
    return found != wanted;
}

static int run_on_host(gs_minmax job, int64_t guard, int64_t wanted)
{
    (void)guard;
    int64_t found = -1;
    job.index = &found;
    gs_host_minmax(&job);
    return count_fault(&job, "host", found, wanted);
}

#if GS_HAVE_CUDA
/* All searches share one scratch, which is cleared only once. */
static int run_every_tile(gs_minmax job, int64_t wanted)
{
    static void *scratch, *index;
    if (!scratch) {
        CHECK(cudaMalloc(&scratch, GS_MINMAX_SCRATCH_BYTES) || cudaMalloc(&index, sizeof wanted));
        CHECK(cudaMemset(scratch, 0, GS_MINMAX_SCRATCH_BYTES));
    }
    job.scratch = scratch;
    job.index = index;
    int faults = 0;
    for (job.tile = 0; job.tile < gs_minmax_tile_count; job.tile++) {
        int64_t found;
        CHECK(cudaMemset(index, 0xFF, sizeof found) || gs_gpu_minmax(&job, NULL));
        CHECK(cudaMemcpy(&found, index, sizeof found, cudaMemcpyDeviceToHost));
        faults += count_fault(&job, gs_minmax_tile_names[job.tile], found, wanted);
    }
    return faults;
}

static int run_on_gpu(gs_minmax job, int64_t guard, int64_t wanted)
{
    size_t bytes = (size_t)((job.count + guard) * gs_key_sizes[job.key]);
    void *values;
    CHECK(cudaMalloc(&values, bytes));
    CHECK(cudaMemcpy(values, job.values, bytes, cudaMemcpyHostToDevice));
    job.values = values;
    int faults = run_every_tile(job, wanted);
    CHECK(cudaFree(values));
    return faults;
}

/* In every key, an element of equal bytes grows with those bytes. Each winner lies before the last
 * one, and ties with it; most are so close that the same block or thread meets both. */
static int count_long_faults(uint64_t *state, gs_minmax job, char *values)
{
    enum { MIDDLE = 0x30 };
    int64_t size = gs_key_sizes[job.key], place = job.count - 1;
    int faults = 0;
    job.values = values;
    CHECK(cudaMemset(values, MIDDLE, (size_t)(job.count * size)));
    const int64_t gaps[] = {draw(state, 1, 99999), 65536 / size, job.count / 3, 4096 / size, 0};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; place -= gaps[i++]) {
        CHECK(cudaMemset(values + place * size, MIDDLE + (job.largest ? 1 : -1), (size_t)size));
        faults += run_every_tile(job, place);
    }
    return faults;
}

/* So long that every thread of every tile makes several rounds. */
static int check_long(int64_t most_bytes, int64_t most_count)
{
    enum { EXTRA = 1234567 };
    uint64_t state = 0;
    char *values;
    int faults = 0;
    CHECK(cudaMalloc((void **)&values, (size_t)(most_bytes + 8 * EXTRA)));
    for (int kind = 0; kind < SEARCH_KINDS; kind++) {
        gs_minmax job = {.key = (gs_key)(kind / 2), .largest = kind % 2};
        job.count = gs_min(most_bytes / gs_key_sizes[job.key], most_count) + EXTRA;
        faults += count_long_faults(&state, job, values);
    }
    CHECK(cudaFree(values));
    printf("long searches: %d faults\n", faults);
    return faults > 0;
}
#endif

/* Values beyond the end would often win. Without them, a memory checker sees reads there. */
static int check_random(int count, int (*run)(gs_minmax, int64_t, int64_t))
{
    int faults = 0;
    for (int number = 0; number < count; number++) {
        uint64_t state = (uint64_t)number;
        gs_minmax job = {.key = (gs_key)(number / 2 % GS_KEY_COUNT), .largest = number % 2};
        int most = 1 << draw(&state, 0, draw(&state, 0, 7) ? 15 : 18);
        job.count = draw(&state, 0, 3) ? draw(&state, most / 2 + 1, most) : most;
        int64_t guard = draw(&state, 0, 1) * GUARD;
        void *values = malloc((size_t)((job.count + guard) * gs_key_sizes[job.key]));
        CHECK(!values);
        job.values = values;
        fill(&state, &job);
        for (int64_t i = 0; i < guard; i++)
            put(&job, job.count + i, draw_special(&state, job.key));
        faults += run(job, guard, reference(&job));
        free(values);
    }
    printf("%d searches: %d faults\n", count, faults);
    return faults > 0;
}

int main(int argc, char **argv)
{
    const char *device = argc > 1 ? argv[1] : "", *amount = argc > 2 ? argv[2] : "2600";
    int count = (int)strtol(amount, NULL, 10);
    if (strcmp(device, "host") == 0 && count > 0)
        return check_random(count, run_on_host);
#if GS_HAVE_CUDA
    if (strcmp(device, "cuda") == 0 && count > 0)
        return check_random(count, run_on_gpu) || (argc == 2 && check_long(GS_GIB / 2, GS_GIB));
    if (strcmp(device, "cuda") == 0 && strcmp(amount, "huge") == 0)
        return check_long(16 * GS_GIB, 4 * GS_GIB);
#endif
    fprintf(stderr, "usage: test-minmax host [COUNT]%s\n",
            GS_HAVE_CUDA ? " | cuda [COUNT|huge]" : "");
    return 2;
}
