#include "common/render/document.h"

#include <inttypes.h>
#include <math.h>

#include "common/render/escape.h"

#define INDENT 2
#define WRITE_SIZE 65536

json_t *value_text(const char *string)
{
    LOCAL_BUFFER(valid);

    escape_utf8(&valid, string);
    return valid.failed ? NULL : json_string(buffer_text(&valid));
}

json_t *value_u64(uint64_t number)
{
    if (number > INT64_MAX)
        return json_sprintf("%" PRIu64, number);
    return json_integer((json_int_t)number);
}

json_t *value_number(double number)
{
    if (fabs(number) < 0x1p53 && number == floor(number))
        return json_integer((json_int_t)number);
    return isfinite(number) ? json_real(number) : json_null();
}

static void abandon(json_t **container)
{
    json_decref(*container);
    *container = NULL;
}

void value_set(json_t **object, const char *key, json_t *value)
{
    /* The key is escaped when it is written. */
    if (json_object_set_new_nocheck(*object, key, value) != 0)
        abandon(object);
}

void value_append(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0)
        abandon(array);
}

static void add_key(struct buffer *text, const char *key)
{
    escape_json(text, key);
    buffer_puts(text, ": ");
}

static void add_real(struct buffer *text, double number)
{
    size_t start = text->length;

    buffer_real(text, number);
    if (!text->failed && !strpbrk(buffer_text(text) + start, ".e"))
        buffer_puts(text, ".0");
}

static int add_dumped(const char *bytes, size_t size, void *text)
{
    buffer_append(text, bytes, size);
    return 0;
}

static void add_value(struct buffer *text, json_t *value)
{
    const char *separator = "", *key;
    json_t *member;
    size_t index;

    if (json_is_object(value)) {
        buffer_putc(text, '{');
        json_object_foreach (value, key, member) {
            buffer_puts(text, separator);
            add_key(text, key);
            add_value(text, member);
            separator = ", ";
        }
        buffer_putc(text, '}');
    } else if (json_is_array(value)) {
        buffer_putc(text, '[');
        json_array_foreach (value, index, member) {
            buffer_puts(text, index ? ", " : "");
            add_value(text, member);
        }
        buffer_putc(text, ']');
    } else if (json_is_real(value)) {
        add_real(text, json_real_value(value));
    } else if (!value || json_dump_callback(value, add_dumped, text, JSON_ENCODE_ANY) != 0) {
        text->failed = true;
    }
}

void value_format(struct buffer *text, json_t *value)
{
    add_value(text, value);
    json_decref(value);
}

static void start_line(struct document *document)
{
    buffer_putc(&document->text, '\n');
    buffer_repeat(&document->text, ' ', INDENT * document->depth);
}

static void start_item(struct document *document, const char *key)
{
    struct buffer *text = &document->text;

    if (text->length >= WRITE_SIZE && !text->failed) {
        document->host->output->write(document->host, text->data, text->length);
        buffer_clear(text);
    }
    if (document->has_items)
        buffer_putc(text, ',');
    if (document->depth)
        start_line(document);
    if (key)
        add_key(text, key);
    document->has_items = true;
}

void document_open(struct document *document, const char *key, char bracket)
{
    start_item(document, key);
    buffer_putc(&document->text, bracket);
    document->depth++;
    document->has_items = false;
}

void document_close(struct document *document, char bracket)
{
    document->depth--;
    if (document->has_items)
        start_line(document);
    buffer_putc(&document->text, bracket);
    document->has_items = true;
}

void document_put(struct document *document, const char *key, json_t *value)
{
    start_item(document, key);
    value_format(&document->text, value);
}

void document_put_formatted(struct document *document, const char *key, const char *json)
{
    start_item(document, key);
    buffer_puts(&document->text, json);
}

struct perfrig_error *document_finish(struct document *document)
{
    buffer_putc(&document->text, '\n');
    struct perfrig_error *error = buffer_write(&document->text, document->host);
    buffer_free(&document->text);
    return error;
}
