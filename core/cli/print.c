#include "cli/cli.h"

#include <jansson.h>
#include <string.h>
#include <sys/ioctl.h>

#define NARROWEST_WRAPPED 40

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

    if (!strncmp(word, "sudo ", strlen("sudo ")))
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

void cli_put_wrapped(const char *text, size_t column, size_t indent, FILE *file)
{
    struct winsize window;

    /* In a file or a pipe, a message stays on one line for programs that search it. */
    if (ioctl(fileno(file), TIOCGWINSZ, &window) || window.ws_col < NARROWEST_WRAPPED) {
        cli_put_text(text, file);
        return;
    }
    for (const char *end; *text; text = end) {
        const char *word = text + strspn(text, " ");

        end = end_of_word(word);
        if (column > indent && column + count_characters(text, end) > window.ws_col) {
            fprintf(file, "\n%*s", (int)indent, "");
            column = indent;
            text = word;
        }
        put_bytes(text, end, file);
        column += count_characters(text, end);
    }
}

struct perfrig_error *cli_put_json(struct json_t *document)
{
    AUTO_FREE char *text = json_dumps(document, JSON_INDENT(2));

    json_decref(document);
    TRY_ALLOC(text);
    puts(text);
    return NULL;
}
