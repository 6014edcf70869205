/* A live view of the hot spots. Without a terminal, it prints a page for each snapshot. */
#include <stdlib.h>

#include "common/entry.h"
#include "common/profile/sink.h"
#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/try.h"
#include "screen.h"

#define LINES_OF_PAGE 30

static const struct perfrig_option options[] = {
    {.name = "by",
     .help = "what a row stands for at first",
     .fallback = "symbol",
     .choices = "symbol|library|thread",
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "accumulate",
     .help = "add up the snapshots, rather than show the last one",
     .fallback = "no",
     .type = PERFRIG_OPTION_BOOL},
    PROFILE_OPTIONS,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

static void unlock(struct top **top)
{
    (*top)->changes++;
    pthread_mutex_unlock(&(*top)->lock);
}

/* Declares the instance, and holds its lock to the end of the block. */
#define LOCKED(name, self)                                                                         \
    __attribute__((cleanup(unlock))) struct top *name = self;                                      \
    pthread_mutex_lock(&name->lock)

static void top_close(void *self)
{
    struct top *top = self;
    struct perfrig_error *error = top->screen ? screen_close(top->screen) : NULL;

    if (error)
        top->host->free_error(top->host, error);
    for (size_t i = 0; i < VIEWS; i++)
        profile_free(&top->profiles[i]);
    buffer_free(&top->subject);
    buffer_free(&top->counts);
    free(top);
}

static struct perfrig_error *top_open(const struct perfrig_host *host, void **self)
{
    struct top *top = *self = malloc(sizeof(*top));
    struct perfrig_error *error = NULL;

    TRY_ALLOC(host, top);
    *top = (struct top){
        .host = host,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .view = host->option_number(host, "by"),
        .accumulates = host->option_number(host, "accumulate"),
    };
    for (enum profile_by by = 0; !error && by < VIEWS; by++)
        error =
            profile_init(&top->profiles[by], host,
                         (struct profile_settings){
                             .parts = PROFILE_ROWS | (by == PROFILE_BY_SYMBOL ? PROFILE_TREE : 0),
                             .by = by,
                             .unnamed = UNNAMED_BY_FUNCTION});
    if (error)
        top_close(top);
    return error;
}

static uint32_t top_needs(void *self)
{
    (void)self;
    return PROFILE_NEEDS | PERFRIG_NEED_RECORDS | PERFRIG_NEED_SNAPSHOTS;
}

static struct perfrig_error *top_begin(void *self, const struct perfrig_results *results)
{
    struct top *top = self;
    const char *command = results->workload_count == 1 ? results->workloads[0]->command : "";

    top->is_live = results->origin->is_live;
    top->uses_colour = top->host->output->info(top->host)->use_colour;
    top->warnings_before = results->warning_count;
    buffer_printf(&top->subject, "%s%s%s", results->origin->hostname, *command ? "  " : "",
                  command);
    TRY_ALLOC(top->host, !top->subject.failed);
    return profile_begin(top->profiles, results);
}

static struct perfrig_error *top_begin_run(void *self, const struct perfrig_run *run,
                                           const struct perfrig_recording *recording)
{
    LOCKED(top, self);

    for (size_t i = 0; i < VIEWS; i++)
        TRY(profile_begin_run(&top->profiles[i], run, recording));
    top->time_ns = top->since_ns = 0;
    if (!top->screen && top->host->output->info(top->host)->is_terminal)
        return screen_open(top, &top->screen);
    return NULL;
}

static struct perfrig_error *print_page(struct top *top)
{
    struct canvas canvas = {*top->host->output->info(top->host), LINES_OF_PAGE, false};
    LOCAL_BUFFER(title);
    LOCAL_BUFFER(text);

    if (top->screen || !top->has_samples)
        return NULL;
    view_add_title(top, &title, &title);
    escape_terminal(&text, buffer_text(&title));
    buffer_putc(&text, '\n');
    TRY(view_draw(top, &canvas, &text));
    buffer_putc(&text, '\n');
    text.failed |= title.failed;
    TRY(buffer_write(&text, top->host));
    top->host->output->flush(top->host);
    top->has_samples = false;
    return NULL;
}

static struct perfrig_error *top_interval(void *self, const struct perfrig_interval *interval)
{
    LOCKED(top, self);

    /* Nothing marks the end of a dump, but the one before is over by now. */
    TRY(print_page(top));
    if (!top->is_frozen)
        view_take_interval(top, interval);
    if (top->is_live && !top->profiles[0].series) {
        top->since_ns = top->time_ns;
        top->time_ns = interval->time_ns;
        top->has_samples = true;
        TRY(print_page(top));
    }
    top->host->command(top->host, PERFRIG_COMMAND_SNAPSHOT);
    TRY_ALLOC(top->host, !top->counts.failed);
    return NULL;
}

static struct perfrig_error *top_dump(void *self, const struct perfrig_dump *dump)
{
    LOCKED(top, self);

    if (!top->is_live || top->is_frozen)
        return NULL;
    TRY(print_page(top));
    if (!top->accumulates) {
        for (size_t i = 0; i < VIEWS; i++)
            profile_clear(&top->profiles[i]);
        top->since_ns = top->time_ns;
    }
    top->time_ns = dump->time_ns;
    top->has_samples = true;
    return NULL;
}

static struct perfrig_error *top_samples(void *self, const struct perfrig_sample *const *samples,
                                         size_t count)
{
    LOCKED(top, self);

    for (size_t i = 0; i < VIEWS; i++)
        if (!top->is_frozen && (top->screen || i == top->view))
            TRY(profile_add(&top->profiles[i], samples, count));
    return NULL;
}

static struct perfrig_error *top_records(void *self, const struct perfrig_record *const *records,
                                         size_t count)
{
    LOCKED(top, self);

    for (size_t i = 0; top->is_live && i < count; i++) {
        uint32_t type = records[i]->type;

        if (type == PERFRIG_RECORD_LOST || type == PERFRIG_RECORD_LOST_SAMPLES)
            top->lost += records[i]->as.lost.count;
        top->throttled += type == PERFRIG_RECORD_THROTTLE;
    }
    return NULL;
}

static struct perfrig_error *finish(void *self, const struct perfrig_results *results)
{
    LOCKED(top, self);

    top->lost = top->throttled = 0;
    for (size_t i = 0; i < results->workload_count; i++) {
        struct perfrig_sample_totals totals;

        if (workload_samples(results->workloads[i], &totals)) {
            top->lost += totals.lost;
            top->throttled += totals.throttled;
        }
    }
    top->is_incomplete = !top->is_live && !results->complete;
    top->has_samples |= !top->is_live;
    return print_page(top);
}

/* Signals are held from before the last page shows, so that none is missed. */
static struct perfrig_error *finish_and_wait(struct top *top, const struct perfrig_results *results)
{
    sigset_t all, before;

    if (top->is_live || !top->screen || top->was_interrupted)
        return finish(top, results);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    struct perfrig_error *error = finish(top, results);
    if (!error)
        screen_wait(top->screen, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static struct perfrig_error *top_end_run(void *self, const struct perfrig_run *run)
{
    struct top *top = self;

    top->was_interrupted = run->flags & PERFRIG_RUN_INTERRUPTED;
    return NULL;
}

static struct perfrig_error *top_end(void *self, const struct perfrig_results *results)
{
    struct top *top = self;
    struct screen *screen = top->screen;
    LOCAL_BUFFER(text);

    TRY(finish_and_wait(top, results));
    if (!screen)
        return NULL;
    pthread_mutex_lock(&top->lock);
    top->screen = NULL;
    pthread_mutex_unlock(&top->lock);
    TRY(screen_close(screen));
    for (size_t i = top->warnings_before; i < results->warning_count; i++) {
        buffer_puts(&text, "perfrig: ");
        escape_terminal(&text, results->warnings[i]);
        buffer_putc(&text, '\n');
    }
    return buffer_write(&text, top->host);
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_STREAM | PERFRIG_SINK_APPENDABLE,
    .needs = top_needs,
    .begin = top_begin,
    .begin_run = top_begin_run,
    .interval = top_interval,
    .dump = top_dump,
    .samples = top_samples,
    .records = top_records,
    .end_run = top_end_run,
    .end = top_end,
};

PLUGIN_ENTRY(SINK, .name = "top", .description = "a live view of hot functions, in the terminal",
             .options = options, .open = top_open, .close = top_close, .sink = &sink)
