/* Members of a JSON object, formatted directly: jansson is ten times too slow for samples. */
#ifndef SINK_JSONL_MEMBERS_H
#define SINK_JSONL_MEMBERS_H

#include "common/render/escape.h"
#include "lib/digits.h"

/* What stands before a member's value, unless it is the first. */
#define KEY(name) ",\"" name "\":"

#define MEMBER_INLINE static inline __attribute__((always_inline))

/* Adds the key, and returns the room for a number after it; NULL without memory. */
MEMBER_INLINE char *start_member(struct text *text, const char *key)
{
    char *room = text_room(text, strlen(key) + DIGITS_ROOM + 2);

    return room ? mempcpy(room, key, strlen(key)) : NULL;
}

MEMBER_INLINE void end_member(struct text *text, const char *end)
{
    text->length = (size_t)(end - text->data);
}

MEMBER_INLINE void add_number(struct text *text, const char *key, uint64_t value)
{
    char *at = start_member(text, key);

    if (at)
        end_member(text, put_decimal(at, value));
}

MEMBER_INLINE void add_signed(struct text *text, const char *key, int64_t value)
{
    if (value >= 0) {
        add_number(text, key, (uint64_t)value);
    } else {
        text_puts(text, key);
        text_i64(text, value);
    }
}

MEMBER_INLINE char *put_address(char *at, uint64_t value)
{
    *at = '"';
    at = put_hex(at + 1, value);
    *at = '"';
    return at + 1;
}

MEMBER_INLINE void add_address(struct text *text, const char *key, uint64_t value)
{
    char *at = start_member(text, key);

    if (at)
        end_member(text, put_address(at, value));
}

MEMBER_INLINE void add_string(struct text *text, const char *key, const char *value)
{
    text_puts(text, key);
    escape_json(text, value);
}

/* Two hexadecimal digits for each byte. */
static inline void add_bytes(struct text *text, const char *key, const uint8_t *bytes, size_t size)
{
    text_puts(text, key);
    text_char(text, '"');

    char *room = text_room(text, 2 * size);
    for (size_t i = 0; room && i < size; i++) {
        room[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        room[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    text->length += room ? 2 * size : 0;
    text_char(text, '"');
}

#endif
