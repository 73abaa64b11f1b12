/* The parser of every command's line. It keeps each option's text, and prints the help. */
#ifndef GS_OPTIONS_ARGUMENTS_H
#define GS_OPTIONS_ARGUMENTS_H

#include "options/options.h"
#include "options/settings.h"

/* What a command makes of the words that are not options. */
typedef enum {
    GS_NO_OPERANDS,
    GS_OPERAND_NAMES,      /* they go into `words` */
    GS_OPERAND_EXPRESSION, /* there is one, and it is the value of --expr */
    GS_OPERAND_COMMAND,    /* the first one starts another command line, in `rest` */
} gs_operands;

typedef struct {
    const char *name; /* such as "gemm" */
    /*
     * The GS_OPTION_OF_* flag of the shared options that it takes. With none, the help lists the
     * command's own table in its order.
     */
    unsigned shared;
    const gs_option *own; /* or NULL; a name in it hides the same name in the shared table */
    gs_operands operands;
    const char *usage; /* what follows its options in the help, or NULL */
    /* For --help; a vertical tab parts the text before the options from that after. */
    const char *about;
    /*
     * If set, this is called for a `word` that holds the unknown option `name`. It may fail with a
     * more helpful message than the parser's own.
     */
    gs_status (*explain)(const char *word, const char *name);
} gs_syntax;

typedef struct {
    const gs_syntax *syntax; /* of the command that was read last */
    /* These hold the shared options, and then the command's own. NULL is an option not given. */
    const char *text[GS_MAX_OPTIONS];
    bool repeated[GS_MAX_OPTIONS];
    bool help;
    int word_count; /* names, or the paths of --from */
    const char *words[8192];
    int rest_count;
    char **rest;

    /* The caller may set these before reading. */
    bool in_study; /* the line is a study's, so an unknown option may be meant for Slurm */
    /*
     * If `target` is set, each value that is not a list is parsed into it as soon as it is given.
     * An option must then be given only once and not be empty, unless it has GS_OPTION_ADDS.
     */
    void *target;
} gs_arguments;

/*
 * Reads a command line. `argv[0]` is the command's name. Shared options that are already in
 * `arguments` stay, unless given again.
 */
gs_status gs_arguments_read(const gs_syntax *syntax, int argc, char **argv,
                            gs_arguments *arguments);
void gs_arguments_help(const gs_syntax *syntax);
void gs_arguments_warn(const gs_arguments *arguments);

/* Returns the option of that name, among the command's own and then the shared ones; or NULL. */
const gs_option *gs_syntax_option(const gs_syntax *syntax, const char *name);

/* Returns the text that was given for the option of that name, or NULL. */
const char *gs_arguments_text(const gs_arguments *arguments, const char *name);

/*
 * Gives an option by its name, just as the command line does, and fails if the command has no such
 * option. A switch takes "true" or "false". `text` is not copied.
 */
gs_status gs_arguments_give(gs_arguments *arguments, const char *name, const char *text);

/* Sets the text of an option that was not given, for a default that depends on the command. */
void gs_arguments_default(gs_arguments *arguments, const char *name, const char *text);

/* Sets a bit in `chosen` for each of `names` that is among the words. A word may be a list. */
gs_status gs_arguments_names(const gs_arguments *arguments, const char *what,
                             const char *const *names, int count, unsigned *chosen);

/* Parses the default of each option that is neither a list nor per case into `target`. */
gs_status gs_syntax_defaults(const gs_syntax *syntax, void *target);

/*
 * Sets the options that are neither lists nor per case: first to their defaults, and then to the
 * values that were given. It stops at the first failure.
 */
gs_status gs_arguments_settings(const gs_arguments *arguments, gs_settings *settings);

#endif
