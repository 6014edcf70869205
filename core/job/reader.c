/*
 * inih parses the headers and keys, and is fed whole lines with no indentation, which it would take
 * for a continuation. Two things are done here, since it would get them silently wrong and
 * upstream's build cannot be told otherwise. It cuts a line at 199 bytes and knows no quotes around
 * a " ;", so a value is taken from the text. And it cuts a header at 49 bytes or at a " ;",
 * so such a header is taken from the text too.
 */
#include "job/reader.h"

#include <ini.h>
#include <stdio.h>

#include "job/constants.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define INIH_HEADER_BYTES 49
#define CONTINUATION_HINT                                                                          \
    "to go on with the line above, end that with \\ or, in a list, with a comma and indent this "  \
    "one"

struct line {
    const char *start; /* with its indentation */
    const char *text;  /* without */
    const char *end;   /* before trailing blanks */
    const char *next;
    size_t indent;
    unsigned number;
};

struct reader {
    struct document *document;
    const char *path;
    const char *folder;
    struct line line;
    bool is_pending;   /* inih has the line, and has made nothing of it yet */
    const char *value; /* where it starts in the line */
    struct section *section;
    size_t key_indent; /* of the section's latest key */
    struct perfrig_error *error;
};

static bool next_line(struct line *line)
{
    const char *c = line->next;

    if (!*c)
        return false;
    /* Also where files were joined with cat. */
    if (!strncmp(c, BYTE_ORDER_MARK, 3))
        c += 3;
    line->start = c;
    line->number++;
    for (line->indent = 0; is_among(*c, " \t\f"); c++)
        line->indent += *c == '\t' ? 8 - line->indent % 8 : 1;
    line->text = c;
    c += strcspn(c, "\r\n");
    line->next = c + (c[0] == '\r' && c[1] == '\n' ? 2 : *c != '\0');
    while (c > line->text && is_among(c[-1], " \t"))
        c--;
    line->end = c;
    return true;
}

static bool next_content(struct line *line)
{
    while (next_line(line))
        if (line->text != line->end && !is_among(*line->text, "#;"))
            return true;
    return false;
}

static const char *place_of(const struct reader *reader)
{
    return arena_printf(reader->document->arena, "%s:%u", reader->path, reader->line.number);
}

/* Outside commands, an apostrophe or a lone quote is only text. */
static bool opens_quote(const struct line *line, const char *c, bool is_command)
{
    if (!is_among(*c, "\"'") || is_command)
        return is_among(*c, "\"'");
    return (c == line->start || !is_among(c[-1], LETTERS DIGITS)) &&
           (line->end[-1] == '\\' || memchr(c + 1, *c, (size_t)(line->end - c) - 1));
}

/* A value as it grows, line by line. */
struct value {
    struct buffer text;
    unsigned flags; /* of its key */
    char quote;     /* the one that is open */
};

static void value_free(struct value *value)
{
    buffer_free(&value->text);
}

/* `a / #num_cores` would be no expression without its end, so there the # starts no comment. */
static bool is_constant(const struct line *line, struct value *value, const char *from,
                        const char *c)
{
    size_t length = value->text.length;

    /* Between the lines of a value, `#word` may well be a comment. */
    if (!(value->flags & KEY_HAS_CONSTANTS) || *c != '#' ||
        !(c == line->text ? constants_start(c + 1) : is_among(c[1], LETTERS)) ||
        memchr(from, '\\', (size_t)(c - from)))
        return false;
    buffer_append(&value->text, from, (size_t)(c - from));

    bool is_due = expr_awaits_operand(buffer_text(&value->text));
    buffer_set_length(&value->text, length);
    return is_due;
}

/* Where the value ends in this line. */
static const char *value_end(const struct line *line, struct value *value, const char *from)
{
    bool is_command = value->flags & KEY_COMMAND;
    char *quote = &value->quote;
    const char *c = from;

    for (; c < line->end; c++) {
        if (is_command && *c == '\\' && *quote != '\'' && c + 1 < line->end &&
            !is_among(c[1], " \t"))
            c++;
        else if (*quote)
            *quote = *c == *quote ? '\0' : *quote;
        else if (opens_quote(line, c, is_command))
            *quote = *c;
        else if (is_among(*c, is_command ? "#" : "#;") &&
                 (c == line->start || is_among(c[-1], " \t")) && !is_constant(line, value, from, c))
            break;
    }
    while (c > from && is_among(c[-1], " \t"))
        c--;
    return MAX(c, from);
}

