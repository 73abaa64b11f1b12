/* Parsers for the kinds of value that options take. */
#ifndef GS_OPTIONS_VALUES_H
#define GS_OPTIONS_VALUES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

bool gs_is_auto(const char *text);
gs_status gs_value_count(const char *text, int64_t least, int64_t most, int64_t *value);
gs_status gs_value_count_or_auto(const char *text, int64_t least, int64_t automatic,
                                 int64_t *value);
/* Parses one of `names` into its index, or "auto" into GS_AUTO. */
gs_status gs_value_name_or_auto(const char *what, const char *text, const char *const *names,
                                int count, int *index);
/* Parses a number that is not negative, which may end in its unit. */
gs_status gs_value_real(const char *text, char unit, double *value);
gs_status gs_value_label(const char *text, const char **value);
gs_status gs_value_path(const char *text, const char **value);
/* Sets `value` to `if_on` where the text says yes, and to its opposite otherwise. */
gs_status gs_value_switch(const char *text, bool if_on, bool *value);
gs_status gs_value_either(const char *what, const char *text, const char *first, const char *second,
                          bool *is_second);
gs_status gs_value_above_zero(const char *text, char unit, double *value);

#endif
