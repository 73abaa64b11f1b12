/* The arguments of the fill, pack and probe kernels, and the part of each that both devices share.
 */
#ifndef GS_KERNELS_JOBS_H
#define GS_KERNELS_JOBS_H

#include "kernels/element.h"
#include "kernels/pack.h"
#include "plan/plan.h"

gs_format gs_format_of(gs_type type);

/* Keys of the random streams: the three operands, and the check's probe vectors. */
enum { GS_STREAM_PROBES = GS_OPERANDS };
uint64_t gs_stream_key(uint64_t seed, int stream);

/* The distance between neighbours along `index` in the whole, row-major operand; 0 if absent. */
int64_t gs_global_stride(const gs_problem *problem, int operand, int index);

/* Gives a piece its values. */
typedef struct {
    char *to;
    gs_format format;
    uint64_t key;
    int64_t first; /* global index of the first element */
    int64_t elements;
    int order;
    int64_t extent[GS_MAX_ORDER], stride[GS_MAX_ORDER], global_stride[GS_MAX_ORDER];
} gs_fill;

gs_fill gs_fill_of(const gs_problem *problem, const gs_piece *piece, void *buffer, uint64_t seed);

/* Fills `count` elements along the last dimension, from the element numbered `number` on. */
GS_INLINE void gs_fill_run(const gs_fill *fill, int64_t number, int64_t count)
{
    int64_t offset = 0, index = fill->first;
    for (int d = fill->order - 1; d >= 0; d--) {
        offset += number % fill->extent[d] * fill->stride[d];
        index += number % fill->extent[d] * fill->global_stride[d];
        number /= fill->extent[d];
    }
    gs_format format = fill->format;
    for (int64_t i = 0; i < count; i++)
        gs_store(format, fill->to + (offset + i) * format.size,
                 gs_random_element(format, fill->key, index + i));
}

enum { GS_PROBES = 4 };

/* One entry of each probe vector. */
typedef struct {
    double re[GS_PROBES], im[GS_PROBES];
} gs_probe_entry;

/* out[b][row] += scale * sum over columns of M[b][row][column] * in[b][column], in double
 * precision. M is read from `data`, or without it regenerated from `key`. */
typedef struct {
    const char *data;
    uint64_t key;
    gs_format format;
    bool conjugate;
    int64_t batch, rows, columns;
    int64_t first, batch_stride, row_stride, column_stride; /* of M, in elements */
    gs_scalar scale;
    const gs_probe_entry *in;
    int64_t in_batch_stride;
    gs_probe_entry *out;
} gs_probe;

/* The scaled sum over the columns begin, begin + step, ... below `end`. `line` is b * rows + row.
 */
GS_INLINE gs_probe_entry gs_probe_sum(const gs_probe *probe, int64_t line, int64_t begin,
                                      int64_t end, int64_t step)
{
    int64_t b = line / probe->rows;
    int64_t first = probe->first + b * probe->batch_stride + line % probe->rows * probe->row_stride;
    const gs_probe_entry *in = probe->in + b * probe->in_batch_stride;
    gs_format format = probe->format;
    gs_probe_entry sum = {{0}, {0}};
    for (int64_t column = begin; column < end; column += step) {
        int64_t index = first + column * probe->column_stride;
        gs_scalar m = probe->data ? gs_load(format, probe->data + index * format.size)
                                  : gs_random_element(format, probe->key, index);
        for (int p = 0; p < GS_PROBES; p++)
            sum.re[p] += m.re * in[column].re[p];
        if (format.parts == 1)
            continue;
        m.im = probe->conjugate ? -m.im : m.im;
        for (int p = 0; p < GS_PROBES; p++) {
            sum.re[p] -= m.im * in[column].im[p];
            sum.im[p] += m.re * in[column].im[p] + m.im * in[column].re[p];
        }
    }
    for (int p = 0; p < GS_PROBES; p++) {
        gs_scalar entry = {sum.re[p], sum.im[p]};
        entry = gs_times(probe->scale, entry);
        sum.re[p] = entry.re;
        sum.im[p] = entry.im;
    }
    return sum;
}

#endif
