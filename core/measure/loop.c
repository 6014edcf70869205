/* The event loop of one pass. */
#include <sys/prctl.h>

#include "lib/clock.h"
#include "measure/pass.h"

#define PAUSED "measuring was paused"
/* Often enough for 50,000 threads to end in a second. */
#define THREAD_COLLECT_NS (10 * NS_PER_MS)
#define READ_SLACK_DIVISOR 100
#define READ_ATTEMPTS 4

enum {
    POLL_END = CONTROL_INPUT_POLL_COUNT,
    POLL_FIXED_COUNT
};

/* Absolute, so that lateness never adds up. */
struct deadlines {
    uint64_t delay;
    uint64_t duration;
    uint64_t timeout;
    uint64_t interval;
    uint64_t read;
};

static uint64_t after(uint64_t start_ns, uint64_t span_ns)
{
    return span_ns && span_ns < NO_DEADLINE - start_ns ? start_ns + span_ns : NO_DEADLINE;
}

static void add_measured_time(struct pass *pass, uint64_t now_ns)
{
    if (pass->counters.is_on && now_ns > pass->on_since_ns)
        pass->measured_ns += now_ns - pass->on_since_ns;
    pass->on_since_ns = now_ns;
}

static struct perfrig_error *apply_state(struct pass *pass, uint64_t now_ns)
{
    bool on = !pass->is_delayed && !pass->is_paused && !pass->end;

    if (on == pass->counters.is_on)
        return NULL;
    add_measured_time(pass, now_ns);
    TRY(counters_switch(&pass->counters, on));
    pass->on_since_ns = clock_now_ns();
    return NULL;
}

static struct perfrig_error *deliver_interval(struct sink_work *sink_work)
{
    return stream_interval(sink_work->context, (const void *)sink_work->bytes);
}

static struct perfrig_error *fill_interval(struct pass *pass, struct sink_work *sink_work,
                                           struct perfrig_interval *interval)
{
    count_list counts = {0};

    VEC_FOREACH (event, &pass->rig->plan->events)
        TRY(scope_table_counts(&pass->scopes, *event, SPAN_INTERVAL,
                               interval->measured_ns ? NULL : PAUSED, &sink_work->arena, &counts));
    interval->counts = counts.items;
    interval->count_count = counts.count;
    sink_work->weight += 1024 + 2 * counts.count * sizeof(struct perfrig_count);
    return NULL;
}

struct perfrig_error *loop_end_interval(struct pass *pass, uint64_t now_ns)
{
    TRY(sampler_withhold_throttled(pass->sampler, now_ns));
    counters_end_interval(&pass->counters);
    add_measured_time(pass, now_ns);
    if (!pass->sink_thread || !pass->rig->plan->interval_ns || pass->is_delayed)
        return NULL;

    struct sink_work *sink_work =
        sink_work_new(deliver_interval, pass->rig->stream, sizeof(struct perfrig_interval));
    TRY_ALLOC(sink_work);

    struct perfrig_interval *interval = (void *)sink_work->bytes;
    *interval = (struct perfrig_interval){.time_ns = now_ns - pass->start_ns,
                                          .measured_ns = pass->measured_ns - pass->reported_ns};
    pass->reported_ns = pass->measured_ns;

    struct perfrig_error *error =
        fill_interval(pass, sink_work, interval) ?: sampler_see_interval(pass->sampler, interval);
    if (error)
        sink_work_free(sink_work);
    else
        sink_thread_send(pass->sink_thread, sink_work);
    return error;
}

/*
 * An interval's end must be the moment of its readings, or its rates are wrong. So if we were held
 * up while reading, which shows against the quickest read so far, we read again.
 */
static struct perfrig_error *read_at_one_moment(struct pass *pass, uint64_t *moment_ns)
{
    uint64_t slack_ns = pass->rig->plan->interval_ns / READ_SLACK_DIVISOR;

    for (int attempt = 1;; attempt++) {
        uint64_t before_ns = clock_now_ns();

        TRY(counters_read(&pass->counters));
        uint64_t took_ns = clock_now_ns() - before_ns;
        bool is_sharp = took_ns <= 2 * pass->quickest_read_ns + slack_ns;
        pass->quickest_read_ns = MIN(pass->quickest_read_ns ?: took_ns, took_ns);
        *moment_ns = before_ns + took_ns / 2;
        if (is_sharp || attempt == READ_ATTEMPTS)
            return NULL;
    }
}

static struct perfrig_error *serve_deadlines(struct pass *pass, struct deadlines *due)
{
    uint64_t interval_ns = pass->rig->plan->interval_ns;
    uint64_t now_ns = clock_now_ns();

