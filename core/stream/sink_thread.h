/* Carries intervals and records to the sinks on a thread of its own. */
#ifndef CORE_STREAM_SINK_THREAD_H
#define CORE_STREAM_SINK_THREAD_H

#include "stream/stream.h"

/* So a slow sink delays neither the reading of counters nor the draining of rings. */
struct courier;

/* A piece of work for that thread. It is freed, with its arena, once it is done. */
struct errand {
    struct errand *next;
    struct perfrig_error *(*deliver)(struct errand *errand);
    void *context;
    struct arena arena;
    size_t weight; /* the memory that it holds, roughly */
    size_t size;
    _Alignas(max_align_t) char bytes[];
};

/* With `size` bytes, not cleared. NULL without memory. */
struct errand *errand_new(struct perfrig_error *(*deliver)(struct errand *errand), void *context,
                          size_t size);
void errand_free(struct errand *errand);

/* The stream is the courier's until it is stopped. */
struct perfrig_error *courier_start(struct stream *stream, const struct control *control,
                                    struct courier **courier);
/* Never waits. The sender bounds memory, by holding back while the courier is full. */
void courier_send(struct courier *courier, struct errand *errand);
bool courier_is_full(struct courier *courier);
/* Delivers what is left, and returns the first error. Such an error also sends a stop order. */
struct perfrig_error *courier_stop(struct courier *courier);

#endif
