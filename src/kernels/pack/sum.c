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
    gs_sum sum = {.from_format = gs_format_of(from_view->type),
                  .format = gs_format_of(to_view->type),
                  .conjugates = from_view->conjugate != to_view->conjugate};
    sum.to = (char *)to + to_view->offset * sum.format.size;
    if (from)
        sum.from = (const char *)from + from_view->offset * sum.from_format.size;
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

bool gs_sum_as_layers(const gs_sum *sum, gs_layers *layers)
{
    const gs_sum_dim across = sum->kept[0], down = sum->kept[1];
    if (!sum->over_layers || sum->summed_count != 1 || sum->kept_count < 1 || sum->kept_count > 2 ||
        across.from_stride != 1 || across.to_stride != 1 || sum->beta.im != 0)
        return false;
    const int parts = sum->format.parts, size = sum->format.size / parts;
    const bool is_f16 = sum->format.exponent_bits == gs_types[GS_F16].exponent_bits;
    *layers = (gs_layers){.to = sum->to,
                          .from = sum->from,
                          .to_type = size == 2   ? is_f16 ? GS_F16 : GS_BF16
                                     : size == 4 ? GS_F32
                                                 : GS_F64,
                          .from_size = sum->from_format.size / parts,
                          .count = (int)sum->summed[0].extent,
                          .rows = sum->kept_count == 2 ? down.extent : 1,
                          .width = across.extent * parts,
                          .from_layer = sum->summed[0].from_stride * parts,
                          .from_row = sum->kept_count == 2 ? down.from_stride * parts : 0,
                          .to_row = sum->kept_count == 2 ? down.to_stride * parts : 0,
                          .beta = sum->beta.re};
    return true;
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
    int64_t terms = gs_sum_positions(sum->summed, sum->summed_count);
    gs_scalar totals[STRIP];
    memset(totals, 0, (size_t)width * sizeof *totals);
    for (int64_t term = 0; term < terms; term += along.extent) {
        int64_t line = start.from + locate(sum->summed, sum->summed_count, term).from;
        for (int64_t j = 0; j < along.extent; j++) {
            for (int64_t i = 0; i < width; i++) {
                int64_t at = line + j * along.from_stride + i * across.from_stride;
                gs_scalar value = gs_load(sum->from_format, sum->from + at * sum->from_format.size);
                totals[i].re += value.re;
                totals[i].im += sum->conjugates ? -value.im : value.im;
            }
        }
    }
    for (int64_t i = 0; i < width; i++) {
        char *at = sum->to + (start.to + i * across.to_stride) * sum->format.size;
        gs_store(sum->format, at, gs_sum_result(sum->format, sum->beta, at, totals[i]));
    }
}

#define DEFINE_ADD(name, Real)                                                                     \
    static void name(const gs_layers *job, int64_t row, int64_t left, int64_t width)               \
    {                                                                                              \
        typedef Real real;                                                                         \
        const real *from = (const real *)job->from + row * job->from_row + left;                   \
        real *restrict to = (real *)job->to + row * job->to_row + left;                            \
        for (int64_t i = 0; i < width; i++)                                                        \
            to[i] = job->beta == 0 ? from[i] : from[i] + (real)job->beta * to[i];                  \
        for (int layer = 1; layer < job->count; layer++)                                           \
            for (int64_t i = 0; i < width; i++)                                                    \
                to[i] += from[layer * job->from_layer + i];                                        \
    }
DEFINE_ADD(add_f64, double)
DEFINE_ADD(add_f32, float)

static void add_layers(const gs_layers *job)
{
    enum { IN_CACHE = 4 * STRIP };
    for (int64_t row = 0; row < job->rows; row++)
        for (int64_t left = 0; left < job->width; left += IN_CACHE)
            (job->to_type == GS_F64 ? add_f64 : add_f32)(job, row, left,
                                                         gs_min(IN_CACHE, job->width - left));
}

void gs_host_sum(const gs_sum *sum)
{
    gs_layers layers;
    if (gs_sum_as_layers(sum, &layers) && !gs_type_is_narrow(layers.to_type)) {
        add_layers(&layers);
        return;
    }
    gs_sum_dim across = fastest(sum->kept, sum->kept_count);
    bool kept_is_faster = across.from_stride < fastest(sum->summed, sum->summed_count).from_stride;
    int64_t width = kept_is_faster ? STRIP : 4;
    int64_t results = gs_sum_positions(sum->kept, sum->kept_count);
    for (int64_t line = 0; line < results; line += across.extent)
        for (int64_t left = 0; left < across.extent; left += width)
            sum_strip(sum, line + left, gs_min(width, across.extent - left));
}
