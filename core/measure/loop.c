#include "measure/loop.h"

#include <sys/prctl.h>

#include "lib/clock.h"

/* Often enough for 50,000 threads to end in a second, and for the rings of regions. */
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
    uint64_t quickest_read_ns;
};

static void add_measured_time(const struct counters *counters, struct timeline *time,
                              uint64_t now_ns)
{
    if (counters->is_on && now_ns > time->on_since_ns)
        time->measured_ns += now_ns - time->on_since_ns;
    time->on_since_ns = now_ns;
}

static struct perfrig_error *apply_state(struct counters *counters, struct timeline *time,
                                         uint64_t now_ns)
{
    bool on = !time->is_delayed && !time->is_paused && !time->end;

    if (on == counters->is_on)
        return NULL;
    add_measured_time(counters, time, now_ns);
    TRY(counters_switch(counters, on));
    time->on_since_ns = clock_now_ns();
    time->switching_ns[SPAN_INTERVAL] += time->on_since_ns - now_ns;
    time->switching_ns[SPAN_RUN] += time->on_since_ns - now_ns;
    return NULL;
}

static void judge_switching(struct counters *counters, const struct timeline *time,
                            enum count_span span, uint64_t length_ns)
{
    counters->is_untimed[span] = switching_spoils_rates(time->switching_ns[span], length_ns);
}

struct perfrig_error *loop_end_interval(struct instruments *instruments, struct timeline *time,
                                        uint64_t now_ns)
{
    uint64_t before_ns = time->reported_ns;

    TRY(sampler_withhold_throttled(instruments->sampler, now_ns));
    counters_end_interval(&instruments->counters);
    add_measured_time(&instruments->counters, time, now_ns);
    judge_switching(&instruments->counters, time, SPAN_RUN, time->measured_ns);
    if (!instruments->sink_thread || !instruments->counters.plan->interval_ns || time->is_delayed)
        return NULL;
    judge_switching(&instruments->counters, time, SPAN_INTERVAL, time->measured_ns - before_ns);
    time->switching_ns[SPAN_INTERVAL] = 0;
    time->reported_ns = time->measured_ns;
    return instruments_send_interval(instruments, now_ns - time->start_ns,
                                     time->measured_ns - before_ns);
}

/*
 * An interval's end must be the moment of its readings, or its rates are wrong. So if we were held
 * up while reading, which shows against the quickest read so far, we read again.
 */
static struct perfrig_error *read_at_one_moment(struct counters *counters, uint64_t *quickest_ns,
                                                uint64_t *moment_ns)
{
    uint64_t slack_ns = counters->plan->interval_ns / READ_SLACK_DIVISOR;

    for (int attempt = 1;; attempt++) {
        uint64_t before_ns = clock_now_ns();

        TRY(counters_read(counters));
        uint64_t took_ns = clock_now_ns() - before_ns;
        bool is_sharp = took_ns <= 2 * *quickest_ns + slack_ns;
        *quickest_ns = MIN(*quickest_ns ?: took_ns, took_ns);
        *moment_ns = before_ns + took_ns / 2;
        if (is_sharp || attempt == READ_ATTEMPTS)
            return NULL;
    }
}

static struct perfrig_error *serve_deadlines(struct instruments *instruments, struct timeline *time,
                                             struct deadlines *due)
{
    struct counters *counters = &instruments->counters;
    uint64_t interval_ns = counters->plan->interval_ns;
    uint64_t now_ns = clock_now_ns();

    if (now_ns >= due->delay) {
        due->delay = NO_DEADLINE;
        time->is_delayed = false;
        TRY(apply_state(counters, time, now_ns));
    }
    if (counters->switch_again_ns && now_ns >= counters->switch_again_ns)
        TRY(counters_switch_again(counters));
    if (now_ns >= MIN(due->duration, due->timeout)) {
        time->end = due->duration <= due->timeout ? END_DURATION : END_TIMEOUT;
        return NULL;
    }
    if (now_ns >= MIN(due->interval, due->read)) {
        TRY(now_ns >= due->interval ? read_at_one_moment(counters, &due->quickest_read_ns, &now_ns)
                                    : counters_read(counters));
        due->read = deadline_after(now_ns, counters->read_period_ns);
    }
    if (now_ns >= due->interval) {
        due->interval += ((now_ns - due->interval) / interval_ns + 1) * interval_ns;
        /* While the sinks are behind, this interval just goes on: its counts are not lost. */
        if (!instruments->sink_thread || !sink_thread_is_full(instruments->sink_thread))
            TRY(loop_end_interval(instruments, time, now_ns));
    }
    return NULL;
}

static bool is_for_recorder(struct sampler *sampler, struct control_message message)
{
    return message.command == PERFRIG_COMMAND_SNAPSHOT &&
           sampler_ask_for_dump(sampler, message.signal ? "signal" : "command");
}

static struct perfrig_error *serve_control(struct instruments *instruments,
                                           struct control_input *input, const struct child *child,
                                           struct timeline *time)
{
    struct control_message message;

