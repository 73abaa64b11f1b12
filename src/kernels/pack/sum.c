#include "kernels/pack/sum.h"

#include "base/sizes.h"
#include "kernels/args.h"

enum { STRIP = 256 }; /* results that the host sums side by side */

static void insert_by_stride(gs_sum_dim *dims, int *count, gs_sum_dim dim)
{
    int d = (*count)++;
    for (; d > 0 && dims[d - 1].from_stride > dim.from_stride; d--)
        dims[d] = dims[d - 1];
    dims[d] = dim;
}

/* Joins neighbours that run on without a gap, and returns how many dimensions are left. */
static int join(gs_sum_dim *dims, int count)
{
    int last = 0;
    for (int d = 1; d < count; d++) {
        if (dims[d].from_stride == dims[last].extent * dims[last].from_stride &&
            dims[d].to_stride == dims[last].extent * dims[last].to_stride)
            dims[last].extent *= dims[d].extent;
        else
            dims[++last] = dims[d];
    }
    return count > 0 ? last + 1 : 0;
}

gs_sum gs_sum_of(const gs_view *from_view, const void *from, const gs_view *to_view, void *to)
{
    gs_sum sum = {.format = gs_format_of(to_view->type),
                  .conjugates = from_view->conjugate != to_view->conjugate};
    sum.to = (char *)to + to_view->offset * sum.format.size;
    if (from)
        sum.from = (const char *)from + from_view->offset * sum.format.size;
    for (int d = 0; d < from_view->order; d++) {
        gs_sum_dim dim = {from_view->extent[d], from_view->stride[d], 0};
        int kept = gs_view_find(to_view, from_view->index[d]);
        if (dim.extent == 1)
            continue;
        if (kept < 0) {
            insert_by_stride(sum.summed, &sum.summed_count, dim);
        } else {
            dim.to_stride = to_view->stride[kept];
            insert_by_stride(sum.kept, &sum.kept_count, dim);
        }
    }
    sum.kept_count = join(sum.kept, sum.kept_count);
    sum.summed_count = join(sum.summed, sum.summed_count);
    return sum;
}

int64_t gs_sum_positions(const gs_sum_dim *dims, int count)
{
    int64_t positions = 1;
    for (int d = 0; d < count; d++)
        positions *= dims[d].extent;
    return positions;
}

typedef struct {
    int64_t from, to;
} offsets;

static offsets locate(const gs_sum_dim *dims, int count, int64_t number)
{
    offsets at = {0, 0};
    for (int d = 0; d < count; d++) {
        at.from += number % dims[d].extent * dims[d].from_stride;
        at.to += number % dims[d].extent * dims[d].to_stride;
        number /= dims[d].extent;
    }
    return at;
}

static gs_sum_dim fastest(const gs_sum_dim *dims, int count)
{
    return count > 0 ? dims[0] : (gs_sum_dim){1, 0, 0};
}

/* Sums `width` results along the fastest kept dimension, from the one numbered `first` on. */
static void sum_strip(const gs_sum *sum, int64_t first, int64_t width)
{
    gs_sum_dim across = fastest(sum->kept, sum->kept_count);
    gs_sum_dim along = fastest(sum->summed, sum->summed_count);
    offsets start = locate(sum->kept, sum->kept_count, first);
    int64_t terms = gs_sum_positions(sum->summed, sum->summed_count), size = sum->format.size;
    gs_scalar totals[STRIP];
    memset(totals, 0, (size_t)width * sizeof *totals);
    for (int64_t term = 0; term < terms; term += along.extent) {
        int64_t line = start.from + locate(sum->summed, sum->summed_count, term).from;
        for (int64_t j = 0; j < along.extent; j++) {
            for (int64_t i = 0; i < width; i++) {
                int64_t at = line + j * along.from_stride + i * across.from_stride;
                gs_scalar value = gs_load(sum->format, sum->from + at * size);
                totals[i].re += value.re;
                totals[i].im += sum->conjugates ? -value.im : value.im;
            }
        }
    }
    for (int64_t i = 0; i < width; i++)
        gs_store(sum->format, sum->to + (start.to + i * across.to_stride) * size, totals[i]);
}

void gs_host_sum(const gs_sum *sum)
{
    gs_sum_dim across = fastest(sum->kept, sum->kept_count);
    bool kept_is_faster = across.from_stride < fastest(sum->summed, sum->summed_count).from_stride;
    int64_t width = kept_is_faster ? STRIP : 4;
    int64_t results = gs_sum_positions(sum->kept, sum->kept_count);
    for (int64_t line = 0; line < results; line += across.extent)
        for (int64_t left = 0; left < across.extent; left += width)
            sum_strip(sum, line + left, gs_min(width, across.extent - left));
}
