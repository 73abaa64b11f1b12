#include "study/runs.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "options/slurm_options.h"
#include "options/syntax.h"
#include "options/value_list.h"

static const char *const paths[] = {"prologue", "exe", "from", "output"};
static const char *const only_typed[] = {"resume", "status", "continue"};
static const char *const only_at_top[] = {"output",  "max-node-hours", "dry-run", "wait",
                                          "verbose", "require",        "fail-on", "runs"};
static const char *const no_options[] = {"runs", "name", "command", "require", "fail-on"};

static bool is_size(const char *key)
{
    return gs_name_equal(key, "ranks") || gs_name_equal(key, "nodes");
}

static const char *kept(gs_study_runs *file, const char *text)
{
    return gs_strlist_add(&file->texts, "%s", text) == GS_OK
               ? file->texts.word[file->texts.count - 1]
               : "";
}

static gs_status refuse_key(const char *key)
{
    const char *names[GS_MAX_OPTIONS], *bare = key + strspn(key, "-");
    int count = 0;
    for (int i = 0; i < GS_COUNT(no_options); i++)
        names[count++] = no_options[i];
    for (const gs_option *option = gs_study_syntax.own; option->name; option++)
        if (!GS_ANY(gs_name_equal, option->name, only_typed))
            names[count++] = option->name;
    const char *nearest = gs_name_nearest(bare, names, count);
    for (int i = 0; i < count && !nearest; i++) /* as in requirements, or node-count */
        if (strlen(bare) > 3 && (gs_starts_with(bare, names[i]) || gs_starts_with(names[i], bare)))
            nearest = names[i];
    GS_AUTO_FREE char *option = gs_text_format("--%s", bare);
    const char *of_slurm = gs_slurm_option_in(option);
    if (gs_syntax_option(&gs_links_syntax, bare) || gs_syntax_option(&gs_kernels_syntax, bare))
        return GS_FAIL(GS_ERR_INPUT, "unknown key '%.60s'; it goes in the command, as %s%.60s%s",
                       key, bare[1] ? "--" : "-", bare,
                       of_slurm ? ", or in sbatch if it is meant for Slurm" : "");
    if (of_slurm && (!nearest || strcmp(of_slurm, bare) == 0))
        return GS_FAIL(GS_ERR_INPUT, "unknown key '%.60s'; Slurm's options go in sbatch, as --%s",
                       key, of_slurm);
    if (nearest)
        return GS_FAIL(GS_ERR_INPUT, "unknown key '%.60s'; did you mean %s?", key, nearest);
    int index;
    return gs_name_find("key", key, names, count, &index);
}

static gs_status check_key(const char *key, bool at_top, bool has_runs)
{
    if (!gs_syntax_option(&gs_study_syntax, key) && !GS_ANY(gs_name_equal, key, no_options))
        return refuse_key(key);
    if (GS_ANY(gs_name_equal, key, only_typed))
        return GS_FAIL(GS_ERR_INPUT, "--%s is only for the command line", key);
    if (!at_top && GS_ANY(gs_name_equal, key, only_at_top))
        return GS_FAIL(GS_ERR_INPUT, "%s is for the whole file; put it at the top, not indented",
                       key);
    if (at_top && has_runs && gs_name_equal(key, "name"))
        return GS_FAIL(GS_ERR_INPUT, "name belongs to a run; indent it under runs");
    return GS_OK;
}

/* What a shell would have expanded, or a word processor has replaced, would be taken as it is. */
static gs_status check_text(const char *key, const char *text)
{
    static const char *const marks[] = {"\u201C", "\u201D", "\u201E", "\u2018", "\u2019",
                                        "\u2013", "\u2014", "\u2212", "\u00A0", "\u200B"};
    bool is_path = GS_ANY(gs_name_equal, key, paths);
    for (int i = 0; i < GS_COUNT(marks); i++)
        if (is_path ? gs_starts_with(text, marks[i]) : strstr(text, marks[i]) != NULL)
            return GS_FAIL(GS_ERR_INPUT,
                           "%s has the typographic '%s'; type a plain quote, hyphen or space", key,
                           marks[i]);
    bool is_quoted = !is_path && strchr(text, '\'');
    if (!is_quoted && (strchr(text, '$') || text[0] == '~' || strstr(text, "~/")))
        return GS_FAIL(GS_ERR_INPUT,
                       "%s has a $ or a ~, and nothing is expanded here; write it in full, or "
                       "give it on the command line",
                       key);
    return GS_OK;
}

static gs_status check_counts(const gs_option *option, const char *text)
{
    GS_SCOPED(gs_value_list) counts = {0};
    GS_TRY(gs_value_list_read(&counts, option, text));
    gs_study_line unused = {0};
    for (int i = 0; i < counts.item_count; i++)
        GS_TRY(gs_value_list_set(&counts, counts.items[i].start, &unused));
    return GS_OK;
}

