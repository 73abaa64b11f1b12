/* Reads a command line into the text of each option, and the settings of the launch. */
#ifndef GS_OPTIONS_ARGUMENTS_H
#define GS_OPTIONS_ARGUMENTS_H

#include "options/options.h"

typedef struct {
    const char *name;  /* such as "gemm" */
    unsigned options;  /* the GS_OPTION_OF_* flag of the options that it takes */
    const char *usage; /* what follows its options; NULL if nothing may */
    /* For --help; a vertical tab parts the text before the options from that after. */
    const char *about;
} gs_syntax;

typedef struct {
    const char *text[GS_MAX_OPTIONS]; /* NULL where the option was not given */
    bool repeated[GS_MAX_OPTIONS];
    bool help;
    bool in_study;    /* set by the caller, where an option may be meant for Slurm */
    unsigned command; /* the flag of the command that was read last */
    int word_count;   /* the names of `links` and `kernels`, or the paths of --from */
    const char *words[512];
    int rest_count; /* for other commands: the arguments that followed the options */
    char **rest;
} gs_arguments;

/*
 * Reads a command line. `argv[0]` is the command's name. Options already in `arguments` stay,
 * unless given again.
 */
gs_status gs_arguments_read(const gs_syntax *syntax, int argc, char **argv,
                            gs_arguments *arguments);
void gs_arguments_help(const gs_syntax *syntax);
void gs_arguments_warn(const gs_arguments *arguments);

/* Fails if `word` was read as the option `name`, but is more likely to be one of Slurm's, as --time
 * is. */
gs_status gs_arguments_check_abbreviation(const char *word, const char *name);

/* Sets a bit in `chosen` for each of `names` that is among the words. A word may be a list. */
gs_status gs_arguments_names(const gs_arguments *arguments, const char *what,
                             const char *const *names, int count, unsigned *chosen);

/* Applies every option that is neither an axis nor per case. One that fails keeps its default. */
gs_status gs_arguments_settings(const gs_arguments *arguments, gs_settings *settings);

#endif
