/* Checks the fused kernels on a GPU against sums in double precision.
 *
 *   test-fused          seeded random products, which must reach every variant
 *   test-fused COUNT    the first few of them, for a sanitizer
 *   test-fused huge     tensors of over 2^31 elements, checked on samples; needs 14 GiB
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "exit_on_error.h"
#include "kernels/args.h"
#include "kernels/fused/fused.h"
#include "kernels/fused/fused_cost.h"
#include "kernels/fused/fused_launch.h"

enum {
    PRODUCTS = 500,
    GUARD = 256,
    WORKSPACE = 32 << 20,
    POISON = 0xFF /* NaN in every type */
};

#define REQUIRE(condition) CHECK(!(condition))

static uint64_t seed, draws;

static int64_t below(int64_t limit)
{
    return (int64_t)(gs_random_bits(seed, draws++) % (uint64_t)limit);
}

static gs_format format_of(const gs_product *product, int operand)
{
    return gs_format_of(operand == GS_C ? product->out_type : product->type);
}

static int64_t offset_of(const gs_dims *dims, int64_t number, int operand)
{
    int64_t offset = 0;
    for (int d = 0; d < dims->count; number /= dims->dim[d++].extent)
        offset += number % dims->dim[d].extent * dims->dim[d].stride[operand];
    return offset;
}

/* The offset of an operand's `number`th element, or of what it shares with `other`. */
static int64_t offset_in(const gs_product *product, int operand, int64_t number, int other)
{
    int64_t offset = 0;
    for (int role = 0; role < GS_PRODUCT_ROLES; role++) {
        if (gs_role_is_in(role, operand)) {
            offset += offset_of(&product->role[role], number, other);
            number /= gs_dims_size(&product->role[role]);
        }
    }
    return offset;
}

static int64_t span_of(const gs_product *product, int operand)
{
    return offset_in(product, operand, gs_product_elements(product, operand) - 1, operand) + 1;
}

/* About `size` positions, in up to four dimensions whose extents are multiples of `min_chunk`. */
static gs_dims random_dims(int64_t size, int64_t min_chunk)
{
    gs_dims dims = {0};
    for (int64_t left = 1 + below(4); left > 0 && size > 1; left--) {
        int64_t even = (int64_t)pow((double)size, 1 / (double)left);
        int64_t extent = left == 1 ? size : 2 + below(2 * even);
        dims.dim[dims.count++].extent = extent = gs_ceil_div(extent, min_chunk) * min_chunk;
        size /= extent;
    }
    return dims;
}

static void lay_out_randomly(gs_product *product, int operand, int64_t min_chunk)
{
    gs_dim *dims[GS_MAX_GIVEN_ORDER];
    int count = 0;
    for (int role = 0; role < GS_PRODUCT_ROLES; role++)
        for (int d = 0; gs_role_is_in(role, operand) && d < product->role[role].count; d++)
            dims[count++] = &product->role[role].dim[d];
    const bool gaps = below(3) == 0;
    for (int64_t stride = gaps && below(4) == 0 ? 2 : 1; count > 0;) {
        int64_t pick = below(count);
        dims[pick]->stride[operand] = stride;
        stride = stride * dims[pick]->extent + (gaps ? min_chunk * below(3) : 0);
        dims[pick] = dims[--count];
    }
}

