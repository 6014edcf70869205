#include "common/render/shorten.h"

#include "common/render/utf8.h"

#define ELLIPSIS "..."
#define DEEPEST_KEPT 4

void shorten_text(struct buffer *text, size_t width)
{
    buffer_set_length(text, utf8_fit(buffer_text(text), text->length, width - strlen(ELLIPSIS)));
    buffer_puts(text, ELLIPSIS);
}

/* The length of what starts here and holds brackets that are none, or that hold a name; or 0. */
static size_t word_length(const char *at)
{
    static const char *const words[] = {"operator()", "->", "(inlined)"};

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (starts_with(at, words[i]))
            return strlen(words[i]);
    return !starts_with(at, "operator")
               ? 0
               : strlen("operator") + strspn(at + strlen("operator"), "<>=-");
}

/* Empties the brackets below that depth. Rust's <Type as Trait> at the start is part of the name.
 */
static void drop_brackets(struct buffer *text, int kept)
{
    const char *start = buffer_text(text) + strspn(buffer_text(text), " ");
    int depth = *start == '<' ? -1 : 0;
    LOCAL_BUFFER(shorter);

    for (const char *at = buffer_text(text); *at;) {
        size_t word = word_length(at);
        bool opens = !word && strchr("<(", *at), closes = !word && strchr(">)", *at);

        depth -= closes;
        if (depth <= kept)
            buffer_append(&shorter, at, word ?: 1);
        if (opens && depth++ == kept && at[1] != ')' && at[1] != '>')
            buffer_puts(&shorter, ELLIPSIS);
        depth += closes && depth < 0;
        at += word ?: 1;
    }
    text->failed |= shorter.failed;
    if (!depth && !shorter.failed && shorter.length < text->length) {
        buffer_clear(text);
        buffer_puts(text, buffer_text(&shorter));
    }
}

void shorten_name(struct buffer *text, size_t width)
{
    for (int kept = DEEPEST_KEPT; kept >= 0 && utf8_width(buffer_text(text), text->length) > width;
         kept--)
        drop_brackets(text, kept);

    size_t whole = utf8_width(buffer_text(text), text->length),
           indent = strspn(buffer_text(text), " ");
    if (whole <= width)
        return;

    /* The function's own name is at the end. */
    size_t room = width - strlen(ELLIPSIS),
           head = MIN(indent + (room - MIN(indent, room)) / 3, room);
    size_t from = utf8_fit(text->data, text->length, head);
    size_t to = utf8_fit(text->data, text->length, whole - (room - head));
    const char *end = text->data + text->length, *tail = text->data + to;
    LOCAL_BUFFER(rest);

    if (tail < end && utf8_width(tail, (size_t)(end - tail)) > room - head)
        utf8_next(&tail, end);
    buffer_puts(&rest, tail);
    buffer_set_length(text, from);
    buffer_printf(text, ELLIPSIS "%s", buffer_text(&rest));
    text->failed |= rest.failed;
}