static gs_status give(gs_study_runs *file, const gs_yaml_entry *entry, gs_study_line *line)
{
    const gs_option *option = gs_syntax_option(&gs_study_syntax, entry->key.text);
    bool adds = option && option->flags & GS_OPTION_ADDS;
    GS_AUTO_FREE char *joined = gs_text_empty();
    for (const gs_yaml_text *value = entry->values; value < entry->values + entry->count; value++) {
        if (adds && gs_arguments_give(&line->arguments, option->name, value->text) != GS_OK)
            return GS_YAML_FAIL(&file->yaml, value->line, "%s", gs_error());
        gs_text_join(&joined, ",", "%s", value->text);
    }
    if (!option || adds)
        return GS_OK;
    if (gs_arguments_give(&line->arguments, option->name, kept(file, joined)) != GS_OK ||
        (is_size(option->name) && check_counts(option, joined) != GS_OK))
        return GS_YAML_FAIL(&file->yaml, entry->key.line, "%s", gs_error());
    return GS_OK;
}

static bool takes_list(const char *key)
{
    static const char *const lists[] = {"scaling", "require", "fail-on"};
    const gs_option *option = gs_syntax_option(&gs_study_syntax, key);
    return GS_ANY(gs_name_equal, key, lists) ||
           (option && option->flags & (GS_OPTION_LIST | GS_OPTION_ADDS));
}

/* Every value is tried, so that one which is overridden today does not fail some other day. */
static gs_status check_section(gs_study_runs *file, const gs_yaml_section *section)
{
    const gs_yaml_file *yaml = &file->yaml;
    GS_SCOPED(gs_study_line) trial = {.arguments = {.syntax = &gs_study_syntax, .target = &trial}};
    for (const gs_yaml_entry *entry = section->entries; entry < section->entries + section->count;
         entry++) {
        const char *key = entry->key.text;
        if (check_key(key, section == yaml->sections, yaml->count > 1) != GS_OK)
            return GS_YAML_FAIL(yaml, entry->key.line, "%s", gs_error());
        if (entry->is_list && !takes_list(key))
            return GS_YAML_FAIL(yaml, entry->key.line, "%s takes one value, not a list", key);
        for (int i = 0; i < entry->count; i++)
            if (check_text(key, entry->values[i].text) != GS_OK)
                return GS_YAML_FAIL(yaml, entry->values[i].line, "%s", gs_error());
        GS_TRY(give(file, entry, &trial));
        if (gs_study_line_has(&trial, "ranks") && gs_study_line_has(&trial, "nodes"))
            return GS_YAML_FAIL(yaml, entry->key.line, "give either ranks or nodes, not both");
    }
    return GS_OK;
}

static const gs_yaml_section *section_of(const gs_study_runs *file, int run)
{
    return &file->yaml.sections[file->yaml.count > 1 ? run + 1 : 0];
}

/* The run's own entry, or else the default; or NULL. */
static const gs_yaml_entry *entry_of(const gs_study_runs *file, int run, const char *key)
{
    const gs_yaml_entry *own = gs_yaml_find(section_of(file, run), key);
    return own ? own : gs_yaml_find(file->yaml.sections, key);
}

static const char *from_here(gs_study_runs *file, const char *here, const char *path)
{
    return !path || path[0] == '/' ? path : kept(file, gs_file_path("%s/%s", here, path).text);
}

/* The paths that were typed, and the default folder, are relative to `here`. */
static void anchor_paths(gs_study_runs *file, const char *here, gs_study_line *line)
{
    line->output = from_here(file, here, line->output);
    line->prologue = from_here(file, here, line->prologue);
    line->from = from_here(file, here, line->from);
    if (line->exe && strchr(line->exe, '/'))
        line->exe = from_here(file, here, line->exe);
    if (line->wrap) /* any of its words may be a path */
        line->directory = here;
    for (int i = 0; i < line->interconnects.count; i++) {
        char *spec = line->interconnects.word[i], *colon = strchr(spec, ':');
        if (!colon || colon[1] != '@')
            continue;
        line->interconnects.word[i] =
            gs_text_format("%.*s:@%s", (int)(colon - spec), spec, from_here(file, here, colon + 2));
        free(spec);
    }
}

static gs_status take_options(gs_study_runs *file, int run)
{
    gs_study_line *line = &file->runs[run];
    const gs_yaml_section *own = section_of(file, run);
    bool sized = gs_study_line_has(line, "ranks") || gs_study_line_has(line, "nodes");
    bool sizes_itself = gs_yaml_find(own, "ranks") || gs_yaml_find(own, "nodes");
    for (const gs_option *option = gs_study_syntax.own; option->name; option++) {
        const char *key = option->name;
        const gs_yaml_entry *entry =
            is_size(key) && sizes_itself ? gs_yaml_find(own, key) : entry_of(file, run, key);
        if (entry && !(is_size(key) ? sized : gs_study_line_has(line, key)))
            GS_TRY(give(file, entry, line));
    }
    if (gs_study_line_has(line, "ranks") == gs_study_line_has(line, "nodes"))
        return GS_YAML_FAIL(&file->yaml, own->line,
                            "this run needs either nodes or ranks, here, at the top, or as "
                            "--nodes or --ranks");
    return GS_OK;
}