static gs_product random_product(gs_type type)
{
    /* The most rows, columns, terms and batch entries. */
    static const int64_t kinds[][GS_PRODUCT_ROLES] = {
        {700, 100, 40, 1}, {100, 700, 40, 1}, {200, 200, 60, 1}, {100, 50, 900, 1},
        {90, 60, 30, 12},  {40, 30, 5000, 2}, {300, 300, 1, 1},  {1, 1, 100000, 1},
        {3, 3, 20000, 3},  {8, 8, 8, 500},    {1, 1, 1, 50000},  {900, 1, 200, 1},
        {1, 1, 60, 900},   {2, 2, 2, 2}};
    static const gs_type outs[] = {GS_F32, GS_F16, GS_BF16};
    const int64_t *most = kinds[below(2) ? below(6) : below(sizeof kinds / sizeof *kinds)];
    const int64_t min_chunk = below(2) ? (gs_type_is_narrow(type) ? 8 : 4) : 1;
    gs_product product = {
        .type = type, .out_type = gs_type_is_narrow(type) ? outs[below(3)] : gs_types[type].sum};
    for (int role = 0; role < GS_PRODUCT_ROLES; role++)
        product.role[role] = random_dims(1 + below(most[role]), min_chunk);
    for (int o = 0; o < GS_OPERANDS; o++)
        lay_out_randomly(&product, o, min_chunk);
    return product;
}

/* `values` repeats after `period` elements. */
typedef struct {
    gs_format format;
    gs_scalar *values;
    int64_t period, lead, bytes; /* the tensor starts `lead` bytes into `host` and `device` */
    char *host, *device;
} tensor;

static tensor poisoned(gs_format format, int64_t period, int64_t span, int64_t lead)
{
    tensor made = {format, calloc(period, sizeof(gs_scalar)), period, lead,
                   .bytes = lead + period * format.size + GUARD};
    made.host = malloc(made.bytes);
    REQUIRE(made.values && made.host);
    memset(made.host, POISON, made.bytes);
    CHECK(cudaMalloc((void **)&made.device, lead + span * format.size + GUARD));
    return made;
}

static void set_randomly(tensor *t, int64_t offset)
{
    t->values[offset] = gs_random_element(t->format, seed, (int64_t)draws++);
    gs_store(t->format, t->host + t->lead + offset * t->format.size, t->values[offset]);
}

typedef struct {
    gs_product product;
    gs_scalar alpha, beta;
    tensor operand[GS_OPERANDS];
    int64_t depth, (*terms)[2]; /* the offsets in A and B */
} trial;

static void launch(trial *t, const gs_fused *fused, void *workspace)
{
    const tensor *o = t->operand;
    CHECK(cudaMemset(workspace, POISON, WORKSPACE));
    CHECK(gs_fused_run(fused, o[GS_A].device + o[GS_A].lead, o[GS_B].device + o[GS_B].lead,
                       o[GS_C].device + o[GS_C].lead, t->alpha, t->beta, workspace, NULL));
    t->depth = gs_dims_size(&t->product.role[GS_CONTRACTED]);
    t->terms = malloc(t->depth * sizeof *t->terms);
    REQUIRE(t->terms != NULL);
    for (int64_t k = 0; k < t->depth; k++)
        for (int i = GS_A; i <= GS_B; i++)
            t->terms[k][i] = offset_of(&t->product.role[GS_CONTRACTED], k, i);
}

static void release(trial *t)
{
    for (tensor *o = t->operand; o < t->operand + GS_OPERANDS; o++) {
        free(o->values);
        free(o->host);
        CHECK(cudaFree(o->device));
    }
    free(t->terms);
}

static gs_scalar value_at(const tensor *t, int64_t offset)
{
    return t->values[offset < t->period ? offset : offset % t->period];
}

