/* A program's own counters: planned and opened as a job's are, and read by the program. */
#include <math.h>
#include <sys/mman.h>

#include <perfrig/perfrig.h>

#include "api/call.h"
#include "api/counters_job.h"
#include "api/direct_read.h"
#include "api/thread_life.h"
#include "job/metrics.h"
#include "lib/clock.h"

struct perfrig_counters {
    /* On a page of its own, which a child finds zeroed however it was forked. */
    bool *is_opener;
    bool is_counting;
    struct direct_reader *direct; /* or NULL */
    struct metrics *metrics;      /* NULL if there are none; nobody then needs the times */
    count_list counts;
    /* From before the first reading to after the last, so that they span all that was counted. */
    uint64_t start_ns;
    uint64_t read_ns;
    uint64_t starting_ns;       /* how long the first reading took */
    struct thread_life *thread; /* NULL if nothing is counted for the thread alone */

    live_count_list live;
    struct arena arena;
    struct notices notices;
    struct job *job;
    struct machine *machine;
    struct registry *registry;
    struct planner *planner;
    struct target target;
    struct counters opened;
    struct scope_table scopes;
};

static struct perfrig_error *map_fork_mark(struct perfrig_counters *counters)
{
    void *page =
        mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    TRY_ALLOC(page != MAP_FAILED);
    counters->is_opener = page;
    *counters->is_opener = true;
    if (madvise(page, sizeof(bool), MADV_WIPEONFORK))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot prepare the counters for a fork");
    return NULL;
}

static struct perfrig_error *add_count(struct perfrig_counters *counters,
                                       const struct plan_event *event, const struct scope_sum *sum)
{
    struct perfrig_count *blank =
        count_for_event(event, sum ? sum->scope : "total", &counters->arena);

    TRY_ALLOC(blank);
    if (!sum && !blank->reason)
        count_withhold(blank, PERFRIG_UNSUPPORTED, "it can only be counted under `perfrig run`");
    TRY_ALLOC(VEC_PUSH(&counters->arena, &counters->live,
                       (struct live_count){*blank, *blank, event, sum}));
    return NULL;
}

static struct perfrig_error *list_counts(struct perfrig_counters *counters)
{
    TRY(scope_table_build(&counters->opened, &counters->scopes));
    VEC_FOREACH (event, &counters->opened.plan->events) {
        const scope_sum_list *row = &counters->scopes.rows[(*event)->index];

        if (!row->count)
            TRY(add_count(counters, *event, NULL));
        VEC_FOREACH (sum, row)
            TRY(add_count(counters, *event, *sum));
    }
    VEC_FOREACH (live, &counters->live)
        TRY_ALLOC(VEC_PUSH(&counters->arena, &counters->counts, &live->count));
    return NULL;
}

static bool counts_the_thread(const struct perfrig_counters *counters)
{
    VEC_FOREACH (live, &counters->live)
        if (live->sum && !live->event->is_machine_wide &&
            (plan_event_is(live->event, PERFRIG_EVENT_PERF) ||
             live->event->resolution.event.domain == PERFRIG_DOMAIN_TASK))
            return true;
    return false;
}

static void withhold_all(struct perfrig_counters *counters, const char *reason)
{
    VEC_FOREACH (live, &counters->live) {
        live->count = live->blank;
        if (live->sum)
            count_withhold(&live->count, PERFRIG_NOT_COUNTED, reason);
    }
    counters->read_ns = counters->start_ns;
}

