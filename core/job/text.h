/* Lists, quotes and keywords in values. */
#ifndef CORE_JOB_TEXT_H
#define CORE_JOB_TEXT_H

#include <string.h>

#include "base/error.h"
#include "lib/buffer.h"
#include "lib/spelling.h"
#include "lib/vec.h"

#define BLANKS " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* perf's W and b are told from tracepoint names too, so as to be refused by name. */
#define MODIFIER_LETTERS "ukhIGHDeSpPWb"

#define bad_input(...) error_new(PERFRIG_BAD_INPUT, __VA_ARGS__)

static inline bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

/* These give NULL without memory. */
char *text_trim(struct arena *arena, const char *start, size_t length);
char *text_lower(struct arena *arena, const char *text);
/* Takes off one pair of quotes that encloses all of the text. */
const char *text_unquote(struct arena *arena, const char *text);

/* Whether an event starts like uprobe:/bin/ls:main or kprobe:"up", and not like a:b/name=c/. */
bool text_holds_path(const char *event);
/*
 * Appends the trimmed items, empty ones too. A separator splits nothing inside quotes or braces
 * nor, with `of_events`, between the slashes of a PMU's terms.
 */
struct perfrig_error *text_split(struct arena *arena, const char *text, char separator,
                                 bool of_events, string_list *items);
/* The length of the variable name that text starts with. */
size_t text_identifier_length(const char *text);
/* Finds a word in "a|b/alias|c", whatever its case, and gives its position. */
struct perfrig_error *text_choose(const char *choices, const char *word, unsigned *position);
/* Appends a word so that a shell reads it back. */
void text_append_quoted(struct buffer *out, const char *word, size_t length);
/* Makes the nearest spelling, if there is one, the error's remedy. */
struct perfrig_error *text_suggest(struct perfrig_error *error, const struct spelling *spelling);

#endif
