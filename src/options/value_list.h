/* The values of one option: a single one, or a list with ranges, which stay unexpanded. */
#ifndef GS_OPTIONS_VALUE_LIST_H
#define GS_OPTIONS_VALUE_LIST_H

#include "options/options.h"

typedef struct {
    const char *word; /* NULL for a range */
    gs_series series;
    int64_t start; /* the number of its first value */
} gs_axis_item;

typedef struct {
    const gs_option *option;
    int64_t count; /* of values; INT64_MAX at most */
    int item_count;
    gs_axis_item *items;
    char *copy;
} gs_axis;

/* A value that is no list keeps pointing into `text`. Free the axis after a failure too. */
gs_status gs_axis_read(gs_axis *axis, const gs_option *option, const char *text);
void gs_axis_free(gs_axis *axis);

/* The value with that number. One from a range is written to `digits`. */
const char *gs_axis_value(const gs_axis *axis, int64_t number, gs_short_string *digits);

/* Sets the option to the value with that number. */
gs_status gs_axis_set(const gs_axis *axis, int64_t number, const gs_option_target *to);

#endif
