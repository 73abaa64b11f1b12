/*
 * Reads the lists of --extents and --set, such as "a=64,b=2*v,...=8x2,*=16". A failure shows the
 * text with a mark under the place.
 */
#ifndef GS_PLAN_PROBLEM_EXTENTS_H
#define GS_PLAN_PROBLEM_EXTENTS_H

#include "plan/problem/formula.h"
#include "plan/problem/problem.h"

#define GS_ELLIPSIS "..."
#define GS_ALL_OTHERS "*"

typedef struct {
    char name[GS_SIZE_NAME_MAX]; /* a letter, a word, GS_ELLIPSIS or GS_ALL_OTHERS */
    int place;                   /* its offset in the text */
    gs_short_string value;       /* a number or a formula; for the ellipsis, as in "8x2" */
    bool used;                   /* by gs_extents_take */
} gs_extent;

typedef struct {
    const char *text;
    int count;
    gs_extent item[GS_MAX_SIZE_NAMES + 2];
} gs_extents;

/* `extents` keeps pointing at `text`, which may be NULL for an empty list. */
gs_status gs_extents_parse(const char *text, gs_extents *extents);

/* Returns the number of the item with that very name, or -1. */
int gs_extents_find(const gs_extents *extents, const char *name);

/*
 * Returns the value that the first of the lists gives for `name`, by that name or by '*', and marks
 * the item as used; or NULL. `lists` ends in NULL. A '*' does not stand for the ellipsis.
 */
const char *gs_extents_take(gs_extents *const *lists, const char *name);

/* Splits the value of the ellipsis into an extent for each of its axes. */
gs_status gs_extents_of_ellipsis(const char *value, int64_t extents[GS_MAX_GIVEN_ORDER],
                                 int *count);

/*
 * Makes a named size of each name in `lists`, which ends in NULL. The first list that has a name
 * gives its value, which may use any of the other names.
 */
gs_status gs_extents_to_names(gs_extents *const *lists, gs_named_sizes *names);

#endif
