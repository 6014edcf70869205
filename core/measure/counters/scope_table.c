#include "measure/counters/scope_table.h"

#include <stdio.h>
#include <string.h>

#include "lib/map.h"

#define TOTAL "total"
#define SCOPE_SIZE 160

struct builder {
    struct scope_table *scopes;
    struct arena *arena;
    const struct plan *plan;
    struct map cells;
    const struct perfrig_source *known_source; /* what per_socket was found for */
    bool per_socket;
};

static struct perfrig_error *add_to_cell(struct builder *builder,
                                         const struct counter_totals *tally, const char *scope)
{
    char key[SCOPE_SIZE + 32];
    int length = snprintf(key, sizeof(key), "%zu %s", tally->event->index, scope);
    void **entry = map_slot(&builder->cells, key, (size_t)length);

    TRY_ALLOC(entry);
    if (!*entry) {
        struct scope_sum *cell = ARENA_NEW(builder->arena, struct scope_sum);

        TRY_ALLOC(cell && (cell->scope = arena_strdup(builder->arena, scope)) &&
                  VEC_PUSH(builder->arena, &builder->scopes->rows[tally->event->index], cell));
        *entry = cell;
    }
    TRY_ALLOC(VEC_PUSH(builder->arena, &((struct scope_sum *)*entry)->tallies, tally));
    return NULL;
}

/* A socket's counter is never passed off as that of the CPU that it is read on. */
static struct perfrig_error *name_cpu_scope(struct builder *builder,
                                            const struct counter_totals *tally, enum job_per per,
                                            char scope[static SCOPE_SIZE])
{
    const struct perfrig_cpu *place;
    struct cpuset cpus;

    if (builder->known_source != tally->source)
        TRY(plan_source_cpus(builder->plan, tally->event, tally->source, &cpus,
                             &builder->per_socket));
    builder->known_source = tally->source;
    TRY(machine_cpu(builder->plan->machine, tally->cpu, &place));
    if (per == PER_SOCKET || builder->per_socket)
        snprintf(scope, SCOPE_SIZE, "socket:%d", place->socket);
    else if (per == PER_CORE)
        snprintf(scope, SCOPE_SIZE, "core:%d.%d", place->socket, place->core);
    else
        snprintf(scope, SCOPE_SIZE, "cpu:%d", tally->cpu);
    return NULL;
}

/* Adds the tally to its scope under `per`, if it has one. */
static struct perfrig_error *add_by(struct builder *builder, const struct counter_totals *tally,
                                    enum job_per per)
{
    char scope[SCOPE_SIZE] = "";

    if (tally->tid)
        snprintf(scope, sizeof(scope), "thread:%d", tally->tid);
    else if (per == PER_INSTANCE)
        snprintf(scope, sizeof(scope), "instance:%s", tally->source->instance);
    else if ((per == PER_CPU || per == PER_CORE || per == PER_SOCKET) && tally->cpu >= 0)
        TRY(name_cpu_scope(builder, tally, per, scope));
    return scope[0] ? add_to_cell(builder, tally, scope) : NULL;
}

/* Levels cannot be added, so where a gauge has several, each is shown where it was read. */
static struct perfrig_error *add_levels(struct builder *builder, scope_sum_list *row)
{
    const struct scope_sum *total = row->items[0];
    const struct plan_event *event = total->tallies.items[0]->event;

    row->count = 0;
    VEC_FOREACH (tally, &total->tallies)
        TRY(add_by(builder, *tally,
                   event->resolution.sources.count > 1 || (*tally)->cpu < 0 ? PER_INSTANCE
                                                                            : PER_CPU));
    return NULL;
}

static struct perfrig_error *fill(struct builder *builder)
{
    const struct counters *counters = builder->scopes->counters;
    enum job_per per = builder->plan->job->run.per;

    VEC_FOREACH (tally, &counters->tallies)
        if (!(*tally)->tid)
            TRY(add_to_cell(builder, *tally, TOTAL));
    VEC_FOREACH (tally, &counters->tallies)
        if (!plan_event_has((*tally)->event, PERFRIG_EVENT_GAUGE))
            TRY(add_by(builder, *tally, per));

    VEC_FOREACH (event, &builder->plan->events) {
        scope_sum_list *row = &builder->scopes->rows[(*event)->index];

        if (row->count && plan_event_has(*event, PERFRIG_EVENT_GAUGE))
            TRY(row->items[0]->tallies.count > 1
                    ? add_levels(builder, row)
                    : add_by(builder, row->items[0]->tallies.items[0], per));
    }
    return NULL;
}

struct perfrig_error *scope_table_build(const struct counters *counters, struct scope_table *scopes)
{
    struct builder builder = {.scopes = scopes, .arena = counters->arena, .plan = counters->plan};

    scopes->counters = counters;
    TRY_ALLOC(scopes->rows =
                  ARENA_ARRAY(counters->arena, scope_sum_list, counters->plan->events.count));

    struct perfrig_error *error = fill(&builder);
    map_free(&builder.cells);
    return error;
}

struct perfrig_count *count_for_event(const struct plan_event *event, const char *scope,
                                      struct arena *arena)
{
    struct perfrig_count *count = ARENA_NEW(arena, struct perfrig_count);

    if (!count)
        return NULL;
    *count = (struct perfrig_count){.name = event->name,
                                    .event = event->measured,
                                    .group = event->group->name,
                                    .scope = scope,
                                    .unit = ""};
    if (event->is_unsupported && !event->is_left_to_another) {
        count_withhold(count, PERFRIG_UNSUPPORTED,
                       event->remedy
                           ? arena_printf(arena, "%s; %s", event->passed_over, event->remedy)
                           : event->passed_over);
        return count->reason ? count : NULL;
    }
    count->unit = event->resolution.event.unit;
    count->flags = (plan_event_has(event, PERFRIG_EVENT_GAUGE) ? PERFRIG_COUNT_GAUGE : 0) |
                   (plan_event_has(event, PERFRIG_EVENT_EXACT) ? PERFRIG_COUNT_EXACT : 0) |
                   (event->covers_host ? PERFRIG_COUNT_MACHINE_WIDE : 0);
    if (event->is_left_to_another)
        count_withhold(count, PERFRIG_NOT_COUNTED, LEFT_TO_ANOTHER_RANK);
    return count;
}

struct perfrig_error *scope_table_counts(const struct scope_table *scopes,
                                         const struct plan_event *event, enum count_span span,
                                         const char *withheld, struct arena *arena,
                                         count_list *counts)
{
    bool forbids_scaling = scopes->counters->plan->job->run.multiplex == MULTIPLEX_FORBID;
    struct perfrig_count *count;

    if (event->is_unsupported)
        TRY_ALLOC((count = count_for_event(event, TOTAL, arena)) && VEC_PUSH(arena, counts, count));
    VEC_FOREACH (cell, &scopes->rows[event->index]) {
        TRY_ALLOC((count = count_for_event(event, (*cell)->scope, arena)) &&
                  VEC_PUSH(arena, counts, count));
        counter_totals_sum((*cell)->tallies.items, (*cell)->tallies.count, span, count);
        if (withheld)
            count_withhold(count, PERFRIG_NOT_COUNTED, withheld);
        else if (count->status == PERFRIG_SCALED && forbids_scaling)
            count_withhold(count, PERFRIG_NOT_COUNTED,
                           "it had to share its counters, and the job says multiplex = forbid");
    }
    return NULL;
}
