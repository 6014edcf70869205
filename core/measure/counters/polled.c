#include "measure/counters/polled.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "lib/clock.h"
#include "measure/counters/perf.h"

#define NEW_TASKS "its backend counts thread by thread, and the target started threads or children"
#define SAME_FOR_ALL "every thread read the same, so its backend may need PERFRIG_DOMAIN_PROCESS"

static const struct backend *backend_of(const struct polled *polled)
{
    return polled->totals->event->resolution.backend;
}

static bool is_per_thread(const struct plan_event *event)
{
    return event->resolution.event.domain == PERFRIG_DOMAIN_TASK &&
           !plan_event_has(event, PERFRIG_EVENT_GAUGE);
}

static struct perfrig_error *watch_forks(struct polled_set *set, struct target *target)
{
    int code = 0;

    VEC_FOREACH (tid, &target->threads) {
        TRY_ALLOC(VEC_PUSH(set->arena, &set->fork_watches, (struct fork_watch){0}));

        struct fork_watch *watch = &set->fork_watches.items[set->fork_watches.count - 1];
        watch->fd = perf_open_dummy(PERFRIG_ATTR_TASK, *tid, -1);
        if (watch->fd >= 0 || errno != ESRCH)
            code = watch->fd < 0 ? errno
                                 : ring_map(&watch->ring, watch->fd, (size_t)getpagesize(), false);
        if (code) {
            notices_warn(set->plan->notices,
                         "polled counts leave out any thread or child that starts from now on: "
                         "perfrig cannot watch for those (%s)",
                         strerror(code));
            break;
        }
    }
    return set->plan->job->run.target == TARGET_PID
               ? target_list_threads(target, &set->has_new_tasks)
               : NULL;
}

/* The only other record is that of the thread's end, which comes last. */
static bool has_forked(struct fork_watch *watch)
{
    struct perf_event_header header;

    if (!watch->ring.page || !ring_waiting(&watch->ring))
        return false;
    ring_take(&watch->ring, &header, sizeof(header));
    ring_unmap(&watch->ring);
    return header.type == PERF_RECORD_FORK;
}

static struct perfrig_error *open_one(struct polled_set *set, const struct plan_event *event,
                                      const struct perfrig_source *source,
                                      const struct perfrig_place *place)
{
    const struct backend *backend = event->resolution.backend;
    struct polled polled = {.totals = ARENA_NEW(set->arena, struct counter_totals)};

    TRY_ALLOC(polled.totals && VEC_PUSH(set->arena, &set->counters, polled));
    *polled.totals = (struct counter_totals){.event = event, .source = source, .cpu = place->cpu};

    void **counter = &set->counters.items[set->counters.count - 1].counter;
    struct perfrig_error *error = backend->calls.open_counter(backend->self, place, counter);
    if (error)
        set->counters.count--;
    return error;
}

static struct perfrig_error *open_on_threads(struct polled_set *set, struct target *target,
                                             const struct plan_event *event,
                                             const struct perfrig_source *source,
                                             struct perfrig_place place)
{
    size_t first = set->counters.count;

    if (!set->fork_watches.count && set->plan->job->run.target != TARGET_CALLER)
        TRY(watch_forks(set, target));
    VEC_FOREACH (tid, &target->threads) {
        place.pid = *tid;
        TRY(open_one(set, event, source, &place));
        set->counters.items[first].look_alikes = set->counters.count - first - 1;
    }
    if (set->counters.count == first)
        return error_new(PERFRIG_UNAVAILABLE, "process %d has ended", target->pid);
    return NULL;
}

static struct perfrig_error *open_source(struct polled_set *set, struct target *target,
                                         const struct plan_event *event,
                                         const struct perfrig_source *source)
{
    struct perfrig_place place = {.cookie = source->cookie, .pid = -1, .cpu = -1, .socket = -1};
    uint32_t domain = event->resolution.event.domain;
    struct cpuset cpus;
    bool per_socket;

    if (is_per_thread(event))
        return open_on_threads(set, target, event, source, place);
    if (plan_event_polls_tasks(event))
        place.pid = target->pid;
    if (plan_event_polls_tasks(event) || domain == PERFRIG_DOMAIN_MACHINE)
        return open_one(set, event, source, &place);

    TRY(plan_source_cpus(set->plan, event, source, &cpus, &per_socket));
    CPUSET_FOREACH (cpu, &cpus) {
        const struct perfrig_cpu *topology;

        TRY(machine_cpu(set->plan->machine, cpu, &topology));
        place.cpu = cpu;
        place.socket = topology->socket;
        TRY(open_one(set, event, source, &place));
    }
    return NULL;
}

struct perfrig_error *polled_open(struct polled_set *set, struct target *target,
                                  const struct plan_event *event)
{
    VEC_FOREACH (source, &event->resolution.sources)
        TRY(open_source(set, target, event, source));
    return NULL;
}

/*
 * A backend that takes each thread for its process would be counted once for every thread. Then
 * the other threads' readings all lie between two readings of the first.
 */
static void check_look_alikes(struct polled *first)
{
    const struct backend *backend = backend_of(first);
    uint64_t later = 0;

    error_free(backend->calls.read_counter(backend->self, first->counter, &later));
    for (size_t i = 1; i <= first->look_alikes; i++)
        if (first[i].totals->last_raw < first->totals->last_raw ||
            first[i].totals->last_raw > later)
            first->look_alikes = 0;
    if (first->look_alikes && first->totals->open.value != 0)
        first->totals->open.withheld = SAME_FOR_ALL;
}

struct perfrig_error *polled_read(struct polled_set *set, bool counts)
{
    VEC_FOREACH (polled, &set->counters) {
        const struct backend *backend = backend_of(polled);
        struct counter_totals *totals = polled->totals;
        uint64_t raw = 0;

        if (totals->failure)
            continue;

        struct perfrig_error *error =
            backend->calls.read_counter(backend->self, polled->counter, &raw);
        uint64_t now = clock_now_ns();
        if (error) {
            totals->failure = arena_printf(set->arena, "reading it failed: %s", error->cause);
            error_free(error);
            TRY_ALLOC(totals->failure);
        } else if (counts) {
            counter_totals_add(totals, raw, now - polled->read_at_ns);
            counter_totals_add_time(totals, now - polled->read_at_ns, now - polled->read_at_ns);
        } else {
            totals->last_raw = raw;
        }
        polled->read_at_ns = now;
    }
    VEC_FOREACH (watch, &set->fork_watches)
        set->has_new_tasks |= has_forked(watch);
    VEC_FOREACH (polled, &set->counters) {
        if (set->has_new_tasks && is_per_thread(polled->totals->event))
            polled->totals->failure = NEW_TASKS;
        if (polled->look_alikes && !polled->totals->failure)
            check_look_alikes(polled);
    }
    return NULL;
}

void polled_close(struct polled_set *set)
{
    VEC_FOREACH (polled, &set->counters) {
        const struct backend *backend = backend_of(polled);

        if (backend->calls.close_counter)
            backend->calls.close_counter(backend->self, polled->counter);
    }
    VEC_FOREACH (watch, &set->fork_watches) {
        ring_unmap(&watch->ring);
        close_fd(&watch->fd);
    }
}
