/* Makes text fit a number of terminal columns. It must be escaped for a terminal already. */
#ifndef COMMON_RENDER_SHORTEN_H
#define COMMON_RENDER_SHORTEN_H

#include "lib/buffer.h"

/* Cuts its end off. */
void shorten_text(struct buffer *text, size_t width);
/* For a function's name: drops what is in brackets, innermost first, and then its middle. */
void shorten_name(struct buffer *text, size_t width);

#endif
