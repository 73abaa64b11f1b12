/* test-pack host|cuda [COUNT|huge]: seeded random packs and sums against a naive reference.
 * `huge` samples results of over 2^32 elements instead, and needs 10 GiB on the GPU. */
#include <stdio.h>
#include <stdlib.h>

#include "../unit/random.h"
#include "base/sizes.h"
#include "exit_on_error.h"
#include "gemmscale_config.h"
#include "kernels/check/host.h"
#include "kernels/pack/pack.h"
#include "kernels/pack/sum.h"
#if GS_HAVE_CUDA
#include "kernels/check/launchers.h"
#include "kernels/pack/pack_gpu.h"
#endif

enum { POISON = 0xFF }; /* bytes of a NaN in every type */

typedef struct {
    gs_view view;
    char *data;
    size_t bytes;
} tensor;

typedef struct {
    bool sums;
    tensor from, to;
    gs_scalar beta;
    int64_t workspace_bytes;
} trial;

static bool one_in(uint64_t *state, int n)
{
    return draw(state, 1, n) == 1;
}

static void shuffle(uint64_t *state, uint8_t *items, int count)
{
    for (int i = 1; i < count; i++) {
        int other = draw(state, 0, i);
        uint8_t held = items[i];
        items[i] = items[other];
        items[other] = held;
    }
}

static char *element_at(const tensor *one, const int64_t *at)
{
    int64_t offset = one->view.offset;
    for (int d = 0; d < one->view.order; d++) {
        if (at[one->view.index[d]] >= one->view.extent[d])
            return NULL;
        offset += at[one->view.index[d]] * one->view.stride[d];
    }
    return one->data + offset * gs_types[one->view.type].size;
}

/* Steps `at`, which goes by index, through the view. Returns false after the last element. */
static bool advance(const gs_view *view, int64_t *at)
{
    for (int d = view->order - 1; d >= 0; d--) {
        if (++at[view->index[d]] < view->extent[d])
            return true;
        at[view->index[d]] = 0;
    }
    return false;
}

/* Multiples of 2^-30 have exact sums in double precision, and in no narrower one. */
static void fill(uint64_t *state, const tensor *one)
{
    int64_t at[GS_MAX_ORDER] = {0};
    if (gs_view_elements(&one->view) == 0)
        return;
    do {
        *state = scramble(*state);
        gs_scalar value = {(int32_t)*state * 0x1p-30, (int32_t)(*state >> 32) * 0x1p-30};
        gs_store(gs_format_of(one->view.type), element_at(one, at), value);
    } while (advance(&one->view, at));
}

/* Poisoned memory for the indices below `order`, with index 0 fastest if `keeps_fastest`. */
static tensor draw_tensor(uint64_t *state, gs_type type, int order, const int64_t *extents,
                          bool keeps_fastest)
{
    tensor one = {.view = {.type = type, .conjugate = one_in(state, 4), .order = order}};
    uint8_t by_speed[GS_MAX_ORDER];
    int64_t strides[GS_MAX_ORDER], span = one_in(state, 16) ? 2 : 1;
    for (int i = 0; i < order; i++)
        one.view.index[i] = by_speed[i] = (uint8_t)i;
    shuffle(state, one.view.index, order);
    shuffle(state, by_speed + keeps_fastest, order - keeps_fastest);
    bool has_gaps = one_in(state, 2);
    for (int i = 0; i < order; i++) {
        int64_t extent = extents[by_speed[i]];
        strides[by_speed[i]] = extent == 1 ? draw(state, 0, 1 << 30) : span;
        span *= gs_max(extent, 1);
        if (has_gaps && one_in(state, 2))
            span += draw(state, 1, 3) * (one_in(state, 2) ? 1 : 16);
    }
    for (int d = 0; d < order; d++) {
        one.view.extent[d] = extents[one.view.index[d]];
        one.view.stride[d] = strides[one.view.index[d]];
    }
    one.view.offset = one_in(state, 2) ? 64 : draw(state, 1, 63);
    one.bytes = (size_t)((one.view.offset + span + 64) * gs_types[type].size);
    one.data = malloc(one.bytes);
    CHECK(!one.data);
    memset(one.data, POISON, one.bytes);
    return one;
}

