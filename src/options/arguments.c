#include "options/arguments.h"

#include <argp.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "options/link_options.h"
#include "options/slurm_options.h"

enum { FIRST_KEY = 256, HELP_KEY = 'h', HEADINGS = 3 };

typedef struct {
    struct argp argp;
    struct argp_option options[GS_MAX_OPTIONS + HEADINGS + 2];
    char help[GS_MAX_OPTIONS][160];
} parser;

typedef struct {
    gs_arguments *arguments;
    int next;                /* the first word that no option has taken */
    const gs_option *latest; /* or NULL */
    gs_status status;
} progress;

/* Returns the option whose text has that index in gs_arguments, or NULL just after the last one. */
static const gs_option *option_at(const gs_syntax *syntax, int index)
{
    if (index < gs_option_count)
        return &gs_options[index];
    const gs_option *own = syntax->own ? &syntax->own[index - gs_option_count] : NULL;
    return own && own->name ? own : NULL;
}

static bool takes(const gs_syntax *syntax, int index)
{
    return index >= gs_option_count || gs_options[index].flags & syntax->shared;
}

static int index_of(const gs_syntax *syntax, const char *name)
{
    for (int i = gs_option_count; option_at(syntax, i); i++)
        if (gs_name_equal(name, option_at(syntax, i)->name))
            return i;
    return syntax->shared ? gs_option_find(name) : -1;
}

static int key_of(const gs_syntax *syntax, int index)
{
    char letter = option_at(syntax, index)->letter;
    return letter ? letter : FIRST_KEY + index;
}

const gs_option *gs_syntax_option(const gs_syntax *syntax, const char *name)
{
    int index = index_of(syntax, name);
    return index < 0 ? NULL : option_at(syntax, index);
}

const char *gs_arguments_text(const gs_arguments *arguments, const char *name)
{
    int index = index_of(arguments->syntax, name);
    return index < 0 ? NULL : arguments->text[index];
}

void gs_arguments_default(gs_arguments *arguments, const char *name, const char *text)
{
    int index = index_of(arguments->syntax, name);
    if (index >= 0 && !arguments->text[index])
        arguments->text[index] = text;
}

gs_status gs_arguments_give(gs_arguments *arguments, const char *name, const char *text)
{
    const gs_syntax *syntax = arguments->syntax;
    int index = index_of(syntax, name);
    if (index < 0 || !takes(syntax, index))
        return GS_FAIL(GS_ERR_INPUT, "%s has no option --%.60s", syntax->name, name);
    const gs_option *option = option_at(syntax, index);
    arguments->repeated[index] = arguments->text[index] && option->argument;
    arguments->text[index] = text;
    if (!arguments->target)
        return GS_OK;
    if (!(option->flags & GS_OPTION_ADDS) && (arguments->repeated[index] || !text[0]))
        return GS_FAIL(GS_ERR_INPUT, "--%s: it is %s", option->name,
                       arguments->repeated[index] ? "given twice" : "empty");
    return option->flags & GS_OPTION_LIST ? GS_OK : gs_option_set(option, text, arguments->target);
}

/*
 * Fails if `word` is short for our option `name`, but is more likely to be one of Slurm's, as
 * --time is. Outside a study, that takes the whole name of Slurm's option.
 */
static gs_status check_abbreviation(const char *word, const char *name, bool in_study)
{
    const char *theirs = gs_starts_with(word, "--") ? gs_slurm_option_in(word) : NULL;
    size_t length = theirs ? strcspn(word + 2, "=") : 0;
    /* --node may as well be short for our --nodes as for Slurm's. */
    if (!theirs || strcmp(theirs, name) == 0 || length == strlen(name))
        return GS_OK;
    if (in_study)
        gs_slurm_option_refuse(word);
    else if (length == strlen(theirs))
        gs_error_set("--%s is an option of Slurm's, so give it to sbatch or srun", theirs);
    else
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT, "%s; if you mean --%s, write it in full", gs_error(), name);
}