    if (now_ns >= due->delay) {
        due->delay = NO_DEADLINE;
        pass->is_delayed = false;
        TRY(apply_state(pass, now_ns));
    }
    if (now_ns >= MIN(due->duration, due->timeout)) {
        pass->end = due->duration <= due->timeout ? END_DURATION : END_TIMEOUT;
        return NULL;
    }
    if (now_ns >= MIN(due->interval, due->read)) {
        TRY(now_ns >= due->interval ? read_at_one_moment(pass, &now_ns)
                                    : counters_read(&pass->counters));
        due->read = after(now_ns, pass->counters.read_period_ns);
    }
    if (now_ns >= due->interval) {
        due->interval += ((now_ns - due->interval) / interval_ns + 1) * interval_ns;
        /* While the sinks are behind, this interval just goes on: its counts are not lost. */
        if (!pass->sink_thread || !sink_thread_is_full(pass->sink_thread))
            TRY(loop_end_interval(pass, now_ns));
    }
    return NULL;
}

static bool is_for_recorder(struct pass *pass, struct control_message order)
{
    return order.command == PERFRIG_COMMAND_SNAPSHOT &&
           sampler_ask_for_dump(pass->sampler, order.signal ? "signal" : "command");
}

static struct perfrig_error *serve_control(struct pass *pass)
{
    struct control_message order;

    while (control_input_next(&pass->rig->input, &order)) {
        if (order.command == PERFRIG_COMMAND_STOP) {
            pass->end = END_STOP;
        } else if (order.command == PERFRIG_COMMAND_PAUSE ||
                   order.command == PERFRIG_COMMAND_RESUME) {
            pass->is_paused = order.command == PERFRIG_COMMAND_PAUSE;
            pass->was_paused |= pass->is_paused;
            TRY(apply_state(pass, clock_now_ns()));
        } else if (!is_for_recorder(pass, order) && order.signal && pass->child) {
            child_signal(pass->child, order.signal);
        }
    }
    return NULL;
}

static uint64_t next_deadline(const struct pass *pass, const struct deadlines *due)
{
    const uint64_t all[] = {due->delay,    due->duration, due->timeout,
                            due->interval, due->read,     sampler_deadline(pass->sampler)};
    uint64_t next = pass->threads.ledgers.count ? clock_now_ns() + THREAD_COLLECT_NS : NO_DEADLINE;

    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        next = MIN(next, all[i]);
    return next;
}

static struct perfrig_error *serve(struct pass *pass, struct deadlines *due, struct pollfd *fds,
                                   size_t fd_count)
{
    TRY(sampler_serve(pass->sampler, fds + POLL_FIXED_COUNT));
    control_input_fill_poll(&pass->rig->input, fds);
    fds[POLL_END] =
        (struct pollfd){pass->child ? pass->child->socket : pass->target.exit_fd, POLLIN, 0};
    while (!pass->end) {
        TRY(poll_until(fds, fd_count, next_deadline(pass, due)));
        if (fds[POLL_END].revents)
            pass->end = END_EXIT;
        /* After that, since Ctrl-C reaches the workload too, and is then no failure of its own. */
        if (pass->end || fds[0].revents || fds[1].revents)
            TRY(serve_control(pass));
        if (!pass->end)
            TRY(serve_deadlines(pass, due));
        TRY(threads_collect(&pass->threads));
        if (!pass->end)
            TRY(sampler_serve(pass->sampler, fds + POLL_FIXED_COUNT));
    }
    return NULL;
}

/* The kernel may let a timer be 50 us late. Only for now, as commands would inherit the setting. */
static struct perfrig_error *serve_punctually(struct pass *pass, struct deadlines *due,
                                              struct pollfd *fds, size_t fd_count)
{
    int usual_ns = due->interval == NO_DEADLINE ? 0 : prctl(PR_GET_TIMERSLACK);

    if (usual_ns > 0)
        prctl(PR_SET_TIMERSLACK, 1UL);

    struct perfrig_error *error = serve(pass, due, fds, fd_count);
    if (usual_ns > 0)
        prctl(PR_SET_TIMERSLACK, (unsigned long)usual_ns);
    return error;
}

struct perfrig_error *loop_run(struct pass *pass)
{
    const struct job_run *settings = &pass->rig->job->run;
    const struct job_workload *workload = pass->run->commands->workload;
    size_t fd_count = POLL_FIXED_COUNT + sampler_poll_count(pass->sampler);
    struct pollfd *fds = ARENA_ARRAY(&pass->run->arena, struct pollfd, fd_count);

    TRY_ALLOC(fds);
    pass->is_delayed = settings->delay_ns;
    pass->is_paused = pass->was_paused = settings->paused;
    TRY(apply_state(pass, clock_now_ns()));
    pass->start_ns = pass->on_since_ns = clock_now_ns();
    if (pass->sampler)
        sampler_recording(pass->sampler)->start_ns = pass->start_ns;
    if (pass->child)
        TRY(child_release(pass->child));

    uint64_t begin_ns = pass->start_ns + settings->delay_ns;
    struct deadlines due = {
        .delay = after(pass->start_ns, settings->delay_ns),
        .duration = after(begin_ns, settings->duration_ns),
        .timeout = after(pass->start_ns, workload ? workload->timeout_ns : 0),
        .interval = after(begin_ns, pass->rig->plan->interval_ns),
        .read = after(pass->start_ns, pass->counters.read_period_ns),
    };
    TRY(serve_punctually(pass, &due, fds, fd_count));
    pass->end_ns = clock_now_ns();
    return apply_state(pass, pass->end_ns);
}
