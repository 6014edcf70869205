#include "plan/plan.h"

/* Socket numbers are small, so a CPU set can hold them too. */
static struct perfrig_error *sockets_of(const struct plan *plan, const struct cpuset *cpus,
                                        struct cpuset *sockets, struct cpuset *first_cpus)
{
    *sockets = *first_cpus = (struct cpuset){0};
    CPUSET_FOREACH (cpu, cpus) {
        const struct perfrig_cpu *place;

        TRY(machine_cpu(plan->machine, cpu, &place));
        if (place && !cpuset_has(sockets, MAX(place->socket, 0))) {
            cpuset_add(sockets, MAX(place->socket, 0));
            cpuset_add(first_cpus, cpu);
        }
    }
    return NULL;
}

/* A socket's counter is read on one CPU, which need not be among those that the job chose. */
static struct perfrig_error *keep_chosen_sockets(const struct plan *plan,
                                                 const struct cpuset *readers, struct cpuset *cpus)
{
    struct cpuset chosen, unused;

    TRY(sockets_of(plan, &plan->cpus, &chosen, &unused));
    *cpus = (struct cpuset){0};
    CPUSET_FOREACH (cpu, readers) {
        const struct perfrig_cpu *place;

        TRY(machine_cpu(plan->machine, cpu, &place));
        if (cpuset_has(&chosen, MAX(place->socket, 0)))
            cpuset_add(cpus, cpu);
    }
    return NULL;
}

struct perfrig_error *plan_source_cpus(const struct plan *plan, const struct plan_event *event,
                                       const struct perfrig_source *source, struct cpuset *cpus,
                                       bool *per_socket)
{
    const struct cpuset *online;
    bool has_cpumask = source->cpus && plan_event_has(event, PERFRIG_EVENT_NO_TASK);

    TRY(machine_online(plan->machine, &online));
    *cpus = *online;
    if (source->cpus) {
        TRY(cpuset_parse(source->cpus, cpus));
        cpuset_intersect(cpus, online);
    }

    *per_socket = plan_event_has(event, PERFRIG_EVENT_PER_SOCKET) ||
                  (plan_event_is(event, PERFRIG_EVENT_POLLED) &&
                   event->resolution.event.domain == PERFRIG_DOMAIN_SOCKET);
    if (*per_socket || has_cpumask) {
        struct cpuset sockets, readers;

        TRY(sockets_of(plan, cpus, &sockets, &readers));
        /* A cpumask with several CPUs in a socket names one for each die, and each counts. */
        if (has_cpumask && !plan_event_has(event, PERFRIG_EVENT_PER_SOCKET))
            readers = *cpus;
        *per_socket |= cpuset_count(&sockets) == cpuset_count(cpus);
        if (*per_socket)
            return keep_chosen_sockets(plan, &readers, cpus);
    }
    cpuset_intersect(cpus, &plan->cpus);
    return NULL;
}

bool plan_event_samples(const struct plan_event *event)
{
    const struct job_sampling *sampling = event->group->sampling;

    return sampling && event->job &&
           (sampling->by_each || event->job == event->group->events.items);
}

bool plan_group_has_event(const struct plan_group *group, const struct plan_event *event)
{
    VEC_FOREACH (member, &group->members)
        if (member->event == event)
            return true;
    return false;
}

bool plan_group_reads_in_user_mode(const struct plan *plan, const struct plan_group *group)
{
    if (plan->job->run.target != TARGET_CALLER || group->reach != REACH_TASK)
        return false;
    VEC_FOREACH (member, &group->members)
        if (!plan_event_is_of_cores(member->event) || member->source->attr.config1)
            return false;
    return true;
}

const char *plan_event_narrowed(const struct plan_event *event, struct arena *arena)
{
    bool has_letters = (event->spec.modifiers & ~(unsigned)SPEC_SAMPLE_READ) || event->spec.precise;

    return arena_printf(arena, "%s%su", event->measured, has_letters ? "" : ":");
}