static bool ends_in_backslash(const char *from, const char *end)
{
    const char *c = end;

    while (c > from && c[-1] == '\\')
        c--;
    return (end - c) % 2;
}

static struct perfrig_error *read_value(struct reader *reader, struct value *value)
{
    struct line *line = &reader->line;

    for (const char *from = reader->value;; from = line->start) {
        const char *end = value_end(line, value, from);
        bool has_backslash = ends_in_backslash(from, end);
        bool is_comment = from == line->start && end == from && line->text != line->end;
        struct line ahead = *line;

        buffer_append(&value->text, from, (size_t)(end - from) - has_backslash);
        if (has_backslash || is_comment) {
            if (!next_line(line))
                return bad_input("the file ends after a \\, where the line should go on");
        } else if ((value->flags & KEY_CONTINUES) && end > from && end[-1] == ',' &&
                   next_content(&ahead) && ahead.indent > reader->key_indent &&
                   *ahead.text != '[') {
            *line = ahead;
        } else {
            return NULL;
        }
    }
}

static bool looks_like_continuation(const struct reader *reader)
{
    const struct section *section = reader->section;

    if (!section || !section->entries.count)
        return false;

    const char *above = section->entries.items[section->entries.count - 1].value;
    return reader->line.indent > reader->key_indent || above[strlen(above) - 1] == ',';
}

/* Under `env = A=1`, an indented USER=me must not be taken for the key `user`. */
static bool looks_like_variable(const struct reader *reader, const char *name)
{
    const struct section *section = reader->section;

    return looks_like_continuation(reader) &&
           !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS)] && strcmp(name, "ENV") != 0 &&
           !strcmp(section->entries.items[section->entries.count - 1].name, "env");
}

static struct perfrig_error *read_entry(struct reader *reader, const char *name, const char *place)
{
    CLEANUP(value_free) struct value value = {0};
    struct arena *arena = reader->document->arena;
    struct entry entry = {.place = place, .folder = reader->folder};

    if (!reader->section)
        return error_remedy(bad_input("'%s' stands before any section", name),
                            "put a header such as [run] above it");
    if (looks_like_variable(reader, name))
        return error_remedy(bad_input("'%s' looks like a variable", name),
                            "give each variable its own line: env = %s=...", name);

    struct perfrig_error *error = entry_set_key(arena, &entry, reader->section->kind, name);
    if (error)
        return looks_like_continuation(reader) ? error_remedy(error, CONTINUATION_HINT) : error;
    reader->key_indent = reader->line.indent;
    value.flags = entry.key->flags;
    TRY(read_value(reader, &value));
    TRY_ALLOC(!value.text.failed &&
              (entry.value = text_trim(arena, buffer_text(&value.text), value.text.length)));
    if (!*entry.value)
        return error_remedy(bad_input("'%s' has no value", entry.name),
                            "give one or remove the line; quote a value that starts with # or ;");
    return section_add(arena, reader->section, entry);
}

static bool would_cut_header(const struct line *line)
{
    size_t length = strcspn(line->text + 1, "];\r\n");

    return *line->text == '[' && (length > INIH_HEADER_BYTES || line->text[1 + length] != ']');
}

static struct perfrig_error *read_header(struct reader *reader, const char *header,
                                         const char *place)
{
    struct arena *arena = reader->document->arena;
    const struct line *line = &reader->line;
    const char *close = memchr(line->text, ']', (size_t)(line->end - line->text));
    struct section model = {.place = place};

    if (!close)
        return bad_input("the section header lacks its ]");

    const char *rest = close + 1 + strspn(close + 1, " \t");
    if (rest < line->end && !is_among(*rest, "#;"))
        return error_remedy(bad_input("there is text after the section header"),
                            "put each key on a line of its own");

    char *name = text_trim(arena, would_cut_header(line) ? line->text + 1 : header,
                           (size_t)(close - line->text) - 1);
    TRY_ALLOC(name);
    const char *word = strsep(&name, " \t");
    TRY_ALLOC(model.name = text_unquote(arena, name ? name + strspn(name, " \t") : ""));
    TRY(kind_find(word, &model.kind));
    TRY(kind_check_name(model.kind, &model.name));
    return document_add(reader->document, model, &reader->section);
}

static struct perfrig_error *not_a_key(const struct reader *reader)
{
    const struct line *line = &reader->line;
    struct perfrig_error *error = bad_input("expected 'key = value' or '[section]', not '%.*s'",
                                            (int)MIN(line->end - line->text, 60), line->text);

