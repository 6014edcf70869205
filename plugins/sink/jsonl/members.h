/* Members of a JSON object, formatted directly: jansson is ten times too slow for samples. */
#ifndef SINK_JSONL_MEMBERS_H
#define SINK_JSONL_MEMBERS_H

#include "common/render/escape.h"
#include "lib/digits.h"

/* What stands before a member's value, unless it is the first. */
#define KEY(name) ",\"" name "\":"

#define MEMBER_INLINE static inline __attribute__((always_inline))

/* Adds the key, and returns the room for a number after it; NULL without memory. */
MEMBER_INLINE char *start_member(struct buffer *text, const char *key)
{
    char *room = buffer_room(text, strlen(key) + DIGITS_ROOM + 2);

    return room ? mempcpy(room, key, strlen(key)) : NULL;
}

MEMBER_INLINE void end_member(struct buffer *text, const char *end)
{
    buffer_set_length(text, (size_t)(end - text->data));
}

MEMBER_INLINE void add_number(struct buffer *text, const char *key, uint64_t value)
{
    char *at = start_member(text, key);

    if (at)
        end_member(text, put_decimal(at, value));
}

MEMBER_INLINE void add_signed(struct buffer *text, const char *key, int64_t value)
{
    if (value >= 0) {
        add_number(text, key, (uint64_t)value);
    } else {
        buffer_puts(text, key);
        buffer_i64(text, value);
    }
}

MEMBER_INLINE char *put_address(char *at, uint64_t value)
{
    *at = '"';
    at = put_hex(at + 1, value);
    *at = '"';
    return at + 1;
}

MEMBER_INLINE void add_address(struct buffer *text, const char *key, uint64_t value)
{
    char *at = start_member(text, key);

    if (at)
        end_member(text, put_address(at, value));
}

MEMBER_INLINE void add_string(struct buffer *text, const char *key, const char *value)
{
    buffer_puts(text, key);
    escape_json(text, value);
}

/* Two hexadecimal digits for each byte. */
static inline void add_bytes(struct buffer *text, const char *key, const uint8_t *bytes,
                             size_t size)
{
    buffer_puts(text, key);
    buffer_putc(text, '"');

    char *room = buffer_room(text, 2 * size);
    for (size_t i = 0; room && i < size; i++) {
        room[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        room[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    buffer_set_length(text, text->length + (room ? 2 * size : 0));
    buffer_putc(text, '"');
}

#endif
