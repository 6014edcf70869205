/*
 * Commands. wordexp(3) is not used: it sees only the process's own variables, and glibc's ends a
 * word with a wildcard at a quoted space.
 */
#include <glob.h>

#include "job/values.h"
#include "job/variables.h"

#define SHELL_HINT "quote it, or set shell = yes"

struct splitter {
    struct builder *builder;
    string_list words;
    struct buffer word;
    struct buffer pattern; /* the word for glob(3), with what was quoted escaped */
    bool has_word;         /* even an empty one, from "" */
    bool has_wildcard;
    char quote;
};

static void splitter_free(struct splitter *splitter)
{
    buffer_free(&splitter->word);
    buffer_free(&splitter->pattern);
}

static struct perfrig_error *add_word(struct arena *arena, string_list *words, const char *text)
{
    const char *word = arena_strdup(arena, text);

    TRY_ALLOC(word && VEC_PUSH(arena, words, word));
    return NULL;
}

static void add_character(struct splitter *splitter, char c, bool is_quoted)
{
    if (is_quoted && is_among(c, "*?[]\\~"))
        buffer_puts(&splitter->pattern, "\\");
    buffer_append(&splitter->pattern, &c, 1);
    buffer_append(&splitter->word, &c, 1);
    splitter->has_wildcard |= !is_quoted && is_among(c, "*?[");
    splitter->has_word = true;
}

static struct perfrig_error *add_matches(struct splitter *splitter)
{
    CLEANUP(globfree) glob_t matches = {0};
    struct builder *builder = splitter->builder;
    const char *pattern = buffer_text(&splitter->pattern);

    if (builder->workload->workload.cwd && *pattern != '/' && strpbrk(pattern, "*?"))
        return error_remedy(bad_input("'%s' would match files outside 'cwd'", pattern), SHELL_HINT);

    int status = glob(pattern, 0, NULL, &matches);
    TRY_ALLOC(status != GLOB_NOSPACE);
    if (status)
        return add_word(builder->arena, &splitter->words, buffer_text(&splitter->word));
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        TRY(variables_spend(builder, strlen(matches.gl_pathv[i])));
        TRY(add_word(builder->arena, &splitter->words, matches.gl_pathv[i]));
    }
    return NULL;
}

static struct perfrig_error *end_word(struct splitter *splitter)
{
    TRY_ALLOC(!splitter->word.failed && !splitter->pattern.failed);
    if (splitter->has_wildcard)
        TRY(add_matches(splitter));
    else if (splitter->has_word)
        TRY(add_word(splitter->builder->arena, &splitter->words, buffer_text(&splitter->word)));
    buffer_clear(&splitter->word);
    buffer_clear(&splitter->pattern);
    splitter->has_word = splitter->has_wildcard = false;
    return NULL;
}

static void warn_if_split(const struct builder *builder, const struct reference *reference)
{
    int length = (int)reference->name_length;

    /* A variable that is the whole command is meant to hold its arguments too. */
    if (reference->length == strlen(builder->entry->value))
        return;
    if (builder->notices && reference->has_braces && !reference->is_param && !reference->fallback &&
        reference->value && strpbrk(reference->value, BLANKS))
        notices_warn(builder->notices,
                     "%s: ${%.*s} holds spaces, so it is split into words; write \"${%.*s}\" for "
                     "one word, or $%.*s for several",
                     builder->entry->place, length, reference->name, length, reference->name,
                     length, reference->name);
}

/* As in a shell, a value is split at spaces unless it is quoted. Nothing else in it is special. */
static struct perfrig_error *add_variable(struct splitter *splitter,
                                          const struct reference *reference)
{
    LOCAL_BUFFER(value);
    bool is_quoted =
        splitter->quote || (reference->fallback && is_among(*reference->fallback, "\"'"));

    TRY(variables_append(splitter->builder, reference, &value));
    TRY_ALLOC(!value.failed);
    splitter->has_word |= is_quoted;
    if (!is_quoted)
        warn_if_split(splitter->builder, reference);
    for (const char *c = buffer_text(&value); *c; c++)
        if (!is_quoted && is_among(*c, BLANKS))
            TRY(end_word(splitter));
        else
            add_character(splitter, *c, true);
    return NULL;
}

/* A shell further in can expand the environment's variables itself, but not those of `vary`. */
static bool expands_in_single_quotes(const struct reference *reference)
{
    return reference->is_param;
}

