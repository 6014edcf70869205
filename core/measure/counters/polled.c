#include "measure/counters/polled.h"

#include "lib/clock.h"

static const struct backend *backend_of(const struct polled *polled)
{
    return polled->tally->event->resolution.backend;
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

static struct perfrig_error *open_source(struct counters *counters, const struct target *target,
                                         const struct plan_event *event,
                                         const struct perfrig_source *source)
{
    struct perfrig_place place = {.cookie = source->cookie, .pid = -1, .cpu = -1, .socket = -1};
    uint32_t domain = event->resolution.event.domain;
    struct cpuset cpus;
    bool per_socket;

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

struct perfrig_error *polled_open(struct counters *counters, const struct target *target,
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
    return NULL;
}

void polled_close(struct counters *counters)
{
    VEC_FOREACH (polled, &counters->polled) {
        const struct backend *backend = backend_of(polled);

        if (backend->calls.close_counter)
            backend->calls.close_counter(backend->self, polled->counter);
    }
}
