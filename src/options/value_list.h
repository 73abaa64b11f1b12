/* The values of one option: a single one, or a list with ranges, which stay unexpanded. */
#ifndef GS_OPTIONS_VALUE_LIST_H
#define GS_OPTIONS_VALUE_LIST_H

#include "options/options.h"

typedef struct {
    const char *word; /* NULL for a range */
    gs_series series;
    int64_t start; /* the index of its first value among all the axis's */
} gs_value_list_item;

typedef struct {
    const gs_option *option;
    int64_t count; /* of values; INT64_MAX at most */
    int item_count;
    gs_value_list_item *items;
    char *copy;
} gs_value_list;

/*
 * Parses the option's text. A single value keeps pointing into `text`. Free the axis after a
 * failure too.
 */
gs_status gs_value_list_read(gs_value_list *axis, const gs_option *option, const char *text);
void gs_value_list_free(gs_value_list *axis);

/* Returns the value with that index. One from a range is written into `digits`. */
const char *gs_value_list_value(const gs_value_list *axis, int64_t number, gs_short_string *digits);

/* Sets the option to the value with that index. */
gs_status gs_value_list_set(const gs_value_list *axis, int64_t number, const gs_option_target *to);

#endif
