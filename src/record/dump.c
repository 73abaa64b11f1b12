#include "record/dump.h"

#include <stdlib.h>

#include "record/h5.h"

struct gs_dump {
    gs_h5 h5;
    hid_t complex_type; /* the compound that h5py reads as complex128 */
    hid_t dataset, type;
    gs_operand operand;
};

gs_status gs_dump_create(gs_dump **dump, const char *path, bool overwrite)
{
    gs_dump *made = calloc(1, sizeof *made);
    if (!made)
        return GS_NO_MEMORY();
    gs_status status = gs_h5_create(&made->h5, path, overwrite);
    if (status != GS_OK) {
        gs_dump_close(made);
        return status;
    }
    gs_h5_text(&made->h5, made->h5.file, "format", "gemmscale-dump");
    made->complex_type = H5Tcreate(H5T_COMPOUND, 2 * sizeof(double));
    H5Tinsert(made->complex_type, "r", 0, H5T_NATIVE_DOUBLE);
    H5Tinsert(made->complex_type, "i", sizeof(double), H5T_NATIVE_DOUBLE);
    *dump = made;
    return GS_OK;
}

static void end_dataset(gs_dump *dump)
{
    if (dump->dataset > 0)
        gs_h5_check(&dump->h5, H5Dclose(dump->dataset));
    dump->dataset = 0;
}

void gs_dump_begin(gs_dump *dump, const char *name, const gs_problem *problem, int operand)
{
    end_dataset(dump);
    dump->operand = problem->operand[operand];
    dump->type = gs_types[dump->operand.type].parts == 2 ? dump->complex_type : H5T_NATIVE_DOUBLE;
    hsize_t shape[GS_MAX_ORDER];
    for (int d = 0; d < dump->operand.order; d++)
        shape[d] = (hsize_t)problem->extent[dump->operand.index[d]];
    dump->dataset =
        gs_h5_dataset(&dump->h5, dump->h5.file, name, dump->type, dump->operand.order, shape, "1");
}

void gs_dump_write(gs_dump *dump, const gs_box *box, const double *values)
{
    hsize_t start[GS_MAX_ORDER], shape[GS_MAX_ORDER];
    for (int d = 0; d < dump->operand.order; d++) {
        start[d] = (hsize_t)box->range[dump->operand.index[d]].start;
        shape[d] = (hsize_t)box->range[dump->operand.index[d]].size;
    }
    gs_h5_write_box(&dump->h5, dump->dataset, dump->type, dump->operand.order, start, shape,
                    values);
}

gs_status gs_dump_publish(gs_dump *dump)
{
    end_dataset(dump);
    return gs_h5_publish(&dump->h5);
}

void gs_dump_close(gs_dump *dump)
{
    end_dataset(dump);
    if (dump->complex_type > 0)
        H5Tclose(dump->complex_type);
    gs_h5_close(&dump->h5);
    free(dump);
}
