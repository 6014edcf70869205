/* Keeps the stack of a sample, and all that it points to, until the thread's wait is over. */
#ifndef CORE_STREAM_THREADS_STACK_COPY_H
#define CORE_STREAM_THREADS_STACK_COPY_H

#include <perfrig/sample.h>

#include "base/error.h"
#include "lib/buffer.h"

struct perfrig_error *stack_copy_keep(struct buffer *stack, const struct perfrig_sample *sample);
/* Its pointers lead into the copy. With an empty one, it has only the thread. */
struct perfrig_sample stack_copy_sample(const struct buffer *stack, int32_t pid, int32_t tid);

#endif
