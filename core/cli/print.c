#include "cli/cli.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <sys/ioctl.h>

#define NARROWEST_WRAPPED 40
#define NARROWEST_COLUMN 28
#define HANGING_INDENT ((size_t)4)

static void put_bytes(const char *text, const char *end, FILE *file)
{
    for (const unsigned char *byte = (const unsigned char *)text; (const char *)byte < end;
         byte++) {
        bool is_c1_control = byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] <= 0x9f;

        if (is_c1_control)
            fprintf(file, "\\u%04x", *++byte);
        else if (*byte < ' ' || *byte == 0x7f)
            fprintf(file, "\\x%02x", *byte);
        else
            fputc(*byte, file);
    }
}

void cli_put_text(const char *text, FILE *file)
{
    put_bytes(text, strchr(text, '\0'), file);
}

/* A command is one word, so that it can be copied: it is in backticks, or begins with sudo. */
static const char *end_of_word(const char *word)
{
    const char *end = word + strcspn(word, " `");
    const char *closing = *end == '`' ? strchr(end + 1, '`') : NULL;

    if (starts_with(word, "sudo "))
        return strchrnul(word + strcspn(word, ";)"), ' ');
    return strchrnul(closing ?: end, ' ');
}

static size_t count_characters(const char *text, const char *end)
{
    size_t count = 0;

    for (; text < end; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

size_t cli_width(FILE *file)
{
    struct winsize window;

    if (ioctl(fileno(file), TIOCGWINSZ, &window) || window.ws_col < NARROWEST_WRAPPED)
        return 0;
    return window.ws_col;
}

/* A newline before `stop` counts as a blank. Commands stay whole only `as_message`. */
static void put_filled(const char *text, const char *stop, size_t column, size_t indent,
                       bool as_message, FILE *file)
{
    size_t width = cli_width(file);

    for (const char *end; text < stop; text = end) {
        size_t blanks = strspn(text, as_message ? " " : " \n");
        const char *word = MIN(text + blanks, stop);

        end = as_message ? end_of_word(word) : word + strcspn(word, " \n");
        end = MIN(end, stop);
        if (column > indent && column + count_characters(text, end) > width) {
            fprintf(file, "\n%*s", (int)indent, "");
            column = indent;
            text = word;
        }
        fprintf(file, "%*s", (int)(word - text), "");
        put_bytes(word, end, file);
        column += count_characters(text, end);
    }
}

void cli_put_wrapped(const char *text, size_t column, size_t indent, FILE *file)
{
    /* In a file or a pipe, a message stays on one line for programs that search it. */
    if (cli_width(file))
        put_filled(text, strchr(text, '\0'), column, indent, true, file);
    else
        cli_put_text(text, file);
}

/* An indented line stands alone. Other lines run on, unless the next begins a sentence. */
static const char *end_of_paragraph(const char *text)
{
    const char *end = strchrnul(text, '\n');

    while (end > text && *text != ' ' && *end && end[1] && !isspace((unsigned char)end[1]) &&
           !isupper((unsigned char)end[1]))
        end = strchrnul(end + 1, '\n');
    return end;
}

static bool lines_fit(const char *text, const char *stop, size_t width)
{
    for (const char *end; width && text < stop; text = end + 1) {
        end = strchrnul(text, '\n');
        if (count_characters(text, end) > width)
            return false;
    }
    return true;
}

void cli_put_paragraphs(const char *text, FILE *file)
{
    for (const char *end; *text; text = end + (*end != '\0')) {
        size_t indent = strspn(text, " ");

        end = end_of_paragraph(text);
        if (lines_fit(text, end, cli_width(file))) {
            end = strchrnul(text, '\n');
            put_bytes(text, end, file);
        } else {
            put_filled(text, end, 0, indent ? indent + HANGING_INDENT : 0, false, file);
        }
        fputc('\n', file);
    }
}

void cli_put_column(const char *text, size_t used, size_t column, FILE *file)
{
    size_t width = cli_width(file), start = MAX(column, used + 1);

    if (*text && width && start + NARROWEST_COLUMN > width) {
        start = column = column + NARROWEST_COLUMN > width ? 2 * HANGING_INDENT : column;
        used = 0;
        fputc('\n', file);
    }
    fprintf(file, "%*s", *text ? (int)(start - used) : 0, "");
    cli_put_wrapped(text, start, column, file);
    fputc('\n', file);
}

struct perfrig_error *cli_put_json(struct json_t *document)
{
    AUTO_FREE char *text = json_dumps(document, JSON_INDENT(2));

    json_decref(document);
    TRY_ALLOC(text);
    puts(text);
    return NULL;
}
