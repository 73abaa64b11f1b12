#include "plan/product.h"

#include <string.h>

#include "base/sizes.h"

static bool runs_on_from(const gs_dim *slow, const gs_dim *fast)
{
    for (int o = 0; o < GS_OPERANDS; o++)
        if (slow->stride[o] != fast->extent * fast->stride[o])
            return false;
    return true;
}

void gs_dims_add(gs_dims *dims, gs_dim dim)
{
    for (int d = 0; d < dims->count; d++) {
        gs_dim other = dims->dim[d];
        bool slower = runs_on_from(&dim, &other);
        if (!slower && !runs_on_from(&other, &dim))
            continue;
        int64_t extent = dim.extent * other.extent;
        dim = slower ? other : dim;
        dim.extent = extent;
        dims->dim[d] = dims->dim[--dims->count];
        dims->dim[dims->count] = (gs_dim){0};
        d = -1; /* it may now meet one that it did not before */
    }
    dims->dim[dims->count++] = dim;
}

gs_product gs_product_of(const gs_problem *problem, const gs_view *const views[GS_OPERANDS])
{
    gs_dim dims[GS_MAX_INDICES];
    for (int i = 0; i < problem->index_count; i++)
        dims[i] = (gs_dim){.extent = 1};
    for (int o = 0; o < GS_OPERANDS; o++) {
        for (int d = 0; d < views[o]->order; d++) {
            dims[views[o]->index[d]].extent = views[o]->extent[d];
            dims[views[o]->index[d]].stride[o] = views[o]->stride[d];
        }
    }
    gs_product product = {.type = views[GS_A]->type,
                          .out_type = views[GS_C]->type,
                          .conjugate = {views[GS_A]->conjugate, views[GS_B]->conjugate}};
    for (int i = 0; i < problem->index_count; i++)
        if (dims[i].extent > 1)
            gs_dims_add(&product.role[problem->role[i]], dims[i]);
    return product;
}

int64_t gs_dims_size(const gs_dims *dims)
{
    int64_t size = 1;
    for (int d = 0; d < dims->count; d++)
        size *= dims->dim[d].extent;
    return size;
}

double gs_product_flops(const gs_product *product)
{
    int parts = gs_types[product->type].parts;
    double flops = 2.0 * parts * parts;
    for (int r = 0; r < GS_PRODUCT_ROLES; r++)
        flops *= (double)gs_dims_size(&product->role[r]);
    return flops;
}

const gs_dim *gs_dims_fastest(const gs_dims *dims, int operand)
{
    const gs_dim *fastest = NULL;
    for (const gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
        if (dim->stride[operand] && (!fastest || dim->stride[operand] < fastest->stride[operand]))
            fastest = dim;
    return fastest;
}

int gs_product_aligned_run(const gs_product *product, int operand, int most)
{
    int64_t bits = most;
    for (const gs_dims *dims = product->role; dims < product->role + GS_PRODUCT_ROLES; dims++)
        for (const gs_dim *dim = dims->dim; dim < dims->dim + dims->count; dim++)
            bits |= dim->stride[operand] == 1 ? dim->extent : dim->stride[operand];
    return (int)(bits & -bits);
}

bool gs_products_equal(const gs_product *a, const gs_product *b)
{
    for (int r = 0; r < GS_PRODUCT_ROLES; r++)
        if (a->role[r].count != b->role[r].count ||
            memcmp(a->role[r].dim, b->role[r].dim, (size_t)a->role[r].count * sizeof(gs_dim)) != 0)
            return false;
    return a->type == b->type && a->out_type == b->out_type &&
           memcmp(a->conjugate, b->conjugate, sizeof a->conjugate) == 0;
}

static const gs_dim none = {.extent = 1};

/* The leading dimension of the operand as a matrix whose rows run along `across`; 0 if it is none.
 */
static int64_t leading(int operand, const gs_dim *down, const gs_dim *across)
{
    if (across->extent > 1 && across->stride[operand] != 1)
        return 0;
    return down->extent > 1 ? down->stride[operand] : across->extent;
}

static bool fill_in(const gs_product *product, const gs_dim *m, const gs_dim *n,
                    const gs_dim *batch, gs_matrices *matrices)
{
    const gs_dim *k = product->role[GS_CONTRACTED].count ? product->role[GS_CONTRACTED].dim : &none;
    bool swapped = leading(GS_C, m, n) == 0;
    const gs_dim *down = swapped ? n : m, *across = swapped ? m : n;
    const gs_dim *const sides[GS_OPERANDS][2] = {{down, k}, {k, across}, {down, across}};
    *matrices =
        (gs_matrices){down->extent, across->extent, k->extent, batch->extent, .swapped = swapped};
    for (int place = 0; place < GS_OPERANDS; place++) {
        int o = swapped && place != GS_C ? GS_B - place : place;
        /* BLAS conjugates only what it also transposes. */
        bool conjugate = o != GS_C && product->conjugate[o];
        int64_t ld = conjugate ? 0 : leading(o, sides[place][0], sides[place][1]);
        if (o != GS_C)
            matrices->op[place] = "NTC"[(ld == 0) + conjugate];
        if (o != GS_C && ld == 0)
            ld = leading(o, sides[place][1], sides[place][0]);
        if (ld == 0)
            return false;
        matrices->ld[place] = ld;
        matrices->batch_stride[place] = batch->stride[o];
    }
    return true;
}

/*
 * Returns the one dimension that is not `m`, `n` or contracted; `none` if there is none, and NULL
 * if there are several.
 */
static const gs_dim *left_over(const gs_product *product, const gs_dim *m, const gs_dim *n)
{
    const gs_dim *left = &none;
    for (int r = 0; r < GS_PRODUCT_ROLES; r++) {
        for (int d = 0; r != GS_CONTRACTED && d < product->role[r].count; d++) {
            const gs_dim *dim = &product->role[r].dim[d];
            if (dim != m && dim != n && left != &none)
                return NULL;
            left = dim != m && dim != n ? dim : left;
        }
    }
    return left;
}

bool gs_product_matrices(const gs_product *product, gs_matrices *matrices)
{
    const gs_dims *rows = &product->role[GS_ROWS], *columns = &product->role[GS_COLUMNS];
    bool found = false;
    for (int i = 0; i <= rows->count && product->role[GS_CONTRACTED].count <= 1; i++) {
        for (int j = 0; j <= columns->count; j++) {
            const gs_dim *m = i < rows->count ? &rows->dim[i] : &none;
            const gs_dim *n = j < columns->count ? &columns->dim[j] : &none;
            const gs_dim *batch = left_over(product, m, n);
            gs_matrices tried;
            if (batch && (!found || batch->extent < matrices->batch) &&
                fill_in(product, m, n, batch, &tried)) {
                *matrices = tried;
                found = true;
            }
        }
    }
    return found;
}

int64_t gs_matrices_longest(const gs_matrices *matrices)
{
    int64_t longest =
        gs_max(gs_max(matrices->m, matrices->n), gs_max(matrices->k, matrices->batch));
    for (int o = 0; o < GS_OPERANDS; o++)
        longest = gs_max(longest, matrices->ld[o]);
    return longest;
}
