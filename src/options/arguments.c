#include "options/arguments.h"

#include <argp.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "options/slurm_options.h"

enum { FIRST_KEY = 256, HELP_KEY = 'h' };

typedef struct {
    struct argp argp;
    struct argp_option options[GS_MAX_OPTIONS + 8];
    char help[GS_MAX_OPTIONS][160];
} parser;

typedef struct {
    const gs_syntax *syntax;
    gs_arguments *arguments;
    int next; /* the first word that no option has taken */
    int last_key;
    gs_status slip;
} progress;

static int key_of(int index)
{
    return gs_options[index].letter ? gs_options[index].letter : FIRST_KEY + index;
}

/* `links`, `kernels` and `tune` have their names among the options, and --from takes paths up to
 * the command. */
static bool is_word(const progress *p, int key, const char *value, const struct argp_state *state)
{
    if (p->syntax->options != GS_OPTION_OF_PLAN)
        return key == ARGP_KEY_ARG &&
               p->syntax->options & (GS_OPTION_OF_LINKS | GS_OPTION_OF_KERNELS | GS_OPTION_OF_TUNE);
    int from = key_of(gs_option_find("from"));
    return key == from || (key == ARGP_KEY_ARG && p->last_key == from && !state->quoted &&
                           !gs_name_equal(value, "gemm") && !gs_name_equal(value, "contract"));
}

gs_status gs_arguments_check_abbreviation(const char *word, const char *name)
{
    const char *theirs = strncmp(word, "--", 2) == 0 ? gs_slurm_option_in(word) : NULL;
    int length = (int)strcspn(word, "=");
    /* --node may as well be short for our --nodes as for Slurm's. */
    if (!theirs || strcmp(theirs, name) == 0 || length == 2 + (int)strlen(name))
        return GS_OK;
    gs_slurm_option_refuse(word);
    return GS_FAIL(GS_ERR_INPUT, "%s; if you mean --%s, write it in full", gs_error(), name);
}

/* Outside a study, only the whole name of one of Slurm's options is taken for a mistake. */
static gs_status check_misplaced(const char *word, const char *name)
{
    const char *theirs = strncmp(word, "--", 2) == 0 ? gs_slurm_option_in(word) : NULL;
    size_t length = theirs ? strcspn(word + 2, "=") : 0;
    if (!theirs || length != strlen(theirs) || length == strlen(name))
        return GS_OK;
    return GS_FAIL(GS_ERR_INPUT,
                   "--%s is an option of Slurm's, so give it to sbatch or srun; if you mean --%s, "
                   "write it in full",
                   theirs, name);
}

/* argp reads -overwrite as -o verwrite, and -o --overwrite as a file of that name. */
static gs_status check_slips(const gs_option *option, const char *word, const char *value)
{
    if (word[0] == '-' && word[1] != '-' && word[1] && word[2] && gs_option_find(word + 1) >= 0)
        return GS_FAIL(GS_ERR_INPUT, "unknown option %s; did you mean -%s?", word, word);
    if (value && strcmp(option->argument, "FILE") == 0 && strncmp(value, "--", 2) == 0)
        return GS_FAIL(GS_ERR_INPUT, "%s needs a value; for a file of that name, write ./%.60s",
                       gs_option_spelling(option).text, value);
    return GS_OK;
}

