#include "record/secrets.h"

#include <string.h>

#include "base/text.h"

#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define NAME_CHARACTERS UPPER LOWER DIGITS "_-"
#define BLANKS " \t"

/* These mark a secret anywhere in a name. The last four are the keys that launchers give a job. */
static const char parts[] = "secret passw passphrase passcode credential authoriz apikey bearer "
                            "cookie precondition psm2_uuid psm3_uuid opx_uuid";
/* These do so only as a whole word of a name, and the weak ones also name counts: tokens=4096. */
static const char words[] = "pwd pw cred creds jwt psk signature";
static const char weak_words[] = "key keys pass pat sig authentication";
static const char weak_endings[] = "token tokens auth";
/* A variable's words may run together, as in ACCESSKEYID and DBPASS. */
static const char weak_parts[] = "key token auth pass pwd webhook";
static const char harmless[] =
    "pkey pkeys qkey lkey rkey mkey author tokenizer bypass passes passive";
static const char places[] = "file path dir";

typedef struct {
    const char *start, *end;
} span;

typedef enum { WHOLE, ENDING, ANYWHERE } position;

/* Whether `text` has one of the words of `list` at that position, in any letter case. */
static bool has(span text, position where, const char *list)
{
    for (size_t length; (length = strcspn(list, " ")) > 0; list += length + (list[length] == ' '))
        for (const char *at = text.start; text.end - at >= (ptrdiff_t)length; at++)
            if ((where == ANYWHERE || at + length == text.end) &&
                (where != WHOLE || at == text.start) && strncasecmp(at, list, length) == 0)
                return true;
    return false;
}

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static bool starts_setting(const char *text)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    return length > 0 && text[length] == '=' && !strchr("=\n" BLANKS, text[length + 1]);
}

static bool is_count(const char *value, size_t most_digits)
{
    size_t digits = strspn(value, DIGITS);
    const char *end = value + digits;
    if (is_one_of(*end, "kKMG"))
        end += 1 + (end[1] == 'i');
    return digits > 0 && digits <= most_digits && strchr(" ,&", *end);
}

/* `joint` is what parts the name from its value: '=', ':' or ' '. */
static bool names_secret(span name, char joint, const char *value)
{
    bool strong = has(name, ANYWHERE, parts), weak = false, ends_weak = false;
    bool tokens = false, place = false;
    for (const char *at = name.start; at < name.end;) {
        const char *small = at + strspn(at, UPPER);
        span word = {at, small + strspn(small, LOWER)};
        at = word.end > at ? word.end : at + 1;
        if (word.start == word.end)
            continue;
        strong |= has(word, WHOLE, words);
        ends_weak =
            has(word, WHOLE, weak_words) || has(word, ENDING, weak_endings) ||
            (joint == '=' && has(word, ANYWHERE, weak_parts) && !has(word, WHOLE, harmless));
        weak |= ends_weak;
        tokens |= has(word, WHOLE, "tokens");
        place = has(word, WHOLE, places);
    }
    /* API_TOKEN=1234 is a secret, unlike NCCL_AUTH=1, AUTH_TIMEOUT=1234 and key=128. */
    size_t most_digits = tokens ? 9 : ends_weak && is_one_of(name.start[0], UPPER) ? 1 : 5;
    return !place && (strong || (weak && !is_count(value, most_digits)));
}

/* All of a URL's user and password, since a token may stand for either; or in user:S@host. */
static span find_login(const char *at)
{
    if (!gs_starts_with(at, "://")) {
        const char *end = *at == ':' ? at + 1 + strcspn(at + 1, "=/@\n" BLANKS) : at;
        bool found = end > at + 1 && *end == '@' && is_one_of(end[1], UPPER LOWER DIGITS);
        return found ? (span){at + 1, end} : (span){0};
    }
    const char *start = at + strlen("://"), *after = start + strcspn(start, ":@/?[\n" BLANKS);
    size_t digits = *after == ':' ? strspn(after + 1, DIGITS) : 0;
    bool port = digits > 0 && strchr("/?,;'\"\n" BLANKS, after[1 + digits]);
    const char *first = after + strcspn(after, "@\n");
    if (!is_one_of(*after, ":@") || port || *first != '@')
        return (span){0};
    return (span){start, memrchr(first, '@', strcspn(first, "?\n" BLANKS))};
}

