#include "cli/plan_view.h"

#include <string.h>

#include "job/metrics.h"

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

static struct perfrig_error *add_entries(const struct plan *plan, struct arena *arena,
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

static bool has_name(const string_list *names, const char *name)
{
    VEC_FOREACH (each, names)
        if (!strcmp(*each, name))
            return true;
    return false;
}

/* Again and again, the group with the most of the events that are left. */
static struct perfrig_error *find_groups(const struct job *job, const string_list *operands,
                                         struct arena *arena, string_list *groups)
{
    string_list covered = {0};

    for (;;) {
        const struct job_group *best = NULL;
        size_t most = 0;

        VEC_FOREACH (group, &job->groups) {
            size_t held = 0;

            VEC_FOREACH (event, &group->events)
                held += has_name(operands, event->name) && !has_name(&covered, event->name);
            best = held > most ? group : best;
            most = MAX(most, held);
        }
        if (!best)
            return NULL;
        TRY_ALLOC(VEC_PUSH(arena, groups, best->name));
        VEC_FOREACH (event, &best->events)
            TRY_ALLOC(VEC_PUSH(arena, &covered, event->name));
    }
}

static struct perfrig_error *add_metrics(const struct metrics *metrics, struct arena *arena,
                                         struct plan_view *view)
{
    const struct job *job = view->plan->job;

    VEC_FOREACH (item, &job->sections) {
        const struct perfrig_section *section = *item;

        for (size_t i = 0; i < section->key_count; i++) {
            struct plan_metric metric = {section->name, .text = section->keys[i]->value};

            if (strcmp(section->kind, "metric") != 0 || strcmp(section->keys[i]->key, "expr") != 0)
                continue;
            TRY(find_groups(job, metrics_operands(metrics, metric.name), arena, &metric.groups));
            TRY_ALLOC(VEC_PUSH(arena, &view->metrics, metric));
        }
    }
    return NULL;
}

struct perfrig_error *plan_view_make(const struct plan *plan, struct arena *arena,
                                     struct plan_view *view)
{
    struct metrics *metrics;

    *view = (struct plan_view){.plan = plan};
    TRY(add_entries(plan, arena, &view->entries));
    TRY(metrics_open(plan->job, &metrics));

    struct perfrig_error *error = add_metrics(metrics, arena, view);
    metrics_close(metrics);
    return error;
}

const char *plan_entry_kind(const struct plan_entry *entry)
{
    return entry->member                                       ? "perf"
           : plan_event_is(entry->event, PERFRIG_EVENT_POLLED) ? "polled"
                                                               : "wrapped";
}
