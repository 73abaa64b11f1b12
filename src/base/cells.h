/* Rewrites numbers as a spreadsheet shows them, in any locale, into the form of base/numbers.h. */
#ifndef GS_BASE_CELLS_H
#define GS_BASE_CELLS_H

#include <stdbool.h>

#include "base/status.h"

/*
 * Both functions work in place, given the table's separator. They fail only where a cell is
 * ambiguous. A cell that is no number at all is left for the parser to refuse.
 */

/* Takes 4,096 or 4.096 or 4 096 or 4'096, with or without decimals; 4096,0; and 1,5Ki. */
gs_status gs_cell_respell_count(char *cell, char separator);
/* Takes 0,5 or 1.234,5 or 1,234.5 or 1,5+2,5i, perhaps with a unit or a typographic minus. */
gs_status gs_cell_respell_real(char *cell, char separator);

/* Whether two cells may be one number that was cut at a comma between its thousands. */
bool gs_cells_may_be_one(const char *left, const char *right);

#endif
