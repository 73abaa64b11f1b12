#include "study/yaml_file.h"

#include <string.h>

#include "base/numbers.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/text_file.h"
#include "gemmscale_config.h"

#if GS_HAVE_YAML
#include <yaml.h>

enum { MAX_ITEMS = 1000 };

static int line_of(const yaml_node_t *node)
{
    return (int)node->start_mark.line + 1;
}

static const char *scalar_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool is_plain(const yaml_node_t *node)
{
    return scalar_of(node) && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool is_null(const yaml_node_t *node)
{
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL"};
    return is_plain(node) && GS_ANY(gs_text_equal, scalar_of(node), spellings);
}

/* `what` names the node in messages. */
static gs_status read_text(const gs_yaml_file *file, const yaml_node_t *node, const char *what,
                           gs_yaml_text *out)
{
    static const char *const tags[] = {YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG};
    const char *text = scalar_of(node);
    int line = line_of(node);
    if (!text)
        return GS_YAML_FAIL(file, line,
                            "%.60s takes text, not keys or lists within it; check the "
                            "indentation, and put text that has ': ' in quotes",
                            what);
    if (!GS_ANY(gs_text_equal, (const char *)node->tag, tags))
        return GS_YAML_FAIL(file, line, "%.60s has the tag %.60s, which means nothing here", what,
                            (const char *)node->tag);
    if (strlen(text) != node->data.scalar.length)
        return GS_YAML_FAIL(file, line, "%.60s holds a NUL character", what);
    GS_AUTO_FREE char *copy = gs_text_format("%s", text);
    *out = (gs_yaml_text){gs_text_format("%s", gs_text_trim(copy)), line};
    if (is_null(node) || !out->text[0])
        return GS_YAML_FAIL(file, line, "%.60s is empty; give it a value, or leave it out", what);
    return GS_OK;
}

/* In [fast:OMPI_MCA_btl=self,tcp] or [-p gpu,debug], the comma was meant as part of the item. */
static bool is_cut_at_comma(const yaml_node_t *item, const yaml_node_t *next)
{
    return is_plain(item) && is_plain(next) && strpbrk(scalar_of(item), "= ") &&
           next->start_mark.index == item->end_mark.index + 1 &&
           next->start_mark.line == item->end_mark.line;
}

static gs_status add_value(const gs_yaml_file *file, const yaml_node_t *node, gs_yaml_entry *entry)
{
    if (entry->count == MAX_ITEMS)
        return GS_YAML_FAIL(file, line_of(node), "a list may have %d items", MAX_ITEMS);
    GS_TRY(gs_grow(&entry->values, entry->count, sizeof *entry->values));
    gs_yaml_text *value = &entry->values[entry->count++];
    *value = (gs_yaml_text){0};
    return read_text(file, node, entry->key.text, value);
}

static gs_status read_values(const gs_yaml_file *file, yaml_document_t *document,
                             const yaml_node_t *node, gs_yaml_entry *entry)
{
    entry->is_list = node->type == YAML_SEQUENCE_NODE;
    if (!entry->is_list)
        return add_value(file, node, entry);
    const yaml_node_t *last = NULL;
    for (const yaml_node_item_t *at = node->data.sequence.items.start;
         at < node->data.sequence.items.top; at++) {
        const yaml_node_t *item = yaml_document_get_node(document, *at);
        if (last && is_cut_at_comma(last, item))
            return GS_YAML_FAIL(file, line_of(item),
                                "%.60s: the comma after '%.60s' ends that item; put the whole item "
                                "in quotes, or a space after the comma",
                                entry->key.text, scalar_of(last));
        GS_TRY(add_value(file, item, entry));
        last = item;
    }
    return GS_OK;
}

static gs_status add_entry(const gs_yaml_file *file, const yaml_node_t *key,
                           gs_yaml_section *section)
{
    if (section->count == MAX_ITEMS)
        return GS_YAML_FAIL(file, line_of(key), "that is more than %d keys", MAX_ITEMS);
    GS_TRY(gs_grow(&section->entries, section->count, sizeof *section->entries));
    gs_yaml_entry *entry = &section->entries[section->count++];
    *entry = (gs_yaml_entry){0};
    GS_TRY(read_text(file, key, "a key", &entry->key));
    const gs_yaml_entry *first = gs_yaml_find(section, entry->key.text);
    if (first == entry)
        return GS_OK;
    return GS_YAML_FAIL(file, entry->key.line,
                        "%.60s is already on line %d; several values go in one list, and each run "
                        "starts with '- '",
                        entry->key.text, first->key.line);
}

/* At the top, `runs` gets the node of that key. In a run it is NULL. */
static gs_status add_section(gs_yaml_file *file, yaml_document_t *document, const yaml_node_t *node,
                             const yaml_node_t **runs)
{
    if (node->type != YAML_MAPPING_NODE)
        return GS_YAML_FAIL(file, line_of(node),
                            "expected keys such as 'nodes: 4', with a space after the colon");
    GS_TRY(gs_grow(&file->sections, file->count, sizeof *file->sections));
    gs_yaml_section *section = &file->sections[file->count++];
    *section = (gs_yaml_section){.line = line_of(node)};
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(document, pair->value);
        const char *name = scalar_of(key) ? scalar_of(key) : "";
        if (strcmp(name, "<<") == 0)
            return GS_YAML_FAIL(file, line_of(key),
                                "'<<' is not read; keys at the top are defaults for every run");
        if (runs && gs_name_equal(name, "runs")) {
            if (*runs)
                return GS_YAML_FAIL(file, line_of(key), "runs is there twice");
            *runs = value;
        } else if (runs && gs_name_nearest(name, (const char *[]){"runs"}, 1) &&
                   !scalar_of(value) && !gs_name_equal(name, "ranks")) {
            return GS_YAML_FAIL(file, line_of(key), "unknown key '%s'; did you mean runs?", name);
        } else {
            GS_TRY(add_entry(file, key, section));
            GS_TRY(read_values(file, document, value, &section->entries[section->count - 1]));
        }
    }
    return GS_OK;
}

