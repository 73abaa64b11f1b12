/* --dump: collects the operands, as the ranks hold them, into one file. */
#ifndef GS_RUN_CHECK_DUMP_H
#define GS_RUN_CHECK_DUMP_H

#include "comm/world.h"
#include "record/hdf5/dump.h"
#include "run/program.h"

/* Of each operand. A piece then travels as one message. */
#define GS_MAX_DUMP_ELEMENTS ((int64_t)1 << 26)

/* Collective; `dump` is rank 0's. It leaves C at its first value. */
gs_status gs_collect(gs_world *world, gs_program *program, gs_dump *dump);

#endif
