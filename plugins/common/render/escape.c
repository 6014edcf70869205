#include "common/render/escape.h"

#include "common/render/utf8.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* Adds what stands for the character and returns true, or returns false to keep it. */
typedef bool replacer(struct buffer *text, uint32_t character, unsigned char first_byte);

static void add_replacing(struct buffer *text, const char *at, size_t size, replacer *replace)
{
    for (const char *end = at + size; at < end;) {
        const char *start = at;
        uint32_t character = utf8_next(&at, end);

        text->failed |= character == UTF8_INVALID && !utf8_is_available();
        if (!replace(text, character, (unsigned char)*start))
            buffer_append(text, start, (size_t)(at - start));
    }
}

static bool replace_invalid(struct buffer *text, uint32_t character, unsigned char first_byte)
{
    (void)first_byte;
    if (character == UTF8_INVALID)
        buffer_puts(text, REPLACEMENT_CHARACTER);
    return character == UTF8_INVALID;
}

void escape_utf8(struct buffer *text, const char *string)
{
    add_replacing(text, string, strlen(string), replace_invalid);
}

static bool replace_in_json(struct buffer *text, uint32_t character, unsigned char first_byte)
{
    if (character == '"' || character == '\\')
        buffer_putc(text, '\\');
    /* Some readers of JSON lines also end a line at U+0085, U+2028 and U+2029. */
    if (character < ' ' || (character >= 0x7f && character < 0xa0) || character == 0x2028 ||
        character == 0x2029) {
        buffer_printf(text, "\\u%04x", character);
        return true;
    }
    return replace_invalid(text, character, first_byte);
}

void escape_json_bytes(struct buffer *text, const char *bytes, size_t size)
{
    const unsigned char *codes = (const unsigned char *)bytes;
    size_t plain = 0;

    while (plain < size && codes[plain] >= ' ' && codes[plain] < 0x7f && codes[plain] != '"' &&
           codes[plain] != '\\')
        plain++;
    buffer_putc(text, '"');
    buffer_append(text, bytes, plain);
    if (plain < size)
        add_replacing(text, bytes + plain, size - plain, replace_in_json);
    buffer_putc(text, '"');
}

void escape_json(struct buffer *text, const char *string)
{
    if (string)
        escape_json_bytes(text, string, strlen(string));
    else
        buffer_puts(text, "null");
}

static bool sets_direction(uint32_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069) || character == 0x200e ||
           character == 0x200f || character == 0x061c;
}

static bool replace_unprintable(struct buffer *text, uint32_t character, unsigned char first_byte)
{
    if (utf8_character_width(character) >= 0 && !sets_direction(character))
        return false;
    if (character == '\n' || character == '\t')
        buffer_puts(text, character == '\n' ? "\\n" : "\\t");
    else if (character < 0x80 || character == UTF8_INVALID)
        buffer_printf(text, "\\x%02x", first_byte);
    else
        buffer_printf(text, "\\u%04x", character);
    return true;
}

void escape_terminal(struct buffer *text, const char *string)
{
    add_replacing(text, string, strlen(string), replace_unprintable);
}

static bool replace_in_xml(struct buffer *text, uint32_t character, unsigned char first_byte)
{
    static const char *const entities[0x80] = {
        ['&'] = "&amp;",  ['<'] = "&lt;",   ['>'] = "&gt;",  ['"'] = "&quot;",
        ['\''] = "&#39;", ['\n'] = "&#10;", ['\t'] = "&#9;", ['\r'] = "&#13;",
    };

    if (character < 0x80 && entities[character]) {
        buffer_puts(text, entities[character]);
        return true;
    }
    /* XML has no way at all to write the other control characters. */
    return replace_unprintable(text, character, first_byte);
}

void escape_xml(struct buffer *text, const char *string)
{
    add_replacing(text, string, strlen(string), replace_in_xml);
}

static bool is_word_byte(char byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* Forges make links, mentions and emoji of these even when they are escaped, but not in code. */
static bool needs_code_span(const char *word, size_t size)
{
    const char *colon = memchr(word, ':', size);

    return memchr(word, '@', size) || memchr(word, '#', size) || memmem(word, size, "://", 3) ||
           memmem(word, size, "www.", 4) ||
           (colon && memchr(colon + 1, ':', size - (size_t)(colon + 1 - word)));
}

static void add_code_span(struct buffer *text, const char *word, size_t size)
{
    size_t fence = 1;

    for (size_t i = 0; i < size; i++)
        fence += word[i] == '`';
    buffer_repeat(text, '`', fence);
    buffer_repeat(text, ' ', fence > 1);
    buffer_append(text, word, size);
    buffer_repeat(text, ' ', fence > 1);
    buffer_repeat(text, '`', fence);
}

static void add_markdown_word(struct buffer *text, const char *word, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bool is_inside =
            i && i + 1 < size && is_word_byte(word[i - 1]) && is_word_byte(word[i + 1]);

        if (strchr("\\`*[]<>&~$", word[i]) || (word[i] == '_' && !is_inside))
            buffer_putc(text, '\\');
        buffer_putc(text, word[i]);
    }
}

void escape_markdown(struct buffer *text, const char *string)
{
    LOCAL_BUFFER(line);

    escape_terminal(&line, string);
    text->failed |= line.failed;
    for (const char *word = buffer_text(&line); *word;) {
        /* In code, an escaped bar would be right in a table and wrong anywhere else. */
        size_t size = strcspn(word, " |");

        if (needs_code_span(word, size))
            add_code_span(text, word, size);
        else
            add_markdown_word(text, word, size);
        word += size;
        buffer_repeat(text, '\\', *word == '|');
        if (*word)
            buffer_putc(text, *word++);
    }
}

static bool replace_in_csv(struct buffer *text, uint32_t character, unsigned char first_byte)
{
    if (character == '"')
        buffer_putc(text, '"');
    return replace_invalid(text, character, first_byte);
}

void escape_csv(struct buffer *text, const char *string)
{
    /* Spreadsheets in some countries split at semicolons. */
    bool is_quoted = strpbrk(string, ",;\"\r\n\t");
    char first = string[strspn(string, " ")];

    buffer_repeat(text, '"', is_quoted);
    if (first && strchr("=+-@\t\r\n", first))
        buffer_putc(text, '\'');
    add_replacing(text, string, strlen(string), replace_in_csv);
    buffer_repeat(text, '"', is_quoted);
}
