#include "stream/sink_thread.h"

#include <signal.h>

#define FULL_BYTES (8 << 20)

struct sink_thread {
    struct stream *stream;
    const struct control *control;
    pthread_t thread;
    struct perfrig_error *error; /* the thread's, until it is joined */
    struct sink_work *current;   /* likewise; a plugin may end the thread in the middle of it */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct sink_work *first;
    struct sink_work **end;
    size_t weight;
    bool is_stopping;
};

struct sink_work *sink_work_new(struct perfrig_error *(*deliver)(struct sink_work *work),
                                void *context, size_t size)
{
    struct sink_work *work = malloc(sizeof(*work) + size);

    if (work)
        *work = (struct sink_work){
            .deliver = deliver, .context = context, .weight = sizeof(*work) + size, .size = size};
    return work;
}

void sink_work_free(struct sink_work *work)
{
    if (work)
        arena_free(&work->arena);
    free(work);
}

/* Waits for the next work, after letting go of the weight of the last. NULL at the end. */
static struct sink_work *take(struct sink_thread *self, size_t delivered)
{
    pthread_mutex_lock(&self->lock);
    self->weight -= delivered;
    while (!self->first && !self->is_stopping)
        pthread_cond_wait(&self->changed, &self->lock);

    struct sink_work *work = self->first;
    if (work && !(self->first = work->next))
        self->end = &self->first;
    pthread_mutex_unlock(&self->lock);
    return work;
}

static void *deliver_all(void *context)
{
    struct sink_thread *self = context;
    bool has_asked_to_stop = false;
    size_t weight = 0;

    for (; (self->current = take(self, weight)); sink_work_free(self->current)) {
        weight = self->current->weight;
        if (!self->error)
            self->error = self->current->deliver(self->current);
        if (!has_asked_to_stop && (self->error || !stream_has_sinks(self->stream))) {
            control_send(self->control, PERFRIG_COMMAND_STOP, 0);
            has_asked_to_stop = true;
        }
    }
    return self;
}

struct perfrig_error *sink_thread_start(struct stream *stream, const struct control *control,
                                        struct sink_thread **started)
{
    struct sink_thread *self = malloc(sizeof(*self));
    sigset_t all, usual;

    TRY_ALLOC(self);
    *self = (struct sink_thread){.stream = stream,
                                 .control = control,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER,
                                 .end = &self->first};
    /* Signals are for the thread that measures; here they would only interrupt the sinks. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int code = pthread_create(&self->thread, NULL, deliver_all, self);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (code) {
        free(self);
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot start the thread for the sinks");
    }
    *started = self;
    return NULL;
}

void sink_thread_send(struct sink_thread *self, struct sink_work *work)
{
    pthread_mutex_lock(&self->lock);
    *self->end = work;
    self->end = &work->next;
    self->weight += work->weight;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
}

bool sink_thread_is_full(struct sink_thread *self)
{
    pthread_mutex_lock(&self->lock);
    bool is_full = self->weight >= FULL_BYTES;
    pthread_mutex_unlock(&self->lock);
    return is_full;
}

struct perfrig_error *sink_thread_stop(struct sink_thread *self)
{
    if (!self)
        return NULL;
    pthread_mutex_lock(&self->lock);
    self->is_stopping = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
    void *returned = NULL;
    pthread_join(self->thread, &returned);

    struct perfrig_error *error = self->error;
    if (returned != self)
        error = error_new(PERFRIG_SYSTEM_ERROR, "a plugin ended the thread that feeds the sinks");
    sink_work_free(self->current);
    while ((self->current = take(self, 0)))
        sink_work_free(self->current);
    free(self);
    return error;
}