/*
 * argp reads -overwrite as -o verwrite, -output=a.h5 as -o utput=a.h5, and -o --overwrite as a file
 * of that name.
 */
static gs_status take_option(gs_arguments *arguments, const gs_option *option, const char *word,
                             const char *value)
{
    if (word[0] == '-' && word[1] != '-' && word[1] && word[2] &&
        gs_syntax_option(arguments->syntax, word + 1))
        return GS_FAIL(GS_ERR_INPUT, "unknown option %s; did you mean -%s?", word, word);
    if (word[0] == '-' && option->name[1] && gs_starts_with(word + 1, option->name))
        return GS_FAIL(GS_ERR_INPUT, "unknown option %.60s; did you mean --%s?", word,
                       option->name);
    if (option->value.type == GS_VALUE_PATH && gs_starts_with(value, "--"))
        return GS_FAIL(GS_ERR_INPUT, "%s needs a value; for a file of that name, write ./%.60s",
                       gs_option_spelling(option).text, value);
    GS_TRY(check_abbreviation(word, option->name, arguments->in_study));
    return gs_arguments_give(arguments, option->name, value);
}

static gs_status add_word(gs_arguments *arguments, const char *word)
{
    if (arguments->word_count == GS_COUNT(arguments->words))
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d names%s", GS_COUNT(arguments->words),
                       arguments->syntax->operands == GS_OPERAND_COMMAND
                           ? "; give --from their folder"
                           : "; give them in several commands");
    arguments->words[arguments->word_count++] = word;
    return GS_OK;
}

/* An option such as plan's --from takes the words after it, up to the command. */
static bool is_word(const progress *p, const char *operand, const struct argp_state *state)
{
    return p->arguments->syntax->operands == GS_OPERAND_NAMES ||
           (p->latest && p->latest->flags & GS_OPTION_WORDS && !state->quoted &&
            !gs_name_equal(operand, "gemm") && !gs_name_equal(operand, "contract"));
}

static const gs_option *option_meant(const gs_syntax *syntax, int key, const char *value)
{
    if (key == ARGP_KEY_ARG && syntax->operands == GS_OPERAND_EXPRESSION)
        return gs_syntax_option(syntax, "expr");
    /* `links` takes -o sum for a reduction, as nccl-tests does, and not for a file. */
    if (key == 'o' && syntax->own == gs_link_options && gs_links_is_reduction(value))
        return gs_syntax_option(syntax, "op");
    for (int i = 0; option_at(syntax, i); i++)
        if (takes(syntax, i) && key_of(syntax, i) == key)
            return option_at(syntax, i);
    return NULL;
}