static error_t take(int key, char *value, struct argp_state *state)
{
    progress *p = state->input;
    gs_arguments *arguments = p->arguments;
    if (key == ARGP_KEY_ARGS && p->syntax->options == GS_OPTION_OF_PLAN) {
        arguments->rest = state->argv + state->next;
        arguments->rest_count = state->argc - state->next;
        return 0;
    }
    if (is_word(p, key, value, state)) {
        if (arguments->word_count == GS_COUNT(arguments->words))
            return E2BIG;
        arguments->words[arguments->word_count++] = value;
        p->next = state->next;
        if (key == ARGP_KEY_ARG)
            return 0;
    }
    int expr = gs_option_find("expr");
    if (p->syntax->options == GS_OPTION_OF_CONTRACT &&
        (key == ARGP_KEY_ARG || key == key_of(expr))) {
        if (arguments->text[expr])
            return EINVAL;
        key = key_of(expr);
    }
    int index = 0;
    while (index < gs_option_count &&
           !(key_of(index) == key && gs_options[index].flags & p->syntax->options))
        index++;
    if (index < gs_option_count) {
        index = gs_option_meant(index, p->syntax->options, value);
        const char *word = state->argv[gs_min(p->next, state->argc - 1)];
        p->slip = check_slips(&gs_options[index], word, value);
        if (p->slip == GS_OK)
            p->slip = (arguments->in_study ? gs_arguments_check_abbreviation
                                           : check_misplaced)(word, gs_options[index].name);
        if (p->slip != GS_OK)
            return EINVAL;
        arguments->repeated[index] = arguments->text[index] && value;
        arguments->text[index] = value ? value : "true";
    } else if (key == HELP_KEY) {
        arguments->help = true;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    p->last_key = key;
    p->next = state->next;
    return 0;
}

static void build(const gs_syntax *syntax, parser *p)
{
    static const char *const headings[] = {
        "Axes, which take lists (f64,bf16) and, for sizes, ranges (32:255, 1Ki:64Ki:x2):",
        "For each case:", "For the whole run:"};
    memset(p, 0, sizeof *p);
    int count = 0, last_group = 0;
    for (int i = 0; i < gs_option_count; i++) {
        const gs_option *option = &gs_options[i];
        if (!(option->flags & syntax->options))
            continue;
        int group = option->flags & GS_OPTION_PER_CASE ? 2 - !!(option->flags & GS_OPTION_LIST) : 3;
        if (group != last_group)
            p->options[count++] = (struct argp_option){.doc = headings[group - 1], .group = group};
        last_group = group;
        gs_text_copy(p->help[i], sizeof p->help[i], option->help);
        if (option->fallback && option->argument)
            gs_text_append(p->help[i], sizeof p->help[i], " [%s]", option->fallback);
        p->options[count++] = (struct argp_option){option->name[1] ? option->name : NULL,
                                                   key_of(i),
                                                   option->argument,
                                                   0,
                                                   p->help[i],
                                                   group};
    }
    p->options[count] = (struct argp_option){"help", HELP_KEY, NULL, 0, "show this help", -1};
    p->argp = (struct argp){
        .options = p->options, .parser = take, .args_doc = syntax->usage, .doc = syntax->about};
}

/* argp would explain this itself, but on every rank, and without a suggestion. */
static gs_status explain(const gs_syntax *syntax, const gs_arguments *arguments, const char *word)
{
    bool contracts = syntax->options == GS_OPTION_OF_CONTRACT;
    if (contracts && arguments->text[gs_option_find("expr")] &&
        (word[0] != '-' || word[1] == '>' || strncmp(word, "--expr", strlen("--expr")) == 0))
        return GS_FAIL(GS_ERR_INPUT,
                       "unexpected '%.60s' after the expression '%.60s'; there is one expression, "
                       "in quotes, and a list has commas and no spaces",
                       word, arguments->text[gs_option_find("expr")]);
    if (contracts && word[0] == '-' && word[1] && word[1] != '-' && strchr(word + 1, '-'))
        return GS_FAIL(GS_ERR_INPUT, "%.60s reads as an option; write --expr=%.60s", word, word);
    if (word[0] != '-' || !word[1])
        return GS_FAIL(
            GS_ERR_INPUT,
            "unexpected '%.60s'; a list has commas and no spaces (see gemmscale %s --help)", word,
            syntax->name);
    char name[64];
    gs_text_copy(name, sizeof name, word + strspn(word, "-"));
    name[strcspn(name, "=")] = '\0';
    const char *names[GS_MAX_OPTIONS];
    int count = 0;
    for (int i = 0; i < gs_option_count; i++) {
        const gs_option *option = &gs_options[i];
        if (strcmp(name, option->name) == 0 || (option->letter && word[1] == option->letter))
            GS_TRY(gs_option_check_command(option, syntax->options));
        if (!(option->flags & syntax->options))
            continue;
        names[count++] = option->name;
        bool letter = option->letter && word[1] == option->letter && !word[2];
        if (letter || (word[1] == '-' && name[1] && strcmp(name, option->name) == 0))
            return GS_FAIL(GS_ERR_INPUT, "%s %s", gs_option_spelling(option).text,
                           option->argument ? "needs a value" : "takes no value");
    }
    const char *nearest = gs_name_nearest(name, names, count);
    if (arguments->in_study && (word[1] == '-' || !word[2] || !nearest))
        GS_TRY(gs_slurm_option_refuse(word));
    if (nearest)
        return GS_FAIL(GS_ERR_INPUT, "unknown option %.60s; did you mean %s?", word,
                       gs_option_spelling(&gs_options[gs_option_find(nearest)]).text);
    return GS_FAIL(GS_ERR_INPUT, "unknown option %.60s; see gemmscale %s --help", word,
                   syntax->name);
}

gs_status gs_arguments_read(const gs_syntax *syntax, int argc, char **argv, gs_arguments *arguments)
{
    parser built;
    build(syntax, &built);
    progress p = {syntax, arguments, .next = 1};
    arguments->rest_count = 0;
    arguments->command = syntax->options;
    unsigned flags = ARGP_NO_ERRS | ARGP_NO_HELP | ARGP_IN_ORDER;
    error_t error = argp_parse(&built.argp, argc, argv, flags, NULL, &p);
    if (error == 0 || arguments->help)
        return GS_OK;
    GS_TRY(p.slip);
    if (error == E2BIG)
        return GS_FAIL(GS_ERR_INPUT, "that is more than %d words%s", GS_COUNT(arguments->words),
                       syntax->options == GS_OPTION_OF_PLAN ? "; give --from their folder" : "");
    return explain(syntax, arguments, argv[gs_min(p.next, argc - 1)]);
}

void gs_arguments_help(const gs_syntax *syntax)
{
    parser built;
    build(syntax, &built);
    char name[64] = "";
    gs_text_append(name, sizeof name, "gemmscale %s", syntax->name);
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
    for (int i = 0; i < gs_option_count; i++) {
        gs_short_string option = gs_option_spelling(&gs_options[i]);
        if (arguments->repeated[i] && gs_options[i].flags & GS_OPTION_LIST)
            gs_log("%s is given twice, and only the last counts; a list has commas", option.text);
        if (arguments->text[i] && gs_options[i].flags & GS_OPTION_RANGES &&
            is_grouped_power_of_two(arguments->text[i]))
            gs_log("%s %s is a list of two; for one number, leave out the comma", option.text,
                   arguments->text[i]);
    }
}

gs_status gs_arguments_names(const gs_arguments *arguments, const char *what,
                             const char *const *names, int count, unsigned *chosen)
{
    *chosen = 0;
    for (int i = 0; i < arguments->word_count; i++) {
        char copy[256];
        gs_text_copy(copy, sizeof copy, arguments->words[i]);
        for (char *rest = copy; rest;) {
            int index;
            GS_TRY(gs_name_find(what, strsep(&rest, ","), names, count, &index));
            *chosen |= 1U << index;
        }
    }
    return GS_OK;
}

gs_status gs_arguments_settings(const gs_arguments *arguments, gs_settings *settings)
{
    *settings = (gs_settings){.session.memory_limit = GS_NO_LIMIT, .link = {NAN, NAN}};
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < gs_option_count; i++) {
            const char *text = pass == 0 ? gs_options[i].fallback : arguments->text[i];
            if (!text || gs_options[i].flags & (GS_OPTION_PER_CASE | GS_OPTION_LIST))
                continue;
            gs_settings changed = *settings;
            GS_TRY(gs_option_set(&gs_options[i], &(gs_option_target){&changed, NULL}, text));
            *settings = changed;
        }
    }
    return GS_OK;
}
