#include "lib/buffer.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/digits.h"

bool buffer_grow(struct buffer *buffer, size_t more)
{
    char *data = NULL;
    size_t capacity = 2 * (buffer->length + more) + 128;

    if (!buffer->failed && more < SIZE_MAX / 4 - buffer->length)
        data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    data[buffer->length] = '\0';
    buffer->capacity = capacity;
    return true;
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
    char *room = buffer_room(buffer, count);

    if (room) {
        memset(room, byte, count);
        buffer_set_length(buffer, buffer->length + count);
    }
}

void *buffer_element(struct buffer *buffer, size_t index, size_t size)
{
    if (index >= SIZE_MAX / 4 / size)
        buffer->failed = true;
    else if ((index + 1) * size > buffer->length)
        buffer_repeat(buffer, '\0', (index + 1) * size - buffer->length);
    return buffer->failed ? NULL : buffer->data + index * size;
}

/* A program that uses the library may have set a locale with a decimal comma. */
static locale_t enter_c_locale(struct buffer *buffer)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);

    buffer->failed |= !plain;
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    locale_t before = enter_c_locale(buffer);
    size_t wanted = 64;

    for (char *room; (room = buffer_room(buffer, wanted));) {
        size_t size = buffer->capacity - buffer->length;
        va_list copy;

        va_copy(copy, arguments);
        int length = vsnprintf(room, size, format, copy);
        va_end(copy);
        if (length < 0) {
            buffer->failed = true;
            *room = '\0';
            break;
        }
        wanted = (size_t)length;
        if (wanted < size) {
            buffer_set_length(buffer, buffer->length + wanted);
            break;
        }
        *room = '\0';
    }
    leave_c_locale(before);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_u64(struct buffer *buffer, uint64_t value)
{
    char *room = buffer_room(buffer, DIGITS_ROOM);

    if (room)
        buffer_set_length(buffer, buffer->length + (size_t)(put_decimal(room, value) - room));
}

void buffer_i64(struct buffer *buffer, int64_t value)
{
    if (value < 0)
        buffer_putc(buffer, '-');
    buffer_u64(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_hex(struct buffer *buffer, uint64_t value)
{
    char *room = buffer_room(buffer, DIGITS_ROOM);

    if (room)
        buffer_set_length(buffer, buffer->length + (size_t)(put_hex(room, value) - room));
}

void buffer_real(struct buffer *buffer, double value)
{
    char digits[32];

    if (fabs(value) < 0x1p53 && value == (double)(int64_t)value) {
        buffer_i64(buffer, (int64_t)value);
        return;
    }
    locale_t before = enter_c_locale(buffer);
    /* %g drops trailing zeros, so DBL_DIG digits also find every shorter form. */
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof(digits), "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    leave_c_locale(before);
    buffer_puts(buffer, digits);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
