#include "common/render/text.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/render/utf8.h"
#include "lib/digits.h"

bool text_grow(struct text *text, size_t more)
{
    char *data = NULL;
    size_t capacity = 2 * (text->length + more) + 128;

    if (!text->failed && more < SIZE_MAX / 4 - text->length)
        data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void text_repeat(struct text *text, char byte, size_t count)
{
    char *room = text_room(text, count);

    if (room) {
        memset(room, byte, count);
        text->length += count;
    }
}

void *text_element(struct text *text, size_t index, size_t size)
{
    if (index >= SIZE_MAX / 4 / size)
        text->failed = true;
    else if ((index + 1) * size > text->length)
        text_repeat(text, '\0', (index + 1) * size - text->length);
    return text->failed ? NULL : text->data + index * size;
}

/* A program that uses the library may have set a locale with a decimal comma. */
static locale_t enter_c_locale(struct text *text)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);

    text->failed |= !plain;
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
    locale_t before = enter_c_locale(text);
    size_t wanted = 64;

    for (char *room; (room = text_room(text, wanted));) {
        size_t size = text->capacity - text->length;
        va_list copy;

        va_copy(copy, arguments);
        int length = vsnprintf(room, size, format, copy);
        va_end(copy);
        if (length < 0) {
            text->failed = true;
            break;
        }
        wanted = (size_t)length;
        if (wanted < size) {
            text->length += wanted;
            break;
        }
    }
    leave_c_locale(before);
}

void text_printf(struct text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_u64(struct text *text, uint64_t value)
{
    char *room = text_room(text, DIGITS_ROOM);

    if (room)
        text->length += (size_t)(put_decimal(room, value) - room);
}

void text_i64(struct text *text, int64_t value)
{
    if (value < 0)
        text_char(text, '-');
    text_u64(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void text_hex(struct text *text, uint64_t value)
{
    char *room = text_room(text, DIGITS_ROOM);

    if (room)
        text->length += (size_t)(put_hex(room, value) - room);
}

void text_real(struct text *text, double value)
{
    char digits[32];

    if (fabs(value) < 0x1p53 && value == (double)(int64_t)value) {
        text_i64(text, (int64_t)value);
        return;
    }
    locale_t before = enter_c_locale(text);
    /* %g drops trailing zeros, so DBL_DIG digits also find every shorter form. */
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof(digits), "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    leave_c_locale(before);
    text_puts(text, digits);
}

const char *text_string(struct text *text)
{
    if (!text->data)
        return "";
    text->data[text->length] = '\0';
    return text->data;
}

struct perfrig_error *text_write(struct text *text, const struct perfrig_host *host)
{
    if (text->failed)
        return utf8_explain_failure(host);
    if (text->length)
        host->output->write(host, text->data, text->length);
    text->length = 0;
    return NULL;
}

void text_free(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}