static struct perfrig_error *set_up(struct perfrig_counters *counters, const char *events,
                                    const char *const *settings)
{
    struct notices *notices = &counters->notices;

    TRY(map_fork_mark(counters));
    TRY(counters_job_load(events, settings, &counters->arena, notices, &counters->job));
    TRY(machine_open(NULL, &counters->machine));
    TRY(registry_open(&(struct services){counters->job, counters->machine, notices, NULL},
                      &counters->registry));
    TRY(planner_open(counters->registry, 0, &counters->planner));
    TRY(target_open(planner_plan(counters->planner), 0, &counters->target));
    TRY(counters_open(counters->planner, &counters->target, ALL_PASSES, &counters->arena,
                      &counters->opened));
    TRY(counters_prepare(&counters->opened));
    TRY(list_counts(counters));
    if (counts_the_thread(counters))
        TRY_ALLOC(counters->thread = thread_life_hold());
    TRY(direct_open(&counters->scopes, &counters->live, &counters->direct));
    if (counters->job->metrics.count)
        TRY(metrics_open(counters->job, &counters->metrics));

    /* A dry run takes the page faults that the first real one would count as the program's. */
    TRY(perfrig_counters_start(counters) ?: perfrig_counters_stop(counters));
    withhold_all(counters, "the counters have not been started");
    return NULL;
}

struct perfrig_error *perfrig_counters_open(const char *events, struct perfrig_counters **counters)
{
    return perfrig_counters_open_with(events, NULL, counters);
}

struct perfrig_error *perfrig_counters_open_with(const char *events, const char *const *settings,
                                                 struct perfrig_counters **counters)
{
    CLEANUP(c_locale_leave) locale_t callers = c_locale_enter();

    *counters = NULL;
    TRY_ALLOC(callers && (*counters = malloc(sizeof(**counters))));
    **counters = (struct perfrig_counters){.notices = NOTICES_INIT, .target = TARGET_INIT};

    plugins_lock();
    struct perfrig_error *error = set_up(*counters, events, settings);
    plugins_unlock();
    if (error) {
        perfrig_counters_free(*counters);
        *counters = NULL;
    }
    return error;
}

static __attribute__((cold)) struct perfrig_error *unusable(const struct perfrig_counters *counters)
{
    if (!counters)
        return error_new(PERFRIG_BAD_INPUT, "the counters are NULL");
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "these counters count a thread of the parent process"),
        "open new ones after fork");
}

static inline struct perfrig_error *check_usable(const struct perfrig_counters *counters)
{
    return counters && *counters->is_opener ? NULL : error_never_null(unusable(counters));
}

static struct perfrig_error *start_totals(struct counters *opened)
{
    TRY(counters_read(opened));
    VEC_FOREACH (totals, &opened->totals) {
        (*totals)->open = (*totals)->spans[SPAN_RUN] = (struct amount){0};
        /* That read spanned the time before the start, in which a wrap does not matter. */
        if (plan_event_is((*totals)->event, PERFRIG_EVENT_PERF))
            (*totals)->failure = NULL;
    }
    return NULL;
}

static struct perfrig_error *read_totals(struct perfrig_counters *counters)
{
    TRY(counters_read(&counters->opened));
    VEC_FOREACH (totals, &counters->opened.totals)
        counter_totals_end_interval(*totals);
    VEC_FOREACH (live, &counters->live) {
        live->count = live->blank;
        if (live->sum)
            scope_table_sum(&counters->scopes, live->event, live->sum, SPAN_RUN, &live->count);
    }
    return NULL;
}

static inline struct perfrig_error *read_counts(struct perfrig_counters *counters)
{
    return counters->direct ? direct_read(counters->direct) : read_totals(counters);
}

/* When in a reading each counter was read is not known, which matters to a short block's rates. */
static struct perfrig_error *read_counts_and_time(struct perfrig_counters *counters)
{
    uint64_t before_ns = clock_now_ns();

    TRY(read_counts(counters));
    counters->read_ns = clock_now_ns();

    bool is_untimed = switching_spoils_rates(counters->starting_ns + counters->read_ns - before_ns,
                                             counters->read_ns - counters->start_ns);
    VEC_FOREACH (live, &counters->live) {
        live->count.flags &= ~(uint32_t)PERFRIG_COUNT_UNTIMED;
        if (is_untimed && live->sum && !(live->count.flags & PERFRIG_COUNT_GAUGE))
            live->count.flags |= PERFRIG_COUNT_UNTIMED;
    }
    return NULL;
}

static inline struct perfrig_error *take_reading(struct perfrig_counters *counters)
{
    return counters->metrics ? read_counts_and_time(counters) : read_counts(counters);
}

