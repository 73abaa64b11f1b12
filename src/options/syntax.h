/* Each measuring command's name, options and help text. */
#ifndef GS_OPTIONS_SYNTAX_H
#define GS_OPTIONS_SYNTAX_H

#include "options/arguments.h"

extern const gs_syntax gs_gemm_syntax, gs_contract_syntax, gs_links_syntax, gs_doctor_syntax,
    gs_kernels_syntax, gs_tune_syntax;

#endif