static bool is_right(const trial *t, int64_t number, const void *result)
{
    int64_t at[GS_OPERANDS];
    for (int o = 0; o < GS_OPERANDS; o++)
        at[o] = offset_in(&t->product, GS_C, number, o);
    gs_scalar sum = {0, 0};
    for (int64_t k = 0; k < t->depth; k++) {
        gs_scalar term = gs_times(value_at(&t->operand[GS_A], at[GS_A] + t->terms[k][GS_A]),
                                  value_at(&t->operand[GS_B], at[GS_B] + t->terms[k][GS_B]));
        sum = (gs_scalar){sum.re + term.re, sum.im + term.im};
    }
    const gs_format format = t->operand[GS_C].format;
    const gs_scalar old = gs_times(t->beta, value_at(&t->operand[GS_C], at[GS_C]));
    const gs_scalar got = gs_load(format, result);
    sum = gs_times(t->alpha, sum);
    sum = (gs_scalar){sum.re + old.re, sum.im + old.im};
    /* Rounding errors add up like a random walk, over partial sums that grow like one too. */
    const gs_type_info *info = &gs_types[t->product.type];
    double roundings = (double)(t->depth + 4);
    if (info->tensor_cores) /* they truncate, once for 8 or 16 terms, and those errors do not cancel
                             */
        roundings += (double)t->depth / 16 * sqrt((double)t->depth) / 3;
    double allowed = 8 * gs_type_roundoff(info->sum) * roundings +
                     ldexp(hypot(sum.re, sum.im), -format.fraction_bits - 1);
    if (hypot(got.re - sum.re, got.im - sum.im) <= allowed)
        return true;
    fprintf(stderr, "product %d (%s), element %lld: %.9g%+.9gi, not %.9g%+.9gi\n", (int)seed,
            gs_types[t->product.type].name, (long long)number, got.re, got.im, sum.re, sum.im);
    return false;
}

/* Each element is poisoned again once it is checked, so that any other write is left over. */
static bool all_right(trial *t)
{
    tensor *c = &t->operand[GS_C];
    CHECK(cudaMemcpy(c->host, c->device, c->bytes, cudaMemcpyDeviceToHost));
    for (int64_t n = 0, count = gs_product_elements(&t->product, GS_C); n < count; n++) {
        char *result = c->host + c->lead + offset_in(&t->product, GS_C, n, GS_C) * c->format.size;
        if (!is_right(t, n, result))
            return false;
        memset(result, POISON, c->format.size);
    }
    for (int64_t i = 0; i < c->bytes; i++) {
        if ((unsigned char)c->host[i] != POISON) {
            fprintf(stderr, "product %d: a stray write at byte %lld\n", (int)seed, (long long)i);
            return false;
        }
    }
    return true;
}

/* A kind of product is for one tiled shape, or of one type as gs_fused_prepare sees fit. */
enum { KINDS = GS_FUSED_SHAPE_COUNT + GS_TYPE_COUNT };

/* A bit for each thing that a shape, or a type's direct kernel, can do. */
enum {
    SUM_VECTORS = 0x11 << GS_READ_SUM_VECTORS,
    DIRECT_WRITES = 1 << 15,
    SWEEPS = 1 << 17,
    ALL_TILED = SWEEPS - 1,
    ALL_DIRECT = (1 << 4) - 1
};

static unsigned variants_of(int kind)
{
    if (kind >= GS_FUSED_SHAPE_COUNT)
        return ALL_DIRECT;
    int resident;
    CHECK(gs_tiled_ready(kind, &resident));
    const gs_tile_shape *shape = &gs_tile_shapes[kind];
    const unsigned all = resident ? ALL_TILED | (shape->swept_steps ? SWEEPS : 0) : 0;
    if (GS_FUSED_NARROW(shape->type))
        return all & ~(shape->warp_columns % GS_FUSED_DEALT ? DIRECT_WRITES : 0);
    return all & ~SUM_VECTORS & ~(gs_types[shape->type].sum != GS_F32 ? DIRECT_WRITES : 0);
}

static unsigned variants_in(const gs_fused *fused, int kind, bool reads_c)
{
    const gs_tiled *tiled = &fused->tiled;
    if (fused->is_tiled != (kind < GS_FUSED_SHAPE_COUNT))
        return 0;
    if (!fused->is_tiled) {
        int lanes = fused->direct.sum_lanes == 1 ? 0 : 1 + fused->direct.along_sum;
        return 1U << lanes | fused->has_parts << 3;
    }
    return 1U << tiled->reading[GS_A] | 16U << tiled->reading[GS_B] |
           256U << (2 * tiled->writes_along + tiled->writes_vectors) | fused->has_parts << 12 |
           4096U << gs_axis_groups(&tiled->axis[tiled->writes_along]) |
           (tiled->writes_direct && !reads_c) * DIRECT_WRITES | fused->packs << 16 |
           (tiled->sweeping_blocks > 0 && !reads_c) * SWEEPS;
}

