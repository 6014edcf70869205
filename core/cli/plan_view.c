#include "cli/plan_view.h"

static struct perfrig_error *add_members(const struct plan *plan, bool added, struct arena *arena,
                                         entry_list *entries)
{
    VEC_FOREACH (item, &plan->groups) {
        const struct plan_group *group = *item;

        VEC_FOREACH (member, &group->members) {
            struct plan_entry entry = {
                .event = member->event,
                .source = member->source,
                .group = group,
                .member = member,
                .purpose = group->purpose ?: member->event->purpose,
                .group_number = (size_t)(item - plan->groups.items),
            };

            if (group->reach != REACH_TASK)
                entry.cpus = group->cpus;
            if ((entry.purpose != NULL) == added)
                TRY_ALLOC(VEC_PUSH(arena, entries, entry));
            entry.event = member->sum;
            if (member->sum && !added)
                TRY_ALLOC(VEC_PUSH(arena, entries, entry));
        }
    }
    return NULL;
}

static struct perfrig_error *add_sources(const struct plan *plan, const struct plan_event *event,
                                         struct arena *arena, entry_list *entries)
{
    uint32_t domain = event->resolution.event.domain;

    VEC_FOREACH (source, &event->resolution.sources) {
        struct plan_entry entry = {.event = event, .source = source};
        bool per_socket;

        if (plan_event_is(event, PERFRIG_EVENT_POLLED) &&
            (domain == PERFRIG_DOMAIN_CPU || domain == PERFRIG_DOMAIN_SOCKET))
            TRY(plan_source_cpus(plan, event, source, &entry.cpus, &per_socket));
        TRY_ALLOC(VEC_PUSH(arena, entries, entry));
    }
    return NULL;
}

static int compare_entries(const void *a, const void *b)
{
    const struct plan_entry *first = a, *second = b;

    if (first->event != second->event)
        return first->event->index < second->event->index ? -1 : 1;
    if (first->source != second->source)
        return first->source < second->source ? -1 : 1;
    return (first->group_number > second->group_number) -
           (first->group_number < second->group_number);
}

struct perfrig_error *plan_entries(const struct plan *plan, struct arena *arena,
                                   entry_list *entries)
{
    TRY(add_members(plan, false, arena, entries));
    VEC_FOREACH (event, &plan->events)
        if (!(*event)->is_unsupported && !plan_event_is(*event, PERFRIG_EVENT_PERF))
            TRY(add_sources(plan, *event, arena, entries));
    if (entries->count)
        qsort(entries->items, entries->count, sizeof(*entries->items), compare_entries);
    return add_members(plan, true, arena, entries);
}

const char *plan_entry_kind(const struct plan_entry *entry)
{
    return entry->member                                       ? "perf"
           : plan_event_is(entry->event, PERFRIG_EVENT_POLLED) ? "polled"
                                                               : "wrapped";
}