    return error_remedy(error, looks_like_continuation(reader) ? CONTINUATION_HINT
                                                               : "start a comment with #");
}

static char *feed_line(char *out, int size, void *context)
{
    struct reader *reader = context;
    struct line *line = &reader->line;

    /* inih tells of a section only with its keys, so a header gets an empty one. */
    if (reader->is_pending && *line->text == '[')
        return memcpy(out, "=\n", sizeof("=\n"));
    if (reader->is_pending)
        reader->error = not_a_key(reader);
    if (reader->error || !next_content(line))
        return NULL;
    snprintf(out, (size_t)size - 1, "%.*s", (int)(line->end - line->text), line->text);
    if (would_cut_header(line))
        memcpy(out, "[]", sizeof("[]"));

    /* Blanks that fill the buffer would hide the separator. */
    const char *after_key = line->text + strcspn(line->text, " \t=:\r\n");
    if (!strpbrk(out, "=:[") && is_among(after_key[strspn(after_key, " \t")], "=:"))
        out[strlen(out) - 1] = after_key[strspn(after_key, " \t")];
    reader->is_pending = true;
    return out;
}

static int take_entry(void *context, const char *section, const char *name, const char *value)
{
    struct reader *reader = context;
    const char *text = reader->line.text, *place = place_of(reader);
    const char *separator = text + strcspn(text, "=:");

    (void)value;
    reader->value = separator + 1;
    reader->is_pending = false;
    if (!place)
        reader->error = error_no_memory();
    else if (*text == '[')
        reader->error = read_header(reader, section, place);
    /* In "cycles:u", left over from a list, the colon separates nothing. */
    else if (!*name || strpbrk(name, " \t;") ||
             (*separator == ':' && !is_among(separator[1], " \t")))
        reader->error = not_a_key(reader);
    else
        reader->error = error_at(read_entry(reader, name, place), place);
    return !reader->error;
}

/* Pasted from a web page or a word processor, they look like syntax and are not. */
static struct perfrig_error *check_lookalikes(const struct line *line)
{
    static const char *const lookalikes[][2] = {
        {"\u00a0", "a no-break space"}, {"\u202f", "a no-break space"},
        {"\u3000", "a wide space"},     {"\u200b", "a zero-width space"},
        {"\u201c", "a curly quote"},    {"\u2018", "a curly quote"},
    };
    char quote = '\0';

    for (const char *c = line->text; c < line->end; c++) {
        if (!quote && is_among(*c, "#;") && (c == line->text || is_among(c[-1], " \t")))
            break;
        if (quote ? *c == quote : is_among(*c, "\"'"))
            quote = quote ? '\0' : *c;
        for (size_t i = 0; !quote && (*c & 0x80) && i < ARRAY_LENGTH(lookalikes); i++)
            if (starts_with(c, lookalikes[i][0]))
                return error_remedy(bad_input("the line holds %s", lookalikes[i][1]),
                                    "type a plain one, or put it in quotes if it is meant");
    }
    return NULL;
}

static struct perfrig_error *check_lines(struct reader *reader)
{
    struct line first = reader->line;

    while (next_line(&reader->line)) {
        if (reader->line.end - reader->line.start > JOB_LINE_BYTES)
            return error_remedy(bad_input("the line is longer than %d KiB", JOB_LINE_BYTES >> 10),
                                "break it with a \\");
        for (const char *c = reader->line.text; c < reader->line.end; c++)
            if ((unsigned char)*c < ' ' && *c != '\t')
                return bad_input("the line holds the control character 0x%02x", *c);
        TRY(check_lookalikes(&reader->line));
    }
    reader->line = first;
    return NULL;
}

struct perfrig_error *document_read_text(struct document *document, const char *path,
                                         const struct buffer *text)
{
    const char *slash = strrchr(path, '/');
    struct reader reader = {document, path, .line.next = buffer_text(text)};

    if (strlen(buffer_text(text)) != text->length)
        return error_remedy(
            bad_input("%s is not a job file: it holds NUL bytes", path),
            "if it is UTF-16, save it as UTF-8; to measure a program, put -- before it");
    if (slash)
        TRY_ALLOC(reader.folder = arena_strndup(document->arena, path, (size_t)(slash - path) + 1));
    if (!(reader.error = check_lines(&reader))) {
        int status = ini_parse_stream(feed_line, &reader, take_entry, &reader);

        if (status && !reader.error)
            reader.error = status < 0 ? error_no_memory() : bad_input("this is not an INI file");
    }
    return reader.error ? error_at(reader.error, place_of(&reader)) : NULL;
}
