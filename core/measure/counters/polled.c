#include "measure/counters/polled.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "lib/clock.h"

#define NEW_TASKS "its backend counts thread by thread, and the target started threads or children"
#define SAME_FOR_ALL "every thread read the same, so its backend may count for the whole process"

static const struct backend *backend_of(const struct polled *polled)
{
    return polled->tally->event->resolution.backend;
}

static bool is_per_thread(const struct plan_event *event)
{
    return event->resolution.event.domain == PERFRIG_DOMAIN_TASK &&
           !plan_event_has(event, PERFRIG_EVENT_GAUGE);
}

static struct perfrig_error *watch_forks(struct counters *counters, struct target *target)
{
    int code = 0;

    VEC_FOREACH (tid, &target->threads) {
        TRY_ALLOC(VEC_PUSH(counters->arena, &counters->fork_watches, (struct fork_watch){0}));

        struct fork_watch *watch = &counters->fork_watches.items[counters->fork_watches.count - 1];
        watch->fd = perf_open_dummy(PERFRIG_ATTR_TASK, *tid, -1);
        if (watch->fd >= 0 || errno != ESRCH)
            code = watch->fd < 0 ? errno
                                 : ring_map(&watch->ring, watch->fd, (size_t)getpagesize(), false);
        if (code) {
            notices_warn(counters->plan->notices,
                         "polled counts leave out any thread or child that starts from now on: "
                         "perfrig cannot watch for those (%s)",
                         strerror(code));
            break;
        }
    }
    return counters->plan->job->run.target == TARGET_PID
               ? target_list_threads(target, &counters->has_new_tasks)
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

static struct perfrig_error *open_one(struct counters *counters, const struct plan_event *event,
                                      const struct perfrig_source *source,
                                      const struct perfrig_place *place)
{
    const struct backend *backend = event->resolution.backend;
    struct polled polled = {.tally = ARENA_NEW(counters->arena, struct counter_totals)};

    TRY_ALLOC(polled.tally && VEC_PUSH(counters->arena, &counters->tallies, polled.tally) &&
              VEC_PUSH(counters->arena, &counters->polled, polled));
    *polled.tally = (struct counter_totals){.event = event, .source = source, .cpu = place->cpu};

    void **counter = &counters->polled.items[counters->polled.count - 1].counter;
    struct perfrig_error *error = backend->calls.open_counter(backend->self, place, counter);
    if (error)
        counters->polled.count--;
    return error;
}

static struct perfrig_error *open_on_threads(struct counters *counters, struct target *target,
                                             const struct plan_event *event,
                                             const struct perfrig_source *source,
                                             struct perfrig_place place)
{
    size_t first = counters->polled.count;

    if (!counters->fork_watches.count)
        TRY(watch_forks(counters, target));
    VEC_FOREACH (tid, &target->threads) {
        place.pid = *tid;
        TRY(open_one(counters, event, source, &place));
        counters->polled.items[first].look_alikes = counters->polled.count - first - 1;
    }
    if (counters->polled.count == first)
        return error_new(PERFRIG_UNAVAILABLE, "process %d has ended", target->pid);
    return NULL;
}

static struct perfrig_error *open_source(struct counters *counters, struct target *target,
                                         const struct plan_event *event,
                                         const struct perfrig_source *source)
{
    struct perfrig_place place = {.cookie = source->cookie, .pid = -1, .cpu = -1, .socket = -1};
    uint32_t domain = event->resolution.event.domain;
    struct cpuset cpus;
    bool per_socket;

    if (is_per_thread(event))
        return open_on_threads(counters, target, event, source, place);
    if (domain == PERFRIG_DOMAIN_TASK)
        place.pid = target->pid;
    if (domain == PERFRIG_DOMAIN_TASK || domain == PERFRIG_DOMAIN_MACHINE)
        return open_one(counters, event, source, &place);

    TRY(plan_source_cpus(counters->plan, event, source, &cpus, &per_socket));
    CPUSET_FOREACH (cpu, &cpus) {
        const struct perfrig_cpu *topology;

        TRY(machine_cpu(counters->plan->machine, cpu, &topology));
        place.cpu = cpu;
        place.socket = topology->socket;
        TRY(open_one(counters, event, source, &place));
    }
    return NULL;
}

struct perfrig_error *polled_open(struct counters *counters, struct target *target,
                                  const struct plan_event *event, struct perfrig_error **refusal)
{
    VEC_FOREACH (source, &event->resolution.sources) {
        struct perfrig_error *error = open_source(counters, target, event, source);

        if (error && error->status != PERFRIG_UNAVAILABLE)
            return error_context(error, "%s", event->name);
        if ((*refusal = error))
            break;
    }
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
        if (first[i].tally->last_raw < first->tally->last_raw || first[i].tally->last_raw > later)
            first->look_alikes = 0;
    if (first->look_alikes && first->tally->open.value != 0)
        first->tally->open.withheld = SAME_FOR_ALL;
}

struct perfrig_error *polled_read(struct counters *counters, bool counts)
{
    VEC_FOREACH (polled, &counters->polled) {
        const struct backend *backend = backend_of(polled);
        struct counter_totals *tally = polled->tally;
        uint64_t raw = 0;

        if (tally->failure)
            continue;

        struct perfrig_error *error =
            backend->calls.read_counter(backend->self, polled->counter, &raw);
        uint64_t now = clock_now_ns();
        if (error) {
            tally->failure = arena_printf(counters->arena, "reading it failed: %s", error->cause);
            error_free(error);
            TRY_ALLOC(tally->failure);
        } else if (counts) {
            counter_totals_add(tally, raw, now - polled->read_at_ns);
            counter_totals_add_time(tally, now - polled->read_at_ns, now - polled->read_at_ns);
        } else {
            tally->last_raw = raw;
        }
        polled->read_at_ns = now;
    }
    VEC_FOREACH (watch, &counters->fork_watches)
        counters->has_new_tasks |= has_forked(watch);
    VEC_FOREACH (polled, &counters->polled) {
        if (counters->has_new_tasks && is_per_thread(polled->tally->event))
            polled->tally->failure = NEW_TASKS;
        if (polled->look_alikes && !polled->tally->failure)
            check_look_alikes(polled);
    }
    return NULL;
}

void polled_close(struct counters *counters)
{
    VEC_FOREACH (polled, &counters->polled) {
        const struct backend *backend = backend_of(polled);

        if (backend->calls.close_counter)
            backend->calls.close_counter(backend->self, polled->counter);
    }
    VEC_FOREACH (watch, &counters->fork_watches) {
        ring_unmap(&watch->ring);
        close_fd(&watch->fd);
    }
}
