/*
 * JSON documents, whose items are jansson values. Own code does only what jansson would get wrong:
 * it has one precision for a whole dump, which turns 0.1 into 0.10000000000000001; it stops at
 * 2^63; and it refuses text that is not UTF-8. The outer levels are written as they come, an item a
 * line, so that memory does not grow with the document.
 *
 * Out of memory, a value is NULL, and so is whatever it is put in. No field is ever just left out.
 */
#ifndef COMMON_RENDER_DOCUMENT_H
#define COMMON_RENDER_DOCUMENT_H

#include <jansson.h>

#include "common/render/write.h"

/* Set the host, and zero the rest. */
struct document {
    const struct perfrig_host *host;
    struct buffer text;
    size_t depth;
    bool has_items; /* in the innermost open object or array */
};

/* The key is NULL in an array and at the top. The bracket is '{' or '[', and then '}' or ']'. */
void document_open(struct document *document, const char *key, char bracket);
void document_close(struct document *document, char bracket);
/* Takes over the value. */
void document_put(struct document *document, const char *key, json_t *value);
/* Puts what value_format made earlier. */
void document_put_formatted(struct document *document, const char *key, const char *json);
/* Writes the rest and frees the document. */
struct perfrig_error *document_finish(struct document *document);

json_t *value_text(const char *string);
/* A string of digits from 2^63 on, which is where jansson and many other readers stop. */
json_t *value_u64(uint64_t number);
/* An integer if it is whole; null unless it is finite. */
json_t *value_number(double number);
/* These take over the value. */
void value_set(json_t **object, const char *key, json_t *value);
void value_append(json_t **array, json_t *value);
/* On one line. Takes over the value. */
void value_format(struct buffer *text, json_t *value);

#endif
