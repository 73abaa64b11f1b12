/* The options of every command, in one table. Help, the command line and cases files all read it.
 */
#ifndef GS_OPTIONS_OPTIONS_H
#define GS_OPTIONS_OPTIONS_H

#include "options/settings.h"

typedef enum {
    GS_OPTION_OF_GEMM = 1,
    GS_OPTION_OF_PLAN = 2,
    GS_OPTION_PER_CASE = 4, /* it sets the request, and may be a column of a cases file */
    GS_OPTION_LIST = 8,     /* an axis: it takes values separated by commas */
    GS_OPTION_RANGES = 16,  /* the list may hold ranges */
    GS_OPTION_OF_LINKS = 32,
    GS_OPTION_OF_DOCTOR = 64,
    GS_OPTION_OF_CONTRACT = 128,
    GS_OPTION_OF_KERNELS = 256,
    GS_OPTION_OF_TUNE = 512,
} gs_option_flag;

typedef struct {
    const char *name;
    char letter;
    const char *argument; /* NULL for a switch, whose value is then "true" */
    unsigned flags;
    const char *fallback; /* the default, or NULL to leave the value alone */
    gs_status (*set)(const gs_option_target *to,
                     /*
                      * Sets the option from one value. It is NULL where the command reads the text
                      * itself.
                      */
                     const char *text);
    const char *help;
} gs_option;

/* In a sweep, later axes of the table vary faster. */
extern const gs_option gs_options[];
extern const int gs_option_count;
enum { GS_MAX_OPTIONS = 112 };

/* Returns the option's index in the table, or -1. */
int gs_option_find(const char *name);
/*
 * Like gs_option_find, among one command's options: `kernels` has its own -n, --type and --batch.
 */
int gs_option_find_for(const char *name, unsigned command);

/*
 * Returns the option that a user of `command` means by the one at `index`: itself, except that
 * `links` takes -o sum for a reduction, as nccl-tests does, and not for a file. `value` may be
 * NULL.
 */
int gs_option_meant(int index, unsigned command, const char *value);

/* Returns text such as "-n" or "--type". */
gs_short_string gs_option_spelling(const gs_option *option);

/* Fails, and says what to write instead, for an option of `gemm` alone in `contract` or the other
 * way round. `command` is the flag of the command. */
gs_status gs_option_check_command(const gs_option *option, unsigned command);

/* Sets one value, and names the option in a failure. */
gs_status gs_option_set(const gs_option *option, const gs_option_target *to, const char *text);

#endif