static gs_status take_command(gs_study_runs *file, int run)
{
    gs_study_line *line = &file->runs[run];
    gs_strlist *words = &file->commands[run];
    const gs_yaml_entry *entry = entry_of(file, run, "command");
    if (!entry)
        return GS_YAML_FAIL(&file->yaml, section_of(file, run)->line,
                            "this run needs a command, such as 'command: gemm -n 32Ki'");
    if (gs_strlist_split(words, entry->values[0].text) != GS_OK)
        return GS_YAML_FAIL(&file->yaml, entry->key.line, "command: %s", gs_error());
    if (words->count == 0)
        return GS_YAML_FAIL(&file->yaml, entry->key.line, "command is empty");
    for (int i = 0; i < line->arguments.rest_count; i++)
        GS_TRY(gs_strlist_add(words, "%s", line->arguments.rest[i]));
    line->arguments.rest = words->word;
    line->arguments.rest_count = words->count;
    /* A default is for the runs that can use it. */
    if (!gs_name_equal(words->word[0], "gemm") && !gs_name_equal(words->word[0], "contract") &&
        !gs_yaml_find(section_of(file, run), "scaling"))
        line->scaling = NULL;
    return GS_OK;
}

static gs_status take_name(gs_study_runs *file, int run)
{
    const gs_yaml_entry *entry = entry_of(file, run, "name");
    if (!entry)
        return GS_OK;
    const char *name = file->runs[run].name = entry->values[0].text;
    if (strpbrk(name, ",=<>\\\n"))
        return GS_YAML_FAIL(&file->yaml, entry->key.line,
                            "a name is one line without , = < > or \\, so that 'where run=NAME' "
                            "can find it");
    for (int i = 0; i < run; i++)
        if (file->runs[i].name && gs_name_equal(file->runs[i].name, name))
            return GS_YAML_FAIL(&file->yaml, entry->key.line, "two runs are named %.60s", name);
    return GS_OK;
}

/* A pipe has no folder. */
static gs_status enter_folder(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || gs_starts_with(path, "/dev/stdin"))
        return GS_OK;
    gs_pathname copy = gs_file_path("%s", path);
    if (chdir(dirname(copy.text)) != 0)
        return GS_FAIL(GS_ERR_INPUT, "cannot enter the folder of %s: %s", path, strerror(errno));
    return GS_OK;
}

gs_status gs_study_runs_read(gs_study_runs *file, const gs_study_line *typed)
{
    gs_pathname folder;
    if (!getcwd(folder.text, sizeof folder.text))
        return GS_FAIL(GS_ERR_RUN, "cannot tell the current folder: %s", strerror(errno));
    const char *here = kept(file, folder.text);
    GS_TRY(gs_yaml_file_read(&file->yaml, typed->file));
    for (int i = 0; i < file->yaml.count; i++)
        GS_TRY(check_section(file, &file->yaml.sections[i]));
    int count = file->yaml.count > 1 ? file->yaml.count - 1 : 1;
    file->runs = calloc((size_t)count, sizeof *file->runs);
    file->commands = calloc((size_t)count, sizeof *file->commands);
    if (!file->runs || !file->commands)
        return GS_NO_MEMORY();
    file->count = count;
    struct stat facts;
    if (count > 1 && typed->prologue && stat(typed->prologue, &facts) == 0 &&
        S_ISFIFO(facts.st_mode))
        return GS_FAIL(GS_ERR_INPUT, "--prologue: each run reads it, so it cannot be a pipe");
    for (int run = 0; run < count; run++) {
        GS_TRY(gs_study_line_read(&file->runs[run], typed->argc, typed->argv));
        anchor_paths(file, here, &file->runs[run]);
        GS_TRY(take_options(file, run));
        GS_TRY(take_command(file, run));
        GS_TRY(take_name(file, run));
    }
    return enter_folder(typed->file);
}

/* A message about an option starts with its name. Most others are about the command. */
void gs_study_runs_blame(const gs_study_runs *file, int run)
{
    const gs_study_line *line = &file->runs[run];
    const gs_yaml_entry *entry = entry_of(file, run, "command");
    for (const gs_option *option = gs_study_syntax.own; option->name; option++) {
        GS_AUTO_FREE char *start = gs_text_format("--%s", option->name);
        if (gs_starts_with(gs_error(), start) && strchr(": ", gs_error()[strlen(start)]) &&
            entry_of(file, run, option->name))
            entry = entry_of(file, run, option->name);
    }
    gs_error_set("%s, line %d%s%s: %s", file->yaml.path, entry->key.line,
                 line->name ? ", run " : "", line->name ? line->name : "", gs_error());
}

void gs_study_runs_free(gs_study_runs *file)
{
    for (int i = 0; i < file->count; i++) {
        gs_study_line_free(&file->runs[i]);
        gs_strlist_free(&file->commands[i]);
    }
    free(file->runs);
    free(file->commands);
    gs_strlist_free(&file->texts);
    gs_yaml_file_free(&file->yaml);
}