static void fill_operand(trial *t, int operand, int lead)
{
    const int64_t span = span_of(&t->product, operand);
    tensor *made = &t->operand[operand];
    *made = poisoned(format_of(&t->product, operand), span, span, lead);
    bool read = operand != GS_C || !gs_scalar_is(t->beta, 0);
    for (int64_t n = read ? gs_product_elements(&t->product, operand) : 0; n-- > 0;)
        set_randomly(made, offset_in(&t->product, operand, n, operand));
    CHECK(cudaMemcpy(made->device, made->host, made->bytes, cudaMemcpyHostToDevice));
}

/* The kinds take turns. With `wanted`, a product runs only if it clears some of those variants. */
static bool try_random(int number, void *workspace, unsigned *wanted)
{
    seed = number;
    draws = 0;
    const int shape = number % KINDS;
    const bool forced = shape < GS_FUSED_SHAPE_COUNT;
    gs_type type = forced ? gs_tile_shapes[shape].type : (gs_type)(shape - GS_FUSED_SHAPE_COUNT);
    if (forced && gs_fused_shape_serves(shape, GS_BF16) && below(2))
        type = GS_BF16;
    trial t = {.product = random_product(type), .alpha = {1, 0}};
    if (below(2))
        t.alpha = gs_random_element(format_of(&t.product, GS_A), seed, (int64_t)draws++);
    if (below(2))
        t.beta = gs_random_element(format_of(&t.product, GS_A), seed, (int64_t)draws++);

    int lead[GS_OPERANDS], alignment[GS_OPERANDS];
    for (int o = 0; o < GS_OPERANDS; o++) {
        lead[o] = GUARD + (below(4) ? 0 : format_of(&t.product, o).size * (1 + (int)below(4)));
        alignment[o] = lead[o] & -lead[o];
    }
    gs_fused *fused;
    gs_fused_limits limits = {.multiprocessors = below(3) ? 100 : 1,
                              .workspace_bytes = below(8) ? WORKSPACE : 0,
                              .forced = true,
                              .packed = number / KINDS % 5 == 1};
    if (forced) {
        REQUIRE((fused = malloc(sizeof *fused)) != NULL);
        CHECK(gs_tiled_ready(shape, &limits.resident[shape]));
        gs_fused_choose(&t.product, alignment, &limits, fused);
    } else {
        const gs_fused_use use = {limits.workspace_bytes, .reads_c = !gs_scalar_is(t.beta, 0)};
        CHECK(gs_fused_prepare(&t.product, alignment, use, &fused));
    }
    if (wanted) {
        const unsigned found = variants_in(fused, shape, !gs_scalar_is(t.beta, 0)) & *wanted;
        *wanted &= ~found;
        if (!found) {
            gs_fused_free(fused);
            return true;
        }
    }
    for (int o = 0; o < GS_OPERANDS; o++)
        fill_operand(&t, o, lead[o]);
    launch(&t, fused, workspace);
    gs_fused_free(fused);
    bool right = all_right(&t);
    release(&t);
    return right;
}

/* Some variants are rare, so products are drawn until each has been reached, several times over. */
static int count_variant_faults(int kind, void *workspace)
{
    enum { ROUNDS = 3, MOST_DRAWS = 5000 };
    int faults = 0;
    for (int round = 0, turn = PRODUCTS / KINDS; round < ROUNDS; round++) {
        unsigned wanted = variants_of(kind);
        for (; wanted && turn < MOST_DRAWS; turn++)
            faults += !try_random(turn * KINDS + kind, workspace, &wanted);
        if (wanted) {
            fprintf(stderr, "kernel %d: the variants %#x were not reached\n", kind, wanted);
            return faults + 1;
        }
    }
    return faults;
}

