/* The table's cells for a row of `kernels`. Each kernel has columns of its own. */
#ifndef GS_CLI_OUTPUT_PRINT_KERNELS_H
#define GS_CLI_OUTPUT_PRINT_KERNELS_H

#include "base/numbers.h"
#include "record/row.h"

typedef struct {
    const char *heading;
    int width; /* negative aligns it left */
    gs_short_string word;
} gs_cell;

enum { GS_MAX_CELLS = 40 };

/*
 * Fills in the cells and returns their number. Rows with the same name and device have the same
 * headings.
 */
int gs_kernel_cells(const gs_row *row, bool shows_peak, gs_cell cells[GS_MAX_CELLS]);

#endif
