/* Text that is built in memory. No locale affects it. A zeroed one is empty. */
#ifndef COMMON_RENDER_TEXT_H
#define COMMON_RENDER_TEXT_H

#include <perfrig/sink.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#define PRINTF_LIKE(position, first) __attribute__((format(printf, position, first)))
/* Declares an empty text that is freed with its block. */
#define LOCAL_TEXT(name) __attribute__((cleanup(text_free))) struct text name = {0}

struct text {
    char *data; /* no NUL ends it: see text_string */
    size_t length;
    size_t capacity;
    bool failed; /* memory ran out; it stays set, so one check at the end is enough */
};

bool text_grow(struct text *text, size_t more);

/* Where `size` more bytes and a NUL can go, or NULL. The caller adds what it used to the length. */
static inline char *text_room(struct text *text, size_t size)
{
    if (text->capacity - text->length <= size && !text_grow(text, size))
        return NULL;
    return text->data + text->length;
}

static inline void text_add(struct text *text, const void *bytes, size_t size)
{
    char *room = size ? text_room(text, size) : NULL;

    if (room) {
        memcpy(room, bytes, size);
        text->length += size;
    }
}

static inline void text_puts(struct text *text, const char *string)
{
    text_add(text, string, strlen(string));
}

static inline void text_char(struct text *text, char byte)
{
    text_add(text, &byte, 1);
}

void text_repeat(struct text *text, char byte, size_t count);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Several times faster than printf, for sinks that write every sample. */
void text_u64(struct text *text, uint64_t value);
void text_i64(struct text *text, int64_t value);
/* "0x1f": lower case and unpadded. */
void text_hex(struct text *text, uint64_t value);
/* The fewest digits that read back as the same number, which must be finite. */
void text_real(struct text *text, double value);

/* For a text that is used as an array: an element, zeroed if it is new. NULL without memory. */
void *text_element(struct text *text, size_t index, size_t size);

/* With a NUL at its end; valid until the next change. Never NULL. */
const char *text_string(struct text *text);
/* Hands it to the sink's output and empties it, or fails if any of it was lost. */
struct perfrig_error *text_write(struct text *text, const struct perfrig_host *host);
void text_free(struct text *text);

#endif
