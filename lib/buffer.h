/* A growing run of bytes, always followed by a NUL. A zeroed buffer is empty. */
#ifndef LIB_BUFFER_H
#define LIB_BUFFER_H

#include "lib/macros.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed; /* memory ran out; later appends do nothing, so one check at the end is enough */
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
/* Never NULL. */
const char *buffer_text(const struct buffer *buffer);
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