static struct perfrig_error *split_dollar(struct splitter *splitter, const char **cursor)
{
    const char *c = *cursor;
    struct reference reference = variables_scan(splitter->builder, c);
    bool is_escape = starts_with(c, "$${");

    if (splitter->quote == '\'' ? expands_in_single_quotes(&reference)
                                : reference.length || reference.has_braces) {
        TRY(add_variable(splitter, &reference));
        *cursor += reference.length - 1;
        return NULL;
    }
    if (splitter->quote != '\'' && !is_escape &&
        is_among(c[1], splitter->quote ? "($?!#@*" DIGITS : "($?!#@*'" DIGITS))
        return error_remedy(bad_input("'%.2s' needs a shell", c),
                            "put it in single quotes, or set shell = yes");
    add_character(splitter, '$', true);
    *cursor += is_escape;
    return NULL;
}

static struct perfrig_error *split_home(struct splitter *splitter)
{
    struct reference home = variables_scan(splitter->builder, "$HOME");

    splitter->quote = '"';
    TRY(add_variable(splitter, &home));
    splitter->quote = '\0';
    return NULL;
}

static struct perfrig_error *split_step(struct splitter *splitter, const char **cursor)
{
    const char *c = *cursor;
    char quote = splitter->quote;

    if (*c == '$')
        return split_dollar(splitter, cursor);
    if (*c == '\\' && c[1] && (!quote || (quote == '"' && is_among(c[1], "$`\"\\")))) {
        add_character(splitter, *++*cursor, true);
    } else if (quote ? *c == quote : is_among(*c, "\"'")) {
        splitter->quote = quote ? '\0' : *c;
        splitter->has_word = true;
    } else if (quote != '\'' && is_among(*c, quote ? "`" : "`|&;<>()")) {
        return error_remedy(bad_input("'%c' needs a shell", *c), "%s%s", SHELL_HINT,
                            *c == ';' ? "; a comment after a command starts with #" : "");
    } else if (!quote && is_among(*c, BLANKS)) {
        return end_word(splitter);
    } else if (!quote && *c == '~' && !splitter->has_word &&
               (!c[1] || is_among(c[1], "/" BLANKS))) {
        return split_home(splitter);
    } else {
        add_character(splitter, *c, quote);
    }
    return NULL;
}

static struct perfrig_error *split_words(struct builder *builder, const char *text,
                                         string_list *words)
{
    CLEANUP(splitter_free) struct splitter splitter = {.builder = builder};
    size_t name_length = text_identifier_length(text);

    if (name_length && text[name_length] == '=')
        return error_remedy(
            bad_input("it starts by setting %.*s, which needs a shell", (int)name_length, text),
            "move that to a line of its own: env = %.*s=...", (int)name_length, text);
    for (const char *c = text; *c; c++)
        TRY(split_step(&splitter, &c));
    if (splitter.quote)
        return bad_input("the closing %c is missing", splitter.quote);
    TRY(end_word(&splitter));
    *words = splitter.words;
    return NULL;
}

/* Writes a value so that the shell takes it for text, inside the quote that is open. */
static void append_escaped(struct buffer *script, const char *value, char quote)
{
    for (const char *c = value; *c; c++) {
        if (quote == '\'' && *c == '\'')
            buffer_puts(script, "'\\'");
        else if (quote != '\'' && is_among(*c, quote ? "$`\"\\" : "$`\"\\'|&;<>(){}*?[#~!"))
            buffer_puts(script, "\\");
        buffer_append(script, c, 1);
    }
}

/* The shell expands the environment's variables itself, which keeps secrets out of its arguments.
 */
static struct perfrig_error *script_variable(struct builder *builder,
                                             const struct reference *reference, char quote,
                                             bool is_nested, struct buffer *script)
{
    LOCAL_BUFFER(value);

    if (!reference->is_param) {
        if (!quote)
            warn_if_split(builder, reference);
        return quote == '\'' || !reference->has_braces || reference->fallback
                   ? NULL
                   : variables_append(builder, reference, &value);
    }
    TRY(variables_append(builder, reference, &value));
    TRY_ALLOC(!value.failed);
    if (is_nested && strpbrk(buffer_text(&value), "$`\"\\'|&;<>(){}*?[#~!"))
        return error_remedy(
            bad_input("cannot tell how to quote '%s' after a quoted $(...)", buffer_text(&value)),
            "hand it over with env = NAME=${%.*s}, and use $NAME", (int)reference->name_length,
            reference->name);
    append_escaped(script, buffer_text(&value), quote);
    return NULL;
}