    while (control_input_next(input, &message)) {
        if (message.command == PERFRIG_COMMAND_STOP) {
            time->end = END_STOP;
        } else if (message.command == PERFRIG_COMMAND_PAUSE ||
                   message.command == PERFRIG_COMMAND_RESUME) {
            if (!instruments->counters.is_on)
                TRY(timers_settle(&instruments->timers));
            time->is_paused = message.command == PERFRIG_COMMAND_PAUSE;
            time->was_paused |= time->is_paused;
            TRY(apply_state(&instruments->counters, time, clock_now_ns()));
        } else if (!is_for_recorder(instruments->sampler, message) && message.signal && child) {
            kill(child->pid, message.signal);
        }
    }
    return NULL;
}

static uint64_t next_deadline(const struct instruments *instruments, const struct deadlines *due)
{
    const uint64_t all[] = {due->delay,    due->duration, due->timeout,
                            due->interval, due->read,     sampler_deadline(instruments->sampler)};
    uint64_t next = instruments->threads.exit_rings.count || instruments->timers.count
                        ? clock_now_ns() + THREAD_COLLECT_NS
                        : NO_DEADLINE;

    for (size_t i = 0; i < ARRAY_LENGTH(all); i++)
        next = MIN(next, all[i]);
    return MIN(next, instruments->counters.switch_again_ns ?: NO_DEADLINE);
}

static struct deadlines first_deadlines(const struct counters *counters, const struct child *child,
                                        uint64_t start_ns)
{
    const struct job_run *settings = &counters->plan->job->run;
    uint64_t begin_ns = start_ns + settings->delay_ns;

    return (struct deadlines){
        .delay = deadline_after(start_ns, settings->delay_ns),
        .duration = deadline_after(begin_ns, settings->duration_ns),
        .timeout = deadline_after(start_ns, child ? child->launch->workload->timeout_ns : 0),
        .interval = deadline_after(begin_ns, counters->plan->interval_ns),
        .read = deadline_after(start_ns, counters->read_period_ns),
    };
}

/* Such counts stop when the workload does, however late we hear of that, and so must their time. */
static bool counts_only_workload(const struct plan *plan)
{
    VEC_FOREACH (event, &plan->events)
        if ((*event)->is_machine_wide && !(*event)->is_unsupported)
            return false;
    return plan->job->run.target == TARGET_WORKLOAD;
}

static void restore_timer_slack(const int *usual_ns)
{
    if (*usual_ns > 0)
        prctl(PR_SET_TIMERSLACK, (unsigned long)*usual_ns);
}

struct perfrig_error *loop_run(struct instruments *instruments, struct control_input *input,
                               struct child *child, int exit_fd, struct timeline *time)
{
    struct counters *counters = &instruments->counters;
    const struct job_run *settings = &counters->plan->job->run;
    size_t fd_count = POLL_FIXED_COUNT + sampler_poll_count(instruments->sampler);
    struct pollfd *fds = ARENA_ARRAY(counters->arena, struct pollfd, fd_count);
    /* The kernel may let a timer be 50 us late. Only for now, as commands would inherit this. */
    CLEANUP(restore_timer_slack)
    int usual_slack_ns = counters->plan->interval_ns ? prctl(PR_GET_TIMERSLACK) : 0;

    TRY_ALLOC(fds);
    if (usual_slack_ns > 0)
        prctl(PR_SET_TIMERSLACK, 1UL);
    control_input_fill_poll(input, fds);
    fds[POLL_END] = (struct pollfd){child ? child->socket : exit_fd, POLLIN, 0};
    time->is_delayed = settings->delay_ns;
    time->is_paused = time->was_paused = settings->paused;
    TRY(apply_state(counters, time, clock_now_ns()));
    time->start_ns = time->on_since_ns = clock_now_ns();
    if (instruments->sampler)
        sampler_recording(instruments->sampler)->start_ns = time->start_ns;
    if (child)
        TRY(child_release(child));

    struct deadlines due = first_deadlines(counters, child, time->start_ns);
    while (!time->end) {
        TRY(sampler_serve(instruments->sampler, fds + POLL_FIXED_COUNT));
        TRY(poll_until(fds, fd_count, next_deadline(instruments, &due)));
        if (fds[POLL_END].revents)
            time->end = END_EXIT;
        /* After that, since Ctrl-C reaches the workload too, and is then no failure of its own. */
        if (time->end || fds[0].revents || fds[1].revents)
            TRY(serve_control(instruments, input, child, time));
        if (!time->end)
            TRY(serve_deadlines(instruments, time, &due));
        TRY(threads_collect(&instruments->threads));
        TRY(timers_collect(&instruments->timers));
    }
    time->end_ns = clock_now_ns();
    if (child && time->end == END_EXIT && counts_only_workload(counters->plan) &&
        child->report->end_ns)
        time->end_ns = MAX(child->report->end_ns, time->on_since_ns);
    /* The sinks' thread may be reading it. */
    if (instruments->sampler)
        __atomic_store_n(&sampler_recording(instruments->sampler)->end_ns, time->end_ns,
                         __ATOMIC_RELAXED);
    return apply_state(counters, time, time->end_ns);
}
