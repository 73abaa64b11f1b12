#include "device/host/host_tiled.h"

#include "device/host/host_blas.h"

/* Wide types take tiles that stay in the cache. Narrow ones are converted for each use, and take
 * the largest that fit. */
enum { WIDE_SIDE = 256, NARROW_SIDE = 1024 };
_Static_assert(sizeof(float) * GS_OPERANDS * NARROW_SIDE * NARROW_SIDE <= GS_WORKSPACE_BYTES,
               "tiles must fit");

/* A product with this many terms or fewer takes less time than a call to the library. */
enum { FEW_TERMS = 16 };

/* A stretch of one role's elements, with their offsets in each operand. */
typedef struct {
    gs_dims dims; /* the fastest first */
    int64_t size, count;
    int64_t offset[GS_OPERANDS][NARROW_SIDE];
} edge;

/* Runs through memory in the order of the role's larger operand. */
static void open_edge(edge *e, const gs_dims *dims, int larger)
{
    e->dims = *dims;
    e->size = gs_dims_size(dims);
    for (int i = 1; i < dims->count; i++) {
        for (gs_dim *d = &e->dims.dim[i];
             d > e->dims.dim && d->stride[larger] < d[-1].stride[larger]; d--) {
            gs_dim held = d[0];
            d[0] = d[-1];
            d[-1] = held;
        }
    }
}

static void move_edge(edge *e, int64_t start, int64_t side)
{
    e->count = gs_min(side, e->size - start);
    for (int64_t i = 0; i < e->count; i++) {
        int64_t rest = start + i, offset[GS_OPERANDS] = {0};
        for (const gs_dim *dim = e->dims.dim; dim < e->dims.dim + e->dims.count; dim++) {
            for (int o = 0; o < GS_OPERANDS; o++)
                offset[o] += rest % dim->extent * dim->stride[o];
            rest /= dim->extent;
        }
        for (int o = 0; o < GS_OPERANDS; o++)
            e->offset[o][i] = offset[o];
    }
}

/* Whether the operand is closer together along `down`, and so is better read transposed. */
static bool runs_down(int operand, const edge *down, const edge *across)
{
    return down->dims.count > 0 &&
           (across->dims.count == 0 ||
            down->dims.dim[0].stride[operand] < across->dims.dim[0].stride[operand]);
}

GS_INLINE void copy_line(char *to, const char *from, const int64_t *offset, int64_t count,
                         int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + offset[i] * size, (size_t)size);
}

/* Returns the op with which the tile is to be read, and sets its leading dimension. */
static char gather(gs_type type, const char *from, int operand, const edge *down,
                   const edge *across, char *tile, int64_t *ld)
{
    bool transposed = runs_down(operand, down, across);
    const edge *slow = transposed ? across : down, *fast = transposed ? down : across;
    const gs_format format = gs_format_of(type);
    const int64_t *offset = fast->offset[operand], size = gs_types[gs_types[type].sum].size;
    for (int64_t line = 0; line < slow->count; line++, tile += fast->count * size) {
        const char *start = from + slow->offset[operand][line] * format.size;
        if (format.size == 4)
            copy_line(tile, start, offset, fast->count, 4);
        else if (format.size == 8)
            copy_line(tile, start, offset, fast->count, 8);
        else if (format.size == 16)
            copy_line(tile, start, offset, fast->count, 16);
        for (int64_t i = 0; format.size < 4 && i < fast->count; i++)
            ((float *)tile)[i] = (float)gs_load(format, start + offset[i] * format.size).re;
    }
    *ld = fast->count;
    return transposed ? 'T' : 'N';
}

/* Sets an element to `value` plus beta times itself; with a beta of 0 it is not read. */
GS_INLINE void update(const gs_format *format, char *element, gs_scalar value, gs_scalar beta)
{
    if (beta.re != 0 || beta.im != 0) {
        gs_scalar old = gs_times(beta, gs_load(*format, element));
        value = (gs_scalar){value.re + old.re, value.im + old.im};
    }
    gs_store(*format, element, value);
}

static void scatter(const gs_product *product, const char *tile, const edge *rows,
                    const edge *columns, gs_scalar beta, char *c)
{
    const gs_format out = gs_format_of(product->out_type),
                    sum = gs_format_of(gs_types[product->type].sum);
    const bool down = runs_down(GS_C, rows, columns);
    const edge *slow = down ? columns : rows, *fast = down ? rows : columns;
    const int64_t slow_step = down ? 1 : columns->count, fast_step = down ? columns->count : 1;
    for (int64_t line = 0; line < slow->count; line++) {
        for (int64_t i = 0; i < fast->count; i++) {
            char *to = c + (slow->offset[GS_C][line] + fast->offset[GS_C][i]) * out.size;
            gs_scalar value = gs_load(sum, tile + (line * slow_step + i * fast_step) * sum.size);
            update(&out, to, value, beta);
        }
    }
}

typedef struct {
    const gs_product *product;
    int64_t side;
    char *tile[GS_OPERANDS];
    edge edges[GS_PRODUCT_ROLES];
} tiling;

