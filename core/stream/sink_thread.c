#include "stream/sink_thread.h"

#include <signal.h>

#define FULL_BYTES (8 << 20)

struct courier {
    struct stream *stream;
    const struct control *control;
    pthread_t thread;
    struct perfrig_error *error; /* the thread's, until it is joined */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct errand *first;
    struct errand **end;
    size_t weight;
    bool is_stopping;
};

struct errand *errand_new(struct perfrig_error *(*deliver)(struct errand *errand), void *context,
                          size_t size)
{
    struct errand *errand = malloc(sizeof(*errand) + size);

    if (errand)
        *errand = (struct errand){
            .deliver = deliver, .context = context, .weight = sizeof(*errand) + size, .size = size};
    return errand;
}

void errand_free(struct errand *errand)
{
    if (errand)
        arena_free(&errand->arena);
    free(errand);
}

/* Waits for the next errand, after letting go of the weight of the last. NULL at the end. */
static struct errand *take(struct courier *courier, size_t delivered)
{
    pthread_mutex_lock(&courier->lock);
    courier->weight -= delivered;
    while (!courier->first && !courier->is_stopping)
        pthread_cond_wait(&courier->changed, &courier->lock);

    struct errand *errand = courier->first;
    if (errand && !(courier->first = errand->next))
        courier->end = &courier->first;
    pthread_mutex_unlock(&courier->lock);
    return errand;
}

static void *deliver_all(void *context)
{
    struct courier *courier = context;
    bool has_asked_to_stop = false;
    size_t weight = 0;

    for (struct errand *errand; (errand = take(courier, weight)); errand_free(errand)) {
        weight = errand->weight;
        if (!courier->error)
            courier->error = errand->deliver(errand);
        if (!has_asked_to_stop && (courier->error || !stream_has_sinks(courier->stream))) {
            control_send(courier->control, PERFRIG_COMMAND_STOP, 0);
            has_asked_to_stop = true;
        }
    }
    return NULL;
}

struct perfrig_error *courier_start(struct stream *stream, const struct control *control,
                                    struct courier **started)
{
    struct courier *courier = malloc(sizeof(*courier));
    sigset_t all, usual;

    TRY_ALLOC(courier);
    *courier = (struct courier){.stream = stream,
                                .control = control,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER,
                                .end = &courier->first};
    /* Signals are for the thread that measures; here they would only interrupt the sinks. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int code = pthread_create(&courier->thread, NULL, deliver_all, courier);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (code) {
        free(courier);
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot start the thread for the sinks");
    }
    *started = courier;
    return NULL;
}

void courier_send(struct courier *courier, struct errand *errand)
{
    pthread_mutex_lock(&courier->lock);
    *courier->end = errand;
    courier->end = &errand->next;
    courier->weight += errand->weight;
    pthread_mutex_unlock(&courier->lock);
    pthread_cond_signal(&courier->changed);
}

bool courier_is_full(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    bool is_full = courier->weight >= FULL_BYTES;
    pthread_mutex_unlock(&courier->lock);
    return is_full;
}

struct perfrig_error *courier_stop(struct courier *courier)
{
    if (!courier)
        return NULL;
    pthread_mutex_lock(&courier->lock);
    courier->is_stopping = true;
    pthread_mutex_unlock(&courier->lock);
    pthread_cond_signal(&courier->changed);
    pthread_join(courier->thread, NULL);

    struct perfrig_error *error = courier->error;
    free(courier);
    return error;
}
