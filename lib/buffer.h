/* A growing run of bytes, always followed by a NUL. No locale affects it. A zeroed one is empty. */
#ifndef LIB_BUFFER_H
#define LIB_BUFFER_H

#include <stdarg.h>
#include <string.h>

#include "lib/macros.h"

/* Declares an empty buffer that is freed with its block. */
#define LOCAL_BUFFER(name) CLEANUP(buffer_free) struct buffer name = {0}

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed; /* memory ran out; it stays set, so one check at the end is enough */
};

bool buffer_grow(struct buffer *buffer, size_t more);

/* Where `size` more bytes and a NUL can go, or NULL. Set the length once they are there. */
static inline char *buffer_room(struct buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->length <= size && !buffer_grow(buffer, size))
        return NULL;
    return buffer->data + buffer->length;
}

/* Cuts it short, or takes in what was written to its room. */
static inline void buffer_set_length(struct buffer *buffer, size_t length)
{
    buffer->length = length;
    if (buffer->data)
        buffer->data[length] = '\0';
}

static inline void buffer_clear(struct buffer *buffer)
{
    buffer_set_length(buffer, 0);
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    char *room = buffer_room(buffer, size);

    if (!room)
        return;
    if (size)
        memcpy(room, bytes, size);
    room[size] = '\0';
    buffer->length += size;
}

static inline void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_putc(struct buffer *buffer, char byte)
{
    buffer_append(buffer, &byte, 1);
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF(2, 0);

/* Several times faster than printf, for sinks that write every sample. */
void buffer_u64(struct buffer *buffer, uint64_t value);
void buffer_i64(struct buffer *buffer, int64_t value);
/* "0x1f": lower case and unpadded. */
void buffer_hex(struct buffer *buffer, uint64_t value);
/* The fewest digits that read back as the same number, which must be finite. */
void buffer_real(struct buffer *buffer, double value);

/* For a buffer that is used as an array: an element, zeroed if it is new. NULL without memory. */
void *buffer_element(struct buffer *buffer, size_t index, size_t size);

/* Valid until the next change. Never NULL. */
const char *buffer_text(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
