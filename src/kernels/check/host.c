#include "kernels/check/host.h"

#include "base/sizes.h"

void gs_host_fill(const gs_fill *fill)
{
    int64_t row = fill->extent[fill->order - 1];
    for (int64_t number = 0; number < fill->elements; number += row)
        gs_fill_run(fill, number, row);
}

void gs_host_probe(const gs_probe *probe)
{
    enum { STRIP = 2048 }; /* columns whose entries stay in the cache from line to line */
    for (int64_t begin = 0; begin < probe->columns.size; begin += STRIP) {
        int64_t end = gs_min(begin + STRIP, probe->columns.size);
        for (int64_t line = 0; line < probe->batch.size * probe->rows.size; line++) {
            gs_probe_entry sum = gs_probe_sum(probe, line, begin, end, 1);
            for (int p = 0; p < GS_PROBES; p++) {
                probe->out[line].re[p] += sum.re[p];
                probe->out[line].im[p] += sum.im[p];
            }
        }
    }
}