static int draw_extents(uint64_t *state, int64_t *extents, int most_doublings)
{
    int order = one_in(state, 5) ? draw(state, 1, GS_MAX_ORDER) : draw(state, 2, 5);
    int doublings = one_in(state, 5) ? draw(state, 0, 10) : draw(state, 11, most_doublings);
    bool round = one_in(state, 4);
    for (int i = 0; i < order; i++)
        extents[i] = 1;
    for (int i = 0; i < doublings; i++)
        extents[draw(state, 0, order - 1)] *= 2;
    for (int i = 0; i < order && !round; i++)
        extents[i] += draw(state, -(int)extents[i] / 3, (int)extents[i] / 2);
    return order;
}

static trial draw_pack(uint64_t *state, int most_doublings)
{
    static const gs_scalar betas[] = {{1, 0}, {-0.5, 0}, {0.25, -2}};
    int64_t extents[GS_MAX_ORDER], from_extents[GS_MAX_ORDER];
    int order = draw_extents(state, extents, most_doublings);
    gs_type type = (gs_type)draw(state, 0, GS_TYPE_COUNT - 1), from_type = type;
    if (one_in(state, 3))
        from_type = one_in(state, 2) ? GS_F32 : (gs_type)draw(state, 0, GS_TYPE_COUNT - 1);
    bool pads = one_in(state, 4), keeps_fastest = one_in(state, 4);
    for (int i = 0; i < order; i++)
        from_extents[i] =
            gs_max(0, extents[i] + (pads && one_in(state, 2) ? draw(state, -3, 1) : 0));
    if (one_in(state, 64))
        extents[draw(state, 0, order - 1)] = 0;
    trial one = {.from = draw_tensor(state, from_type, order, from_extents, keeps_fastest)};
    one.to = draw_tensor(state, type, order, extents, keeps_fastest);
    if (one_in(state, 3)) {
        one.beta = betas[draw(state, 0, gs_types[type].parts)];
        fill(state, &one.to);
    }
    return one;
}

static trial draw_sum(uint64_t *state, int most_doublings)
{
    int64_t extents[GS_MAX_ORDER];
    int order = draw_extents(state, extents, most_doublings), kept = draw(state, 1, order);
    gs_type type = (gs_type)draw(state, 0, GS_TYPE_COUNT - 1);
    if (kept < order && one_in(state, 4)) {
        extents[order - 1] *= extents[0];
        extents[0] = 1;
    }
    if (kept < order && one_in(state, 16))
        extents[draw(state, kept, order - 1)] = 0;
    trial one = {.sums = true, .from = draw_tensor(state, type, order, extents, false)};
    one.to = draw_tensor(state, type, kept, extents, false);
    one.workspace_bytes = one_in(state, 4) ? draw(state, 0, 999) : GS_MIB;
    return one;
}

static gs_scalar source_at(const trial *one, const int64_t *at)
{
    const char *from = element_at(&one->from, at);
    gs_scalar value = from ? gs_load(gs_format_of(one->from.view.type), from) : (gs_scalar){0, 0};
    if (one->from.view.conjugate != one->to.view.conjugate)
        value.im = -value.im;
    return value;
}

/* The source at `at`, summed over the indices that the target lacks. */
static gs_scalar total_at(const trial *one, int64_t *at)
{
    gs_view presummed = {0};
    for (int d = 0; d < one->from.view.order; d++) {
        if (one->from.view.index[d] >= one->to.view.order) {
            presummed.index[presummed.order] = one->from.view.index[d];
            presummed.extent[presummed.order++] = one->from.view.extent[d];
        }
    }
    gs_scalar total = {0, 0};
    do {
        gs_scalar value = source_at(one, at);
        total.re += value.re;
        total.im += value.im;
    } while (advance(&presummed, at));
    return total;
}

