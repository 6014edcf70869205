#include "job/text.h"

#include <stdio.h>

char *text_trim(struct arena *arena, const char *start, size_t length)
{
    for (; length && is_among(*start, BLANKS); length--)
        start++;
    while (length && is_among(start[length - 1], BLANKS))
        length--;
    return arena_strndup(arena, start, length);
}

char *text_lower(struct arena *arena, const char *text)
{
    char *lower = arena_strdup(arena, text);

    for (char *c = lower; c && *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    return lower;
}

const char *text_unquote(struct arena *arena, const char *text)
{
    const char *end = text && is_among(*text, "\"'") ? strchr(text + 1, *text) : NULL;

    return end && !end[1] ? arena_strndup(arena, text + 1, (size_t)(end - text) - 1) : text;
}

bool text_holds_path(const char *event)
{
    const char *colon = event + strspn(event, LETTERS DIGITS "_-");
    const char *mark = colon + strcspn(colon, BLANKS ",|}/\"");

    if (colon == event || *colon != ':' || !is_among(*mark, "/\""))
        return false;

    const char *closing = *mark == '/' && mark[-1] != ':' ? strchr(mark + 1, '/') : NULL;
    const char *end = closing ? closing + 1 + strspn(closing + 1, ":" MODIFIER_LETTERS) : NULL;
    return !end || (*end && !is_among(*end, BLANKS ",|}"));
}

struct perfrig_error *text_split(struct arena *arena, const char *text, char separator,
                                 bool of_events, string_list *items)
{
    size_t braces = 0;
    bool in_slashes = false, in_path = false;

    for (const char *start = text, *c = text;; c++) {
        bool opens_quote = is_among(*c, "\"'") && (c == text || !is_among(c[-1], LETTERS DIGITS));
        const char *closing = opens_quote ? strchr(c + 1, *c) : NULL;

        if (of_events && !in_slashes &&
            (c == text || is_among(c[-1], in_path ? ",|{" : BLANKS ",|{")))
            in_path = text_holds_path(c);
        if (closing) {
            c = closing;
        } else if (*c == '{') {
            braces++;
        } else if (*c == '}' && braces) {
            braces--;
        } else if (*c == '/' && of_events && !in_path) {
            in_slashes = !in_slashes;
        } else if (!*c || (*c == separator && !braces && !in_slashes)) {
            const char *item = text_trim(arena, start, (size_t)(c - start));

            if (braces || in_slashes)
                return bad_input("'%.80s' lacks a closing %c", start, in_slashes ? '/' : '}');
            TRY_ALLOC(item && VEC_PUSH(arena, items, item));
            if (!*c)
                return NULL;
            start = c + 1;
        }
    }
}

size_t text_identifier_length(const char *text)
{
    return is_among(*text, DIGITS) ? 0 : strspn(text, LETTERS DIGITS "_");
}

struct perfrig_error *text_choose(const char *choices, const char *word, unsigned *position)
{
    struct spelling spelling = {.word = word};
    char choice[32];

    *position = 0;
    for (const char *c = choices; *c; c += is_among(*c, "|/")) {
        int length = (int)strcspn(c, "|/");

        snprintf(choice, sizeof(choice), "%.*s", length, c);
        if (!strcasecmp(choice, word))
            return NULL;
        spelling_offer(&spelling, choice);
        c += length;
        *position += *c == '|';
    }
    return text_suggest(bad_input("'%s' is not one of %s", word, choices), &spelling);
}

void text_append_quoted(struct buffer *out, const char *word, size_t length)
{
    if (length && strspn(word, LETTERS DIGITS "_-+./:,=@%") >= length) {
        buffer_append(out, word, length);
        return;
    }
    buffer_puts(out, "'");
    for (size_t i = 0; i < length; i++)
        if (word[i] == '\'')
            buffer_puts(out, "'\\''");
        else
            buffer_append(out, word + i, 1);
    buffer_puts(out, "'");
}

struct perfrig_error *text_suggest(struct perfrig_error *error, const struct spelling *spelling)
{
    return spelling->best[0] ? error_remedy(error, "did you mean '%s'?", spelling->best) : error;
}