static void multiply_tile(tiling *t, const gs_gemm_call *call)
{
    gs_type type = t->product->type;
    edge *rows = &t->edges[GS_ROWS], *columns = &t->edges[GS_COLUMNS],
         *k = &t->edges[GS_CONTRACTED];
    for (int64_t start = 0; start < k->size; start += t->side) {
        move_edge(k, start, t->side);
        gs_matrices part = {rows->count, columns->count, k->count, 1, .ld[GS_C] = columns->count};
        part.op[GS_A] = gather(type, call->a, GS_A, rows, k, t->tile[GS_A], &part.ld[GS_A]);
        part.op[GS_B] = gather(type, call->b, GS_B, k, columns, t->tile[GS_B], &part.ld[GS_B]);
        gs_blas_gemm(gs_types[type].sum, &part,
                     &(gs_gemm_call){
                         t->tile[GS_A], t->tile[GS_B], t->tile[GS_C], call->alpha, {start > 0, 0}});
    }
    scatter(t->product, t->tile[GS_C], rows, columns, call->beta, call->c);
}

/* One element of a small product in the batch. */
static gs_scalar sum_terms(const gs_format *in, const char *a, const char *b, const edge *k)
{
    gs_scalar sum = {0, 0};
    for (int64_t i = 0; i < k->count; i++) {
        gs_scalar term = gs_times(gs_load(*in, a + k->offset[GS_A][i] * in->size),
                                  gs_load(*in, b + k->offset[GS_B][i] * in->size));
        sum = (gs_scalar){sum.re + term.re, sum.im + term.im};
    }
    return sum;
}

static void multiply_small(tiling *t, const gs_gemm_call *call)
{
    const gs_format in = gs_format_of(t->product->type), out = gs_format_of(t->product->out_type);
    edge *rows = &t->edges[GS_ROWS], *columns = &t->edges[GS_COLUMNS], *batch = &t->edges[GS_BATCH];
    for (gs_role role = GS_ROWS; role <= GS_CONTRACTED; role++)
        move_edge(&t->edges[role], 0, t->side);
    for (int64_t first = 0; first < batch->size; first += t->side) {
        move_edge(batch, first, t->side);
        for (int64_t element = 0; element < rows->count * columns->count; element++) {
            int64_t i = element / columns->count, j = element % columns->count;
            const char *a = (const char *)call->a + rows->offset[GS_A][i] * in.size;
            const char *b = (const char *)call->b + columns->offset[GS_B][j] * in.size;
            char *c =
                (char *)call->c + (rows->offset[GS_C][i] + columns->offset[GS_C][j]) * out.size;
            for (int64_t n = 0; n < batch->count; n++) {
                gs_scalar sum =
                    sum_terms(&in, a + batch->offset[GS_A][n] * in.size,
                              b + batch->offset[GS_B][n] * in.size, &t->edges[GS_CONTRACTED]);
                update(&out, c + batch->offset[GS_C][n] * out.size, gs_times(call->alpha, sum),
                       call->beta);
            }
        }
    }
}

void gs_host_tiled(const gs_product *product, const gs_gemm_call *call, void *workspace)
{
    tiling t; /* left unset: its tables are large, and filled as needed */
    t.product = product;
    t.side = gs_type_is_narrow(product->type) ? NARROW_SIDE : WIDE_SIDE;
    for (int o = 0; o < GS_OPERANDS; o++)
        t.tile[o] = (char *)workspace + o * (GS_WORKSPACE_BYTES / GS_OPERANDS);
    edge *rows = &t.edges[GS_ROWS], *columns = &t.edges[GS_COLUMNS], *batch = &t.edges[GS_BATCH];
    int64_t m = gs_dims_size(&product->role[GS_ROWS]), n = gs_dims_size(&product->role[GS_COLUMNS]);
    int64_t k = gs_dims_size(&product->role[GS_CONTRACTED]);
    open_edge(rows, &product->role[GS_ROWS], k > n ? GS_A : GS_C);
    open_edge(columns, &product->role[GS_COLUMNS], k > m ? GS_B : GS_C);
    open_edge(&t.edges[GS_CONTRACTED], &product->role[GS_CONTRACTED], m > n ? GS_A : GS_B);
    open_edge(batch, &product->role[GS_BATCH], GS_C);
    if (m * n <= FEW_TERMS / k) {
        multiply_small(&t, call);
        return;
    }

    int in_size = gs_types[product->type].size, out_size = gs_types[product->out_type].size;
    for (int64_t b = 0; b < batch->size; b++) {
        move_edge(batch, b, 1);
        gs_gemm_call one = *call;
        one.a = (const char *)call->a + batch->offset[GS_A][0] * in_size;
        one.b = (const char *)call->b + batch->offset[GS_B][0] * in_size;
        one.c = (char *)call->c + batch->offset[GS_C][0] * out_size;
        for (int64_t top = 0; top < m; top += t.side) {
            move_edge(rows, top, t.side);
            for (int64_t left = 0; left < n; left += t.side) {
                move_edge(columns, left, t.side);
                multiply_tile(&t, &one);
            }
        }
    }
}