/* Compares each element with the reference and poisons it, so that only poison may be left. */
static bool is_right(const trial *one, const tensor *before)
{
    gs_format format = gs_format_of(one->to.view.type);
    int64_t at[GS_MAX_ORDER] = {0};
    for (bool more = gs_view_elements(&one->to.view) > 0; more; more = advance(&one->to.view, at)) {
        gs_scalar value = total_at(one, at), rounded;
        if (!gs_scalar_is(one->beta, 0)) {
            gs_scalar old = gs_load(format, element_at(before, at));
            value.re += one->beta.re * old.re - one->beta.im * old.im;
            value.im += one->beta.re * old.im + one->beta.im * old.re;
        }
        gs_store(format, &rounded, value);
        char *result = element_at(&one->to, at);
        gs_scalar wanted = gs_load(format, &rounded), found = gs_load(format, result);
        bool both_overflow = format.size == 1 && (wanted.re != wanted.re) && (found.re != found.re);
        if (!both_overflow && (wanted.re != found.re || wanted.im != found.im))
            return false;
        memset(result, POISON, (size_t)format.size);
    }
    for (size_t i = 0; i < one->to.bytes; i++)
        if ((unsigned char)one->to.data[i] != POISON)
            return false;
    return true;
}

static const void *source_or_null(const trial *one, const void *data)
{
    return gs_view_elements(&one->from.view) > 0 ? data : NULL;
}

static void run_on_host(const trial *one)
{
    const void *from = source_or_null(one, one->from.data);
    if (one->sums) {
        gs_sum sum = gs_sum_of(&one->from.view, from, &one->to.view, one->to.data);
        gs_host_sum(&sum);
    } else {
        gs_pack pack = gs_pack_of(&one->from.view, from, &one->to.view, one->to.data, one->beta);
        gs_host_pack(&pack);
    }
}

#if GS_HAVE_CUDA
static void launch(const trial *one, const void *from, void *to)
{
    void *workspace;
    CHECK(cudaMalloc(&workspace, (size_t)one->workspace_bytes));
    if (one->sums) {
        gs_sum sum = gs_sum_of(&one->from.view, from, &one->to.view, to);
        CHECK(gs_gpu_sum(&sum, workspace, one->workspace_bytes, NULL));
    } else {
        gs_pack pack = gs_pack_of(&one->from.view, from, &one->to.view, to, one->beta);
        CHECK(gs_gpu_pack(&pack, NULL));
    }
    CHECK(cudaDeviceSynchronize() || cudaFree(workspace));
}