static error_t take(int key, char *value, struct argp_state *state)
{
    progress *p = state->input;
    gs_arguments *arguments = p->arguments;
    const gs_option *option = option_meant(arguments->syntax, key, value);
    if (option) {
        if (strcmp(option->name, "expr") == 0 && gs_arguments_text(arguments, "expr"))
            return EINVAL;
        p->latest = option;
        p->status = take_option(arguments, option, state->argv[gs_min(p->next, state->argc - 1)],
                                value ? value : "true");
        if (p->status == GS_OK && option->flags & GS_OPTION_WORDS)
            p->status = add_word(arguments, value);
    } else if (key == ARGP_KEY_ARG && is_word(p, value, state)) {
        p->status = add_word(arguments, value);
    } else if (key == ARGP_KEY_ARGS && arguments->syntax->operands == GS_OPERAND_COMMAND) {
        arguments->rest = state->argv + state->next;
        arguments->rest_count = state->argc - state->next;
    } else if (key == HELP_KEY) {
        arguments->help = true;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    p->next = state->next;
    return p->status == GS_OK ? 0 : EINVAL;
}

/* argp sorts each group by name, and puts its heading first. */
static void build(const gs_syntax *syntax, parser *p)
{
    static const char *const headings[HEADINGS] = {
        "Axes, which take lists (f64,bf16) and, for sizes, ranges (32:255, 1Ki:64Ki:x2):",
        "For each case:", "For the whole run:"};
    bool headed[HEADINGS] = {false};
    memset(p, 0, sizeof *p);
    struct argp_option *next = p->options;
    for (int i = 0; option_at(syntax, i); i++) {
        const gs_option *option = option_at(syntax, i);
        if (!takes(syntax, i))
            continue;
        int group = option->flags & GS_OPTION_PER_CASE ? 2 - !!(option->flags & GS_OPTION_LIST) : 3;
        if (syntax->shared && !headed[group - 1])
            *next++ = (struct argp_option){.doc = headings[group - 1], .group = group};
        headed[group - 1] = true;
        GS_TEXT_SET(p->help[i], option->fallback && option->argument ? "%s [%s]" : "%s",
                    option->help, option->fallback);
        *next++ = (struct argp_option){.name = option->name[1] ? option->name : NULL,
                                       .key = key_of(syntax, i),
                                       .arg = option->argument,
                                       .doc = p->help[i],
                                       .group = syntax->shared ? group : i};
    }
    *next = (struct argp_option){"help", HELP_KEY, NULL, 0, "show this help", -1};
    p->argp = (struct argp){
        .options = p->options, .parser = take, .args_doc = syntax->usage, .doc = syntax->about};
}

static gs_status explain_option(const gs_arguments *arguments, const char *word)
{
    const gs_syntax *syntax = arguments->syntax;
    const char *start = word + strspn(word, "-"), *names[GS_MAX_OPTIONS + 1];
    GS_AUTO_FREE char *name = gs_text_format("%.*s", (int)strcspn(start, "="), start);
    int count = 0;
    for (int i = 0; option_at(syntax, i); i++) {
        const gs_option *option = option_at(syntax, i);
        bool named = strcmp(name, option->name) == 0, lettered = word[1] == option->letter;
        if (named || lettered)
            GS_TRY(gs_option_check_command(option, syntax->shared));
        if (!takes(syntax, i))
            continue;
        names[count++] = option->name;
        if ((lettered && !word[2]) || (named && word[1] == '-' && name[1]))
            return GS_FAIL(GS_ERR_INPUT, "%s %s", gs_option_spelling(option).text,
                           option->argument ? "needs a value" : "takes no value");
    }
    if (strcmp(name, "help") == 0 && word[1] == '-')
        return GS_FAIL(GS_ERR_INPUT, "--help takes no value");
    if (syntax->explain && !gs_syntax_option(syntax, name))
        GS_TRY(syntax->explain(word, name));
    names[count++] = "help";
    const char *nearest = gs_name_nearest(name, names, count);
    if (arguments->in_study && (word[1] == '-' || !word[2] || !nearest))
        GS_TRY(gs_slurm_option_refuse(word));
    if (nearest)
        return GS_FAIL(GS_ERR_INPUT, "unknown option %.60s; did you mean %s%s?", word,
                       nearest[1] ? "--" : "-", nearest);
    return GS_FAIL(GS_ERR_INPUT, "unknown option %.60s; see gemmscale %s --help", word,
                   syntax->name);
}

/* argp would explain this itself, but on every rank, and without a suggestion. */
static gs_status explain(const gs_arguments *arguments, const char *word)
{
    bool contracts = arguments->syntax->operands == GS_OPERAND_EXPRESSION;
    const char *expression = gs_arguments_text(arguments, "expr");
    if (expression && (word[0] != '-' || word[1] == '>' || gs_starts_with(word, "--expr")))
        return GS_FAIL(GS_ERR_INPUT,
                       "unexpected '%.60s' after the expression '%.60s'; there is one expression, "
                       "in quotes, and a list has commas and no spaces",
                       word, expression);
    if (contracts && word[0] == '-' && word[1] && word[1] != '-' && strchr(word + 1, '-'))
        return GS_FAIL(GS_ERR_INPUT, "%.60s reads as an option; write --expr=%.60s", word, word);
    if (word[0] != '-' || !word[1])
        return GS_FAIL(
            GS_ERR_INPUT,
            "unexpected '%.60s'; a list has commas and no spaces (see gemmscale %s --help)", word,
            arguments->syntax->name);
    return explain_option(arguments, word);
}

gs_status gs_arguments_read(const gs_syntax *syntax, int argc, char **argv, gs_arguments *arguments)
{
    parser built;
    build(syntax, &built);
    progress p = {arguments, .next = 1};
    arguments->syntax = syntax;
    arguments->rest_count = 0;
    unsigned flags = ARGP_NO_ERRS | ARGP_NO_HELP | ARGP_IN_ORDER;
    if (argp_parse(&built.argp, argc, argv, flags, NULL, &p) == 0 || arguments->help)
        return GS_OK;
    GS_TRY(p.status);
    return explain(arguments, argv[gs_min(p.next, argc - 1)]);
}

void gs_arguments_help(const gs_syntax *syntax)
{
    parser built;
    build(syntax, &built);
    GS_AUTO_FREE char *name = gs_text_format("gemmscale %s", syntax->name);
    argp_help(&built.argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, name);
}

/* "16,384" is a valid list, but hardly meant as one. */
static bool is_grouped_power_of_two(const char *text)
{
    char *comma, *end;
    int64_t thousands = strtoll(text, &comma, 10);
    if (*comma != ',' || comma - text > 3)
        return false;
    int64_t units = strtoll(comma + 1, &end, 10);
    return *end == '\0' && end - comma == 4 &&
           gs_power_of_two_below(1000 * thousands + units) == 1000 * thousands + units;
}

void gs_arguments_warn(const gs_arguments *arguments)
{
    const gs_option *option;
    for (int i = 0; (option = option_at(arguments->syntax, i)); i++) {
        const char *text = arguments->text[i];
        if (arguments->repeated[i] && option->flags & GS_OPTION_LIST)
            gs_log("%s is given twice, and only the last counts; a list has commas",
                   gs_option_spelling(option).text);
        if (text && option->flags & GS_OPTION_RANGES && is_grouped_power_of_two(text))
            gs_log("%s %s is a list of two; for one number, leave out the comma",
                   gs_option_spelling(option).text, text);
    }
}

gs_status gs_arguments_names(const gs_arguments *arguments, const char *what,
                             const char *const *names, int count, unsigned *chosen)
{
    *chosen = 0;
    for (int i = 0; i < arguments->word_count; i++) {
        GS_AUTO_FREE char *copy = gs_text_format("%s", arguments->words[i]);
        for (char *rest = copy; rest;) {
            int index;
            GS_TRY(gs_name_find(what, strsep(&rest, ","), names, count, &index));
            *chosen |= 1U << index;
        }
    }
    return GS_OK;
}

/* `texts` is NULL for the defaults. */
static gs_status set_singles(const gs_syntax *syntax, const char *const *texts, void *target)
{
    const gs_option *option;
    for (int i = syntax->shared ? 0 : gs_option_count; (option = option_at(syntax, i)); i++) {
        const char *text = texts ? texts[i] : option->fallback;
        if (text && !(option->flags & (GS_OPTION_PER_CASE | GS_OPTION_LIST)))
            GS_TRY(gs_option_set(option, text, target));
    }
    return GS_OK;
}

gs_status gs_syntax_defaults(const gs_syntax *syntax, void *target)
{
    return set_singles(syntax, NULL, target);
}

gs_status gs_arguments_settings(const gs_arguments *arguments, gs_settings *settings)
{
    *settings =
        (gs_settings){.session.memory_limit = GS_NO_LIMIT, .intra_rate = NAN, .link = {NAN, NAN}};
    GS_TRY(gs_syntax_defaults(arguments->syntax, settings));
    return set_singles(arguments->syntax, arguments->text, settings);
}
