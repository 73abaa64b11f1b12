/* bench-permute [CASES [SEED]]: the permute's speed as a share of a device copy's, timed side by
 * side, on CASES seeded random permutations for each element size; then the packs that end a
 * contraction, and some sums. Shares count bytes read and written.
 *
 * Orders take turns from 2 to 6. The permutation is uniform among all but the identity. The size
 * is uniform from 200 to 400 MiB, and each extent's logarithm has a weight uniform from 1 to 10. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../test/kernels/exit_on_error.h"
#include "base/sizes.h"
#include "kernels/check/launchers.h"
#include "kernels/pack/pack_gpu.h"

enum { MAX_ORDER = 6, REPEATS = 7, SAMPLES = 200, PERIOD = 1000003 };

#define BUFFER_BYTES (640 * GS_MIB)
#define WORKSPACE_BYTES (8 * GS_MIB)

typedef struct {
    char *from, *to;
    void *workspace;
    cudaEvent_t start, end;
} bench;

/* The source's indices are 0, 1, ..., slowest first. Those that the target lacks are summed. */
typedef struct {
    gs_type from_type, to_type;
    double beta;
    int order, to_order;
    int64_t extent[MAX_ORDER];
    uint8_t to_index[MAX_ORDER];
} task;

static double uniform(uint64_t *state)
{
    *state = gs_random_bits(*state, 0);
    return (double)(*state >> 11) * 0x1p-53;
}

static task draw_task(uint64_t *state, gs_type type, int order)
{
    task one = {type, type, 0, order, order, {0}, {0}};
    for (bool moved = false; !moved;) {
        for (int d = 0; d < order; d++) {
            int other = (int)(uniform(state) * (d + 1));
            one.to_index[d] = one.to_index[other];
            one.to_index[other] = (uint8_t)d;
            moved = moved || other != d;
        }
    }
    double elements = 200 * GS_MIB * (1 + uniform(state)) / gs_types[type].size;
    double weight[MAX_ORDER] = {0}, total = 0, left = elements;
    int longest = 0;
    for (int d = 0; d < order; d++) {
        total += weight[d] = 1 + 9 * uniform(state);
        longest = weight[d] > weight[longest] ? d : longest;
    }
    for (int d = 0; d < order; d++) {
        one.extent[d] = d == longest ? 1 : gs_max(2, llround(pow(elements, weight[d] / total)));
        left /= (double)one.extent[d];
    }
    one.extent[longest] = (int64_t)ceil(left);
    return one;
}

static gs_view view_of(const task *one, bool is_target)
{
    gs_view view = {.type = is_target ? one->to_type : one->from_type,
                    .order = is_target ? one->to_order : one->order};
    int64_t stride = 1;
    for (int d = view.order - 1; d >= 0; d--) {
        view.index[d] = is_target ? one->to_index[d] : (uint8_t)d;
        view.extent[d] = one->extent[view.index[d]];
        view.stride[d] = stride;
        stride *= view.extent[d];
    }
    return view;
}

/* The source repeats a prime number of random elements. */
static gs_scalar source_at(gs_type type, int64_t offset)
{
    return gs_random_element(gs_format_of(type), 1, offset % PERIOD);
}

static void fill_source(const bench *on, gs_type type)
{
    static gs_scalar pattern[PERIOD];
    int64_t size = gs_types[type].size;
    for (int64_t i = 0; i < PERIOD; i++)
        gs_store(gs_format_of(type), (char *)pattern + i * size, source_at(type, i));
    CHECK(cudaMemcpy(on->from, pattern, (size_t)(PERIOD * size), cudaMemcpyHostToDevice));
    for (int64_t done = PERIOD * size; done < BUFFER_BYTES; done *= 2)
        CHECK(cudaMemcpy(on->from + done, on->from, (size_t)gs_min(done, BUFFER_BYTES - done),
                         cudaMemcpyDeviceToDevice));
}

static void run_task(const bench *on, const task *one)
{
    gs_view from = view_of(one, false), to = view_of(one, true);
    if (one->to_order < one->order) {
        gs_sum sum = gs_sum_of(&from, on->from, &to, on->to);
        CHECK(gs_gpu_sum(&sum, on->workspace, WORKSPACE_BYTES, NULL));
    } else {
        gs_pack pack = gs_pack_of(&from, on->from, &to, on->to, (gs_scalar){one->beta, 0});
        CHECK(gs_gpu_pack(&pack, NULL));
    }
}

static int64_t bytes_of(const task *one, bool is_target)
{
    gs_view view = view_of(one, is_target);
    return gs_view_elements(&view) * gs_types[view.type].size;
}

static void run_copy(const bench *on, const task *one)
{
    CHECK(cudaMemcpyAsync(on->to, on->from, (size_t)bytes_of(one, false), cudaMemcpyDeviceToDevice,
                          NULL));
}