/* Values that repeat after a prime number of elements show an offset that has wrapped around. */
static tensor periodic(gs_format format, int64_t span)
{
    enum { PERIOD = 100003 };
    tensor made = poisoned(format, PERIOD, span + PERIOD, 0);
    for (int i = 0; i < PERIOD; i++)
        set_randomly(&made, i);
    CHECK(cudaMemcpy(made.device, made.host, made.bytes, cudaMemcpyHostToDevice));
    for (int64_t done = PERIOD; done < span; done *= 2)
        CHECK(cudaMemcpy(made.device + done * format.size, made.device,
                         (done < span - done ? done : span - done) * format.size,
                         cudaMemcpyDeviceToDevice));
    return made;
}

static bool try_huge(const gs_product *product, void *workspace)
{
    enum { SAMPLES = 2000 };
    trial t = {.product = *product, .alpha = {1, 0}, .beta = {(double)(seed++ % 2), 0}};
    for (int o = 0; o < GS_OPERANDS; o++)
        t.operand[o] = periodic(format_of(product, o), span_of(product, o));
    gs_fused *fused;
    CHECK(gs_fused_prepare(product, (int[]){256, 256, 256},
                           (gs_fused_use){.workspace_bytes = WORKSPACE}, &fused));
    launch(&t, fused, workspace);
    gs_fused_free(fused);
    const tensor *c = &t.operand[GS_C];
    const int64_t count = gs_product_elements(product, GS_C);
    bool right = true;
    for (int i = 0; i < SAMPLES && right; i++) {
        int64_t number = i % 2 ? below(count) : count - 1 - below(count / SAMPLES + 1);
        gs_scalar result;
        CHECK(cudaMemcpy(&result,
                         c->device + offset_in(product, GS_C, number, GS_C) * c->format.size,
                         c->format.size, cudaMemcpyDeviceToHost));
        right = is_right(&t, number, &result);
    }
    release(&t);
    return right;
}

static int count_huge_faults(void *workspace)
{
    const int64_t n = 48001, s = 5003, k = 97;
    const gs_dims none = {0};
    const gs_product products[] = {
        /* akb,jk->jba */
        {GS_F32, GS_F32,
         .role = {{2, {{s, {1, 0, s}}, {s, {k * s, 0, 1}}}},
                  {1, {{9, {0, k, s * s}}}},
                  {1, {{k, {s, 1}}}}}},
        /* ka,kb->ab */
        {GS_F32, GS_F32,
         .role = {{1, {{n, {1, 0, n}}}}, {1, {{n, {0, 1, 1}}}}, {1, {{9, {n, n}}}}}},
        /* akb,jk->jba, with over 2^31 rows */
        {GS_FP8, GS_F16,
         .role = {{2, {{n, {1, 0, n}}, {n, {2 * n, 0, 1}}}},
                  {1, {{2, {0, 2, n * n}}}},
                  {1, {{2, {n, 1}}}}}},
        /* ab,ba->ab */
        {GS_FP8, GS_BF16, .role = {none, none, none, {2, {{n, {1, n, 1}}, {n, {n, 1, n}}}}}},
        /* ak,k->a */
        {GS_F16, GS_F32, .role = {{1, {{n, {n, 0, 1}}}}, none, {1, {{n, {1, 1}}}}}}};
    int faults = 0;
    for (size_t i = 0; i < sizeof products / sizeof *products; i++)
        faults += !try_huge(&products[i], workspace);
    return faults;
}

int main(int argc, char **argv)
{
    const bool huge = argc > 1 && strcmp(argv[1], "huge") == 0;
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : PRODUCTS;
    REQUIRE(argc <= 2 && (huge || count > 0));
    void *workspace;
    CHECK(cudaMalloc(&workspace, WORKSPACE));
    int faults = huge ? count_huge_faults(workspace) : 0;
    for (int number = 0; number < count; number++)
        faults += !try_random(number, workspace, NULL);
    for (int kind = 0; kind < KINDS && argc == 1; kind++)
        faults += count_variant_faults(kind, workspace);
    CHECK(cudaFree(workspace));
    printf("%d faults\n", faults);
    return faults > 0;
}
