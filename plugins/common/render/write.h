/* The way from a buffer to a sink's output. */
#ifndef COMMON_RENDER_WRITE_H
#define COMMON_RENDER_WRITE_H

#include <perfrig/sink.h>

#include "lib/buffer.h"

/* Hands it to the sink's output and empties it, or fails if any of it was lost. */
struct perfrig_error *buffer_write(struct buffer *text, const struct perfrig_host *host);

#endif