static gs_status read_document(gs_yaml_file *file, yaml_document_t *document)
{
    const yaml_node_t *root = yaml_document_get_root_node(document), *runs = NULL;
    if (is_null(root))
        return GS_OK;
    if (file->count > 0)
        return GS_YAML_FAIL(file, document->start_mark.line + 1,
                            "'---' starts a second study; list several under runs");
    GS_TRY(add_section(file, document, root, &runs));
    if (!runs)
        return GS_OK;
    const bool is_list = runs->type == YAML_SEQUENCE_NODE;
    ptrdiff_t count = is_list ? runs->data.sequence.items.top - runs->data.sequence.items.start : 0;
    if (count == 0 || count > MAX_ITEMS)
        return GS_YAML_FAIL(file, line_of(runs), "runs is a list of 1 to %d, each after '- '",
                            MAX_ITEMS);
    for (int i = 0; i < count; i++)
        GS_TRY(add_section(file, document,
                           yaml_document_get_node(document, runs->data.sequence.items.start[i]),
                           NULL));
    return GS_OK;
}

static gs_status explain(const gs_yaml_file *file, const yaml_parser_t *parser, const char *text)
{
    if (parser->error == YAML_MEMORY_ERROR)
        return GS_NO_MEMORY();
    if (parser->error == YAML_READER_ERROR)
        return GS_YAML_FAIL(file, gs_text_line_at(text, parser->problem_offset),
                            "%s; save it as UTF-8 text", parser->problem);
    GS_AUTO_FREE char *why = gs_text_format("%s", parser->problem);
    if (parser->context)
        gs_text_add(&why, " %s from line %d", parser->context, (int)parser->context_mark.line + 1);
    return GS_YAML_FAIL(file, parser->problem_mark.line + 1,
                        "%s; indent with spaces, not tabs, put a space after a key's colon, and "
                        "put text that has ': ' in quotes",
                        why);
}

static gs_status read_documents(gs_yaml_file *file, yaml_parser_t *parser, const char *text)
{
    for (;;) {
        yaml_document_t document;
        if (!yaml_parser_load(parser, &document))
            return explain(file, parser, text);
        bool ended = !yaml_document_get_root_node(&document);
        gs_status status = ended ? GS_OK : read_document(file, &document);
        yaml_document_delete(&document);
        if (ended || status != GS_OK)
            return status;
    }
}

gs_status gs_yaml_file_read(gs_yaml_file *file, const char *path)
{
    *file = (gs_yaml_file){.path = path};
    GS_AUTO_FREE char *text = NULL;
    GS_TRY(gs_text_file_read(path, &text));
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return GS_NO_MEMORY();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    gs_status status = read_documents(file, &parser, text);
    yaml_parser_delete(&parser);
    GS_TRY(status);
    return file->count > 0 ? GS_OK : GS_FAIL(GS_ERR_INPUT, "%s describes no study", path);
}
#else
gs_status gs_yaml_file_read(gs_yaml_file *file, const char *path)
{
    *file = (gs_yaml_file){.path = path};
    return GS_FAIL(GS_ERR_INPUT,
                   "%s: this gemmscale was built without libyaml, so it reads no study files; "
                   "./quickstart gets it",
                   path);
}
#endif

const gs_yaml_entry *gs_yaml_find(const gs_yaml_section *section, const char *key)
{
    for (int i = 0; i < section->count; i++)
        if (gs_name_equal(section->entries[i].key.text, key))
            return &section->entries[i];
    return NULL;
}

void gs_yaml_file_free(gs_yaml_file *file)
{
    for (int s = 0; s < file->count; s++) {
        for (int e = 0; e < file->sections[s].count; e++) {
            gs_yaml_entry *entry = &file->sections[s].entries[e];
            for (int i = 0; i < entry->count; i++)
                free(entry->values[i].text);
            free(entry->values);
            free(entry->key.text);
        }
        free(file->sections[s].entries);
    }
    free(file->sections);
    *file = (gs_yaml_file){0};
}