static __attribute__((cold)) struct perfrig_error *refuse_start(struct perfrig_counters *counters)
{
    static const char cause[] = "the thread that opened the counters has ended";

    withhold_all(counters, cause);
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "%s", cause),
                        "open new ones on the thread that is to be counted");
}

struct perfrig_error *perfrig_counters_start(struct perfrig_counters *counters)
{
    TRY(check_usable(counters));
    counters->is_counting = false;
    if (counters->thread && thread_life_has_ended(counters->thread))
        return counters_switch(&counters->opened, false) ?: refuse_start(counters);
    withhold_all(counters, "the counters have not been read since they were started");
    /* Off and on again, polled counters take a new starting point, even after a failure. */
    TRY(counters_switch(&counters->opened, false));
    VEC_FOREACH (totals, &counters->opened.totals)
        (*totals)->failure = NULL;
    TRY(counters_switch(&counters->opened, true));
    if (counters->metrics)
        counters->start_ns = counters->read_ns = clock_now_ns();
    TRY(counters->direct ? direct_start(counters->direct) : start_totals(&counters->opened));
    if (counters->metrics)
        counters->starting_ns = clock_now_ns() - counters->start_ns;
    counters->is_counting = true;
    return NULL;
}

struct perfrig_error *perfrig_counters_stop(struct perfrig_counters *counters)
{
    TRY(check_usable(counters));
    if (!counters->is_counting)
        return NULL;
    counters->is_counting = false;

    struct perfrig_error *error = take_reading(counters);
    if (error)
        withhold_all(counters, "the counters could not be read when they were stopped");
    return error ?: counters_switch(&counters->opened, false);
}

struct perfrig_error *perfrig_counters_read(struct perfrig_counters *counters,
                                            const struct perfrig_count *const **counts,
                                            size_t *count)
{
    *count = 0;
    TRY(check_usable(counters));
    *counts = counters->counts.items;
    *count = counters->counts.count;
    return counters->is_counting ? take_reading(counters) : NULL;
}

struct perfrig_error *perfrig_counters_metrics(struct perfrig_counters *counters,
                                               const struct perfrig_metric *const **metrics,
                                               size_t *count)
{
    CLEANUP(c_locale_leave) locale_t callers = c_locale_enter();
    metric_list found = {0};

    *metrics = NULL;
    *count = 0;
    TRY_ALLOC(callers);
    TRY(check_usable(counters));

    uint64_t elapsed_ns = counters->read_ns - counters->start_ns;
    struct metric_input input = {.counts = counters->counts.items,
                                 .count_count = counters->counts.count,
                                 .seconds = elapsed_ns ? (double)elapsed_ns / NS_PER_S : NAN};
    if (counters->metrics)
        TRY(metrics_evaluate(counters->metrics, &input, &found));
    *metrics = found.items;
    *count = found.count;
    return NULL;
}

const char *perfrig_counters_warning(const struct perfrig_counters *counters, size_t nth)
{
    return counters && nth < counters->notices.texts.count ? counters->notices.texts.items[nth]
                                                           : NULL;
}

/* Without the backends' after_close, which could undo what the parent still counts with. */
static void close_inherited(struct counters *opened)
{
    VEC_FOREACH (group, &opened->groups)
        for (size_t i = 0; i < (*group)->group->members.count; i++)
            close_fd(&(*group)->fds[i]);
}

void perfrig_counters_free(struct perfrig_counters *counters)
{
    if (!counters)
        return;
    if (counters->is_opener && *counters->is_opener)
        direct_close(counters->direct);
    else
        close_inherited(&counters->opened);
    if (counters->is_opener)
        munmap(counters->is_opener, sizeof(bool));

    plugins_lock();
    counters_close(&counters->opened);
    planner_close(counters->planner);
    registry_close(counters->registry);
    plugins_unlock();
    thread_life_release(counters->thread);
    metrics_close(counters->metrics);
    target_close(&counters->target);
    machine_close(counters->machine);
    job_free(counters->job);
    notices_free(&counters->notices);
    arena_free(&counters->arena);
    free(counters);
}
