#include "record/hdf5/dump.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "record/hdf5/h5.h"

struct gs_dump {
    gs_h5 h5;
    hid_t complex_type; /* the compound that h5py reads as complex128 */
    gs_problem given;
    int operand; /* the one being put together */
    gs_view whole;
    double *values;
};

gs_status gs_dump_create(gs_dump **dump, const char *path, bool overwrite, const gs_problem *given)
{
    gs_dump *made = calloc(1, sizeof *made);
    if (!made)
        return GS_NO_MEMORY();
    gs_status status = gs_h5_create(&made->h5, path, overwrite);
    if (status != GS_OK) {
        gs_dump_close(made);
        return status;
    }
    made->h5.target.yields = true; /* it is first published after the case has run */
    made->given = *given;
    gs_h5_text(&made->h5, made->h5.file, "format", "gemmscale-dump");
    made->complex_type = H5Tcreate(H5T_COMPOUND, 2 * sizeof(double));
    H5Tinsert(made->complex_type, "r", 0, H5T_NATIVE_DOUBLE);
    H5Tinsert(made->complex_type, "i", sizeof(double), H5T_NATIVE_DOUBLE);
    *dump = made;
    return GS_OK;
}

gs_status gs_dump_begin(gs_dump *dump, const gs_problem *planned, int operand)
{
    gs_box all = {0};
    for (int i = 0; i < planned->index_count; i++)
        all.range[i].size = planned->extent[i];
    dump->operand = operand;
    dump->whole = gs_view_dense(&planned->operand[operand], &all);
    int64_t count = gs_view_elements(&dump->whole) * gs_types[dump->whole.type].parts;
    dump->values = malloc((size_t)(count + 1) * sizeof(double));
    if (!dump->values)
        return GS_NO_MEMORY();
    for (int64_t i = 0; i < count; i++)
        dump->values[i] = NAN;
    return GS_OK;
}

void gs_dump_add(gs_dump *dump, const gs_box *box, const double *values)
{
    gs_view part = dump->whole;
    for (int d = 0; d < part.order; d++) {
        gs_range range = box->range[part.index[d]];
        part = gs_view_cut(part, part.index[d], range.start, range.size);
    }
    int64_t parts = gs_types[part.type].parts, length = part.extent[part.order - 1];
    for (int64_t done = 0; done < gs_view_elements(&part); done += length) {
        int64_t offset = part.offset, rest = done;
        for (int d = part.order - 1; d >= 0; rest /= part.extent[d--])
            offset += rest % part.extent[d] * part.stride[d];
        memcpy(dump->values + offset * parts, values + done * parts,
               (size_t)(length * parts) * sizeof(double));
    }
}

void gs_dump_end(gs_dump *dump, const char *name)
{
    const gs_operand *operand = &dump->given.operand[dump->operand];
    hid_t type = gs_types[operand->type].parts == 2 ? dump->complex_type : H5T_NATIVE_DOUBLE;
    hsize_t shape[GS_MAX_ORDER];
    for (int d = 0; d < operand->order; d++)
        shape[d] = (hsize_t)dump->given.extent[operand->index[d]];
    hid_t dataset = gs_h5_dataset(&dump->h5, dump->h5.file, name, type, operand->order, shape, "1");
    gs_h5_check(&dump->h5, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, dump->values));
    gs_h5_check(&dump->h5, H5Dclose(dataset));
    free(dump->values);
    dump->values = NULL;
}

gs_status gs_dump_publish(gs_dump *dump)
{
    return gs_h5_publish(&dump->h5);
}

void gs_dump_close(gs_dump *dump)
{
    free(dump->values);
    if (dump->complex_type > 0)
        H5Tclose(dump->complex_type);
    gs_h5_close(&dump->h5);
    free(dump);
}