/* The mean of runs that follow each other, and an untimed one, without a pause. */
static double milliseconds(const bench *on, const task *one,
                           void (*run)(const bench *, const task *))
{
    run(on, one);
    CHECK(cudaEventRecord(on->start, NULL));
    for (int i = 0; i < REPEATS; i++)
        run(on, one);
    float elapsed;
    CHECK(cudaEventRecord(on->end, NULL) || cudaEventSynchronize(on->end));
    CHECK(cudaEventElapsedTime(&elapsed, on->start, on->end));
    return elapsed / REPEATS;
}

static void check_pack(const bench *on, const task *one)
{
    gs_view from = view_of(one, false), to = view_of(one, true);
    gs_format format = gs_format_of(to.type);
    CHECK(cudaMemset(on->to, one->beta == 0 ? 0xFF : 0, (size_t)bytes_of(one, true)));
    run_task(on, one);
    uint64_t elements = (uint64_t)gs_view_elements(&to);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        int64_t at = (int64_t)(i == 0 ? elements - 1 : gs_random_bits(2, i) % elements), source = 0;
        for (int d = 0; d < to.order; d++)
            source += at / to.stride[d] % to.extent[d] * from.stride[to.index[d]];
        gs_scalar bits, wanted = source_at(from.type, source);
        CHECK(cudaMemcpy(&bits, on->to + at * format.size, (size_t)format.size,
                         cudaMemcpyDeviceToHost));
        gs_scalar found = gs_load(format, &bits);
        CHECK(found.re != gs_round_to(format, wanted.re) || found.im != wanted.im);
    }
}

static double measure(const bench *on, const task *one)
{
    int64_t read = bytes_of(one, false), written = bytes_of(one, true);
    CHECK(read > BUFFER_BYTES);
    if (one->to_order == one->order)
        check_pack(on, one);
    double time = milliseconds(on, one, run_task), copy_time = milliseconds(on, one, run_copy);
    double rate = (double)(read + written * (one->beta == 0 ? 1 : 2)) / time;
    double share = rate / (2 * (double)read / copy_time);
    printf("%.3f %5.0f GB/s  %-4s to %-4s beta %g  %.*s->", share, rate * 1e-6,
           gs_types[one->from_type].name, gs_types[one->to_type].name, one->beta, one->order,
           "abcdef");
    for (int d = 0; d < one->to_order; d++)
        putchar('a' + one->to_index[d]);
    for (int d = 0; d < one->order; d++)
        printf("%c%lld", d == 0 ? ' ' : 'x', (long long)one->extent[d]);
    putchar('\n');
    return share;
}

static void measure_random(const bench *on, gs_type type, int cases, uint64_t seed)
{
    uint64_t state = gs_random_bits(seed, type);
    double logarithms = 0, worst = INFINITY;
    fill_source(on, type);
    for (int i = 0; i < cases; i++) {
        task one = draw_task(&state, type, 2 + i % (MAX_ORDER - 1));
        double share = measure(on, &one);
        logarithms += log(share);
        worst = fmin(worst, share);
    }
    printf("%d-byte elements: geometric mean %.3f, worst %.3f, of %d cases\n\n",
           gs_types[type].size, exp(logarithms / cases), worst, cases);
}

static void measure_fixed(const bench *on, gs_type from_type, gs_type to_type, double beta)
{
    static const uint8_t orders[][4] = {{0, 2, 1, 3}, {2, 0, 3, 1}, {1, 3, 0, 2}, {3, 2, 1, 0}};
    fill_source(on, from_type);
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        task one = {from_type, to_type, beta, 4, 4, {72, 72, 72, 72}, {0}};
        memcpy(one.to_index, orders[i], sizeof *orders);
        measure(on, &one);
    }
}

static void measure_sums(const bench *on, gs_type type)
{
    static const int64_t extents[][3] = {{1, 60000000, 1}, {1, 20000000, 3}, {1, 8000, 8000},
                                         {8000, 8000, 1},  {300, 700, 300},  {6000000, 9, 1}};
    fill_source(on, type);
    for (size_t i = 0; i < sizeof extents / sizeof *extents; i++) {
        task one = {type, type, 0, 3, 2, {extents[i][0], extents[i][1], extents[i][2]}, {0, 2}};
        measure(on, &one);
    }
}

int main(int argc, char **argv)
{
    static const gs_type types[] = {GS_F64, GS_F32, GS_F16, GS_FP8, GS_CF64};
    int cases = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 100;
    uint64_t seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    CHECK(cases < 1);
    bench on;
    CHECK(cudaMalloc((void **)&on.from, BUFFER_BYTES) || cudaMalloc((void **)&on.to, BUFFER_BYTES));
    CHECK(cudaMalloc(&on.workspace, WORKSPACE_BYTES));
    CHECK(cudaEventCreate(&on.start) || cudaEventCreate(&on.end));
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        measure_random(&on, types[i], cases, seed);
    for (int beta = 0; beta <= 1; beta++) {
        measure_fixed(&on, GS_F64, GS_F64, beta);
        measure_fixed(&on, GS_F32, GS_F32, beta);
        measure_fixed(&on, GS_F32, GS_F16, beta);
        measure_fixed(&on, GS_F32, GS_BF16, beta);
    }
    measure_sums(&on, GS_F64);
    measure_sums(&on, GS_F32);
    measure_sums(&on, GS_BF16);
    return 0;
}