static void run_on_gpu(const trial *one)
{
    void *from, *to;
    CHECK(cudaMalloc(&from, one->from.bytes) || cudaMalloc(&to, one->to.bytes));
    CHECK(cudaMemcpy(from, one->from.data, one->from.bytes, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(to, one->to.data, one->to.bytes, cudaMemcpyHostToDevice));
    launch(one, source_or_null(one, from), to);
    CHECK(cudaMemcpy(one->to.data, to, one->to.bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(from) || cudaFree(to));
}

enum { PERIOD = 1000003, SAMPLES = 4000 };

/* A huge source repeats this finite fp8 pattern. */
static uint8_t pattern_at(int64_t offset)
{
    return (uint8_t)(scramble((uint64_t)(offset % PERIOD)) & 0xBF);
}

static char *huge_source(int64_t bytes)
{
    static uint8_t pattern[PERIOD];
    for (int i = 0; i < PERIOD; i++)
        pattern[i] = pattern_at(i);
    char *from;
    CHECK(cudaMalloc((void **)&from, (size_t)bytes));
    CHECK(cudaMemcpy(from, pattern, PERIOD, cudaMemcpyHostToDevice));
    for (int64_t done = PERIOD; done < bytes; done *= 2)
        CHECK(cudaMemcpy(from + done, from, (size_t)gs_min(done, bytes - done),
                         cudaMemcpyDeviceToDevice));
    return from;
}

/* Reverses abc to cba, or sums it to ca. */
static int count_huge_faults(int64_t a, int64_t b, int64_t c, bool sums)
{
    const gs_format format = gs_format_of(GS_FP8);
    int64_t kept_b = sums ? 1 : b, results = a * kept_b * c;
    trial one = {.sums = sums};
    one.from.view = (gs_view){0, GS_FP8, false, 3, {0, 1, 2}, 0, {a, b, c}, {b * c, c, 1}};
    one.to.view =
        (gs_view){0, GS_FP8, false, sums ? 2 : 3, {0, 2, 1}, 0, {a, c, b}, {1, a * kept_b, a}};
    char *from = huge_source(a * b * c), *to;
    CHECK(cudaMalloc((void **)&to, (size_t)results) || cudaMemset(to, POISON, (size_t)results));
    launch(&one, from, to);
    int faults = 0;
    for (uint64_t i = 0; i < SAMPLES; i++) {
        int64_t at = i < 64 ? results - 1 - (int64_t)i : (int64_t)(scramble(i) % (uint64_t)results);
        int64_t first = at % a * b * c + at / a % kept_b * c + at / a / kept_b;
        gs_scalar total = {0, 0};
        for (int64_t term = 0; term < b / kept_b; term++)
            total.re += gs_decode_small(format, pattern_at(first + term * c));
        uint8_t found;
        CHECK(cudaMemcpy(&found, to + at, 1, cudaMemcpyDeviceToHost));
        faults += gs_decode_small(format, found) != gs_round_to(format, total.re);
    }
    CHECK(cudaFree(from) || cudaFree(to));
    return faults;
}

static int check_huge(void)
{
    int faults = count_huge_faults(65539, 3, 21851, false) +
                 count_huge_faults(16, 1, 300000007, false) +
                 count_huge_faults(5, 2, 450000001, true);
    printf("huge: %d faults\n", faults);
    return faults > 0;
}
#endif

static void describe(const char *name, const gs_view *view)
{
    fprintf(stderr, "  %s %s at %lld, index:extent:stride", name, gs_types[view->type].name,
            (long long)view->offset);
    for (int d = 0; d < view->order; d++)
        fprintf(stderr, " %d:%lld:%lld", view->index[d], (long long)view->extent[d],
                (long long)view->stride[d]);
    fputc('\n', stderr);
}

static bool passes(int number, void (*run)(const trial *), int most_doublings)
{
    uint64_t state = (uint64_t)number;
    trial one = (number % 4 == 3 ? draw_sum : draw_pack)(&state, most_doublings);
    fill(&state, &one.from);
    tensor before = one.to;
    before.data = malloc(before.bytes);
    CHECK(!before.data);
    memcpy(before.data, one.to.data, before.bytes);
    run(&one);
    bool right = is_right(&one, &before);
    if (!right) {
        fprintf(stderr, "test-pack: %s %d is wrong, with beta %g%+gi\n", one.sums ? "sum" : "pack",
                number, one.beta.re, one.beta.im);
        describe("from", &one.from.view);
        describe("to", &one.to.view);
    }
    free(before.data);
    free(one.to.data);
    free(one.from.data);
    return right;
}

static int check_random(int count, void (*run)(const trial *), int most_doublings)
{
    int faults = 0;
    for (int number = 0; number < count; number++)
        faults += !passes(number, run, most_doublings);
    printf("%d packs and sums: %d faults\n", count, faults);
    return faults > 0;
}

int main(int argc, char **argv)
{
    const char *device = argc > 1 ? argv[1] : "", *amount = argc > 2 ? argv[2] : "800";
    int count = (int)strtol(amount, NULL, 10);
    if (strcmp(device, "host") == 0 && count > 0)
        return check_random(count, run_on_host, 14);
#if GS_HAVE_CUDA
    if (strcmp(device, "cuda") == 0 && count > 0)
        return check_random(count, run_on_gpu, 18);
    if (strcmp(device, "cuda") == 0 && strcmp(amount, "huge") == 0)
        return check_huge();
#endif
    fprintf(stderr, "usage: test-pack host [COUNT]%s\n",
            GS_HAVE_CUDA ? " | cuda [COUNT|huge]" : "");
    return 2;
}
