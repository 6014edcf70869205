#include "stream/sink_thread.h"

#include <signal.h>

#define FULL_BYTES (8 << 20)

struct sink_thread {
    struct stream *stream;
    const struct control *control;
    pthread_t thread;
    struct perfrig_error *error; /* the thread's, until it is joined */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct sink_work *first;
    struct sink_work **end;
    size_t weight;
    bool is_stopping;
};

struct sink_work *sink_work_new(struct perfrig_error *(*deliver)(struct sink_work *sink_work),
                                void *context, size_t size)
{
    struct sink_work *sink_work = malloc(sizeof(*sink_work) + size);

    if (sink_work)
        *sink_work = (struct sink_work){.deliver = deliver,
                                        .context = context,
                                        .weight = sizeof(*sink_work) + size,
                                        .size = size};
    return sink_work;
}

void sink_work_free(struct sink_work *sink_work)
{
    if (sink_work)
        arena_free(&sink_work->arena);
    free(sink_work);
}

/* Waits for the next sink_work, after letting go of the weight of the last. NULL at the end. */
static struct sink_work *take(struct sink_thread *sink_thread, size_t delivered)
{
    pthread_mutex_lock(&sink_thread->lock);
    sink_thread->weight -= delivered;
    while (!sink_thread->first && !sink_thread->is_stopping)
        pthread_cond_wait(&sink_thread->changed, &sink_thread->lock);

    struct sink_work *sink_work = sink_thread->first;
    if (sink_work && !(sink_thread->first = sink_work->next))
        sink_thread->end = &sink_thread->first;
    pthread_mutex_unlock(&sink_thread->lock);
    return sink_work;
}

static void *deliver_all(void *context)
{
    struct sink_thread *sink_thread = context;
    bool has_asked_to_stop = false;
    size_t weight = 0;

    for (struct sink_work *sink_work; (sink_work = take(sink_thread, weight));
         sink_work_free(sink_work)) {
        weight = sink_work->weight;
        if (!sink_thread->error)
            sink_thread->error = sink_work->deliver(sink_work);
        if (!has_asked_to_stop && (sink_thread->error || !stream_has_sinks(sink_thread->stream))) {
            control_send(sink_thread->control, PERFRIG_COMMAND_STOP, 0);
            has_asked_to_stop = true;
        }
    }
    return NULL;
}

struct perfrig_error *sink_thread_start(struct stream *stream, const struct control *control,
                                        struct sink_thread **started)
{
    struct sink_thread *sink_thread = malloc(sizeof(*sink_thread));
    sigset_t all, usual;

    TRY_ALLOC(sink_thread);
    *sink_thread = (struct sink_thread){.stream = stream,
                                        .control = control,
                                        .lock = PTHREAD_MUTEX_INITIALIZER,
                                        .changed = PTHREAD_COND_INITIALIZER,
                                        .end = &sink_thread->first};
    /* Signals are for the thread that measures; here they would only interrupt the sinks. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int code = pthread_create(&sink_thread->thread, NULL, deliver_all, sink_thread);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (code) {
        free(sink_thread);
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot start the thread for the sinks");
    }
    *started = sink_thread;
    return NULL;
}

void sink_thread_send(struct sink_thread *sink_thread, struct sink_work *sink_work)
{
    pthread_mutex_lock(&sink_thread->lock);
    *sink_thread->end = sink_work;
    sink_thread->end = &sink_work->next;
    sink_thread->weight += sink_work->weight;
    pthread_mutex_unlock(&sink_thread->lock);
    pthread_cond_signal(&sink_thread->changed);
}

bool sink_thread_is_full(struct sink_thread *sink_thread)
{
    pthread_mutex_lock(&sink_thread->lock);
    bool is_full = sink_thread->weight >= FULL_BYTES;
    pthread_mutex_unlock(&sink_thread->lock);
    return is_full;
}

struct perfrig_error *sink_thread_stop(struct sink_thread *sink_thread)
{
    if (!sink_thread)
        return NULL;
    pthread_mutex_lock(&sink_thread->lock);
    sink_thread->is_stopping = true;
    pthread_mutex_unlock(&sink_thread->lock);
    pthread_cond_signal(&sink_thread->changed);
    pthread_join(sink_thread->thread, NULL);

    struct perfrig_error *error = sink_thread->error;
    free(sink_thread);
    return error;
}