/* A value may hold spaces, so it ends only where another setting or option starts. */
static const char *value_end(const char *at, char before)
{
    for (char quote = '\0'; *at; at++) {
        bool blank = is_one_of(*at, BLANKS), parts_list = *at == before && is_one_of(*at, ",;&");
        if (*at == '\\' && quote != '\'')
            at += at[1] != '\0';
        else if (*at == quote)
            quote = '\0';
        else if (!quote && is_one_of(*at, "'\""))
            quote = *at;
        else if (!quote && (*at == '\n' || (blank && at[1] == '-') ||
                            ((blank || parts_list) && starts_setting(at + 1))))
            break;
    }
    return at;
}

/* Where the name's value starts, or NULL if it has none. */
static const char *value_start(span name, char *joint)
{
    const char *at = name.end + (name.end[0] == '\\' && is_one_of(name.end[1], "'\""));
    at += is_one_of(*at, "'\"");
    at += strspn(at, BLANKS);
    *joint = *at;
    if (is_one_of(*at, "=:"))
        return at + 1 + strspn(at + 1, BLANKS);
    *joint = ' ';
    bool takes_next_word = name.start[0] == '-' || has(name, WHOLE, "bearer");
    return takes_next_word && is_one_of(*name.end, BLANKS) ? name.end + strspn(name.end, BLANKS)
                                                           : NULL;
}

/* The value of `name`, if that is a secret. */
static span find_value(const char *text, span name)
{
    char joint, before = (char)(name.start > text ? name.start[-1] : '\0');
    const char *value = value_start(name, &joint);
    if (!value)
        return (span){0};
    /* A colon also parts paths, and an interconnect's name from its settings. */
    if (joint == ':' && (before == '/' || is_one_of(*value, "/@") || starts_setting(value)))
        return (span){0};
    if (*name.end == '=' && before && starts_setting(value))
        value = name.end + 1; /* it is empty, or it is the one that follows */
    bool marked = gs_starts_with(value, GS_SECRET_MARK) &&
                  strchr(",;&'\"\n" BLANKS, value[strlen(GS_SECRET_MARK)]);
    if (marked || !names_secret(name, joint, value))
        return (span){0};
    if (!before && joint == '=')
        return (span){value, value + strlen(value)};
    if (is_one_of(before, "'\"") && !memchr(name.end, before, (size_t)(value - name.end)))
        return (span){value, strchrnul(value, before)};
    return (span){value, value_end(value, (char)(before == '?' ? '&' : before))};
}

/* The first secret in `text` from `at` on; its start is NULL if there is none. */
static span find_secret(const char *text, const char *at)
{
    while (*(at += strcspn(at, NAME_CHARACTERS))) {
        span name = {at, at + strspn(at, NAME_CHARACTERS)}, secret = find_login(name.end);
        if (!secret.start)
            secret = find_value(text, name);
        if (secret.start != secret.end)
            return secret;
        at = name.end;
    }
    return (span){0};
}

bool gs_text_has_secret(const char *text)
{
    return find_secret(text, text).start != NULL;
}

char *gs_secrets_hide(const char *text)
{
    gs_text_stream hidden;
    FILE *out = gs_text_open(&hidden);
    const char *kept = text;
    for (span secret; (secret = find_secret(text, kept)).start; kept = secret.end)
        fprintf(out, "%.*s" GS_SECRET_MARK, (int)(secret.start - kept), kept);
    fputs(kept, out);
    return gs_text_close(&hidden);
}

/* Whether `word` is an option whose value, the next word, is a secret. */
static bool is_option(const char *word)
{
    span name = {word, word + strspn(word, NAME_CHARACTERS)};
    return word[0] == '-' && *name.end == '\0' && names_secret(name, ' ', "");
}

char *gs_secrets_hide_command(int argc, char *const *argv)
{
    gs_text_stream line;
    FILE *out = gs_text_open(&line);
    for (int i = 0; i < argc; i++) {
        GS_AUTO_FREE char *word = i > 0 && is_option(argv[i - 1]) ? NULL : gs_secrets_hide(argv[i]);
        fputs(i ? " " : "", out);
        gs_put_shell_text(out, word ? word : GS_SECRET_MARK);
    }
    return gs_text_close(&line);
}
