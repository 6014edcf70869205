/* Carries intervals and records to the sinks on a thread of its own. */
#ifndef CORE_STREAM_SINK_THREAD_H
#define CORE_STREAM_SINK_THREAD_H

#include "stream/stream.h"

/* So a slow sink delays neither the reading of counters nor the draining of rings. */
struct sink_thread;

/* A piece of work for that thread. It is freed, with its arena, once it is done. */
struct sink_work {
    struct sink_work *next;
    struct perfrig_error *(*deliver)(struct sink_work *work);
    void *context;
    struct arena arena;
    size_t weight; /* the memory that it holds, roughly */
    size_t size;
    _Alignas(max_align_t) char bytes[];
};

/* With `size` bytes, not cleared. NULL without memory. */
struct sink_work *sink_work_new(struct perfrig_error *(*deliver)(struct sink_work *work),
                                void *context, size_t size);
void sink_work_free(struct sink_work *work);

/* The stream is the sink thread's until it is stopped. */
struct perfrig_error *sink_thread_start(struct stream *stream, const struct control *control,
                                        struct sink_thread **started);
/* Never waits. The sender bounds memory, by holding back while the sink thread is full. */
void sink_thread_send(struct sink_thread *self, struct sink_work *work);
bool sink_thread_is_full(struct sink_thread *self);
/* Delivers what is left, and returns the first error. Such an error also asks the run to stop. */
struct perfrig_error *sink_thread_stop(struct sink_thread *self);

#endif