static struct perfrig_error *write_script(struct builder *builder, const char *text,
                                          string_list *words)
{
    LOCAL_BUFFER(script);
    bool is_nested = false; /* from here on, only a shell's parser knows which quote is open */
    char quote = '\0';

    for (const char *c = text; *c; c++) {
        struct reference reference = *c == '$' ? variables_scan(builder, c) : (struct reference){0};

        if (reference.length)
            TRY(script_variable(builder, &reference, quote, is_nested, &script));
        if (reference.is_param) {
            c += reference.length - 1;
            continue;
        }
        if (starts_with(c, "$${"))
            c++;
        else if ((*c == '\\' && c[1] && quote != '\'') || starts_with(c, "$$"))
            buffer_append(&script, c++, 1);
        else if (quote ? *c == quote : is_among(*c, "\"'"))
            quote = quote ? '\0' : *c;
        else
            is_nested |= (quote == '"' && starts_with(c, "$(")) || (quote != '\'' && *c == '`');
        buffer_append(&script, c, 1);
    }
    TRY_ALLOC(!script.failed);
    TRY(add_word(builder->arena, words, "/bin/sh"));
    TRY(add_word(builder->arena, words, "-c"));
    return add_word(builder->arena, words, buffer_text(&script));
}

/* The words after "--" stay as they are, but for the ${NAME} of `vary`. */
static struct perfrig_error *copy_argument(struct builder *builder, const char *text,
                                           string_list *words)
{
    LOCAL_BUFFER(word);

    for (const char *c = text; *c; c++) {
        struct reference reference =
            starts_with(c, "${") ? variables_scan(builder, c) : (struct reference){0};

        if (reference.is_param) {
            TRY(variables_append(builder, &reference, &word));
            c += reference.length - 1;
        } else {
            buffer_append(&word, c, 1);
        }
    }
    TRY_ALLOC(!word.failed);
    return add_word(builder->arena, words, buffer_text(&word));
}

/* "sort -n" is a quoted value, unless there is a program of that name, as with "./my tool". */
static const char *without_outer_quotes(struct builder *builder, const char *text)
{
    const char *inside = text_unquote(builder->arena, text);
    const char *cwd = builder->workload->workload.cwd;
    string_list words = {0};

    if (!inside || inside == text || !strpbrk(inside, BLANKS))
        return inside ? text : NULL;

    struct perfrig_error *error = split_words(builder, text, &words);
    bool had_memory = !error || error->code != ENOMEM;
    error_free(error);
    if (!had_memory)
        return NULL;
    if (words.count != 1)
        return inside;

    const char *path = words.items[0];
    if (cwd && *path != '/' && !(path = arena_printf(builder->arena, "%s/%s", cwd, path)))
        return NULL;
    return access(path, F_OK) ? inside : text;
}

const char *command_as_shown(struct builder *builder, const struct entry *entry)
{
    const char *text = entry->value, *rest = text;
    LOCAL_BUFFER(shown);

    if (entry->origin == FROM_ARGUMENT)
        return text;
    /* Past a quote or an escape, or inside a script, a shell may give the name another value. */
    for (const char *c = text;
         *c && !is_among(*c, "'\\") && (c == text || !builder->workload->shell); c++) {
        struct reference reference = *c == '$' ? variables_scan(builder, c) : (struct reference){0};

        if (reference.length && reference.has_braces && !reference.fallback) {
            buffer_append(&shown, rest, (size_t)(reference.name + reference.name_length - rest));
            rest = c + reference.length - 1;
        }
        c += reference.length ? reference.length - 1 : starts_with(c, "$$");
    }
    buffer_puts(&shown, rest);
    return shown.failed ? NULL : arena_strdup(builder->arena, buffer_text(&shown));
}

struct perfrig_error *value_command(struct builder *builder, const struct key *key,
                                    const char *text, void *field)
{
    string_list words = {0};

    (void)key;
    TRY_ALLOC(text = without_outer_quotes(builder, text));
    if (builder->entry->origin == FROM_ARGUMENT)
        for (const char *const *word = builder->request->command; *word; word++)
            TRY(copy_argument(builder, *word, &words));
    else if (builder->workload->shell)
        TRY(write_script(builder, text, &words));
    else
        TRY(split_words(builder, text, &words));
    if (!words.count || !*words.items[0])
        return bad_input("the program's name is empty");
    TRY_ALLOC(VEC_PUSH(builder->arena, &words, NULL));
    *(const char *const **)field = words.items;
    return NULL;
}
