#include "measure/counters/scope_table.h"

#include <stdio.h>
#include <string.h>

#include "lib/glob.h"
#include "lib/map.h"

#define TOTAL "total"
#define SCOPE_SIZE 160

struct builder {
    struct scope_table *scopes;
    struct arena *arena;
    const struct plan *plan;
    struct map sums;
    const struct perfrig_source *known_source; /* what per_socket was found for */
    bool per_socket;
};

static struct perfrig_error *add_to_row(struct builder *builder, const struct plan_event *event,
                                        const struct counter_totals *totals, const char *scope)
{
    char key[SCOPE_SIZE + 32];
    int length = snprintf(key, sizeof(key), "%zu %s", event->index, scope);
    void **entry = map_slot(&builder->sums, key, (size_t)length);

    TRY_ALLOC(entry);
    if (!*entry) {
        struct scope_sum *sum = ARENA_NEW(builder->arena, struct scope_sum);

        TRY_ALLOC(sum && (sum->scope = arena_strdup(builder->arena, scope)) &&
                  VEC_PUSH(builder->arena, &builder->scopes->rows[event->index], sum));
        *entry = sum;
    }
    TRY_ALLOC(VEC_PUSH(builder->arena, &((struct scope_sum *)*entry)->totals, totals));
    return NULL;
}

static struct perfrig_error *add_to_sum(struct builder *builder,
                                        const struct counter_totals *totals, const char *scope)
{
    TRY(add_to_row(builder, totals->event, totals, scope));
    return totals->sum ? add_to_row(builder, totals->sum, totals, scope) : NULL;
}

/* A socket's counter is never passed off as that of the CPU that it is read on. */
static struct perfrig_error *name_cpu_scope(struct builder *builder,
                                            const struct counter_totals *totals, enum job_per per,
                                            char scope[static SCOPE_SIZE])
{
    const struct perfrig_cpu *place;
    struct cpuset cpus;

    if (builder->known_source != totals->source)
        TRY(plan_source_cpus(builder->plan, totals->event, totals->source, &cpus,
                             &builder->per_socket));
    builder->known_source = totals->source;
    TRY(machine_cpu(builder->plan->machine, totals->cpu, &place));
    if (per == PER_SOCKET || builder->per_socket)
        snprintf(scope, SCOPE_SIZE, "socket:%d", place->socket);
    else if (per == PER_CORE)
        snprintf(scope, SCOPE_SIZE, "core:%d.%d", place->socket, place->core);
    else
        snprintf(scope, SCOPE_SIZE, "cpu:%d", totals->cpu);
    return NULL;
}

/* Adds a counter to its scope under `per`, if it has one. */
static struct perfrig_error *add_by(struct builder *builder, const struct counter_totals *totals,
                                    enum job_per per)
{
    char scope[SCOPE_SIZE] = "";

    if (totals->tid)
        snprintf(scope, sizeof(scope), "thread:%d", totals->tid);
    else if (per == PER_INSTANCE)
        snprintf(scope, sizeof(scope), "instance:%s", totals->source->instance);
    else if ((per == PER_CPU || per == PER_CORE || per == PER_SOCKET) && totals->cpu >= 0)
        TRY(name_cpu_scope(builder, totals, per, scope));
    return scope[0] ? add_to_sum(builder, totals, scope) : NULL;
}

/* Levels cannot be added, so where a gauge has several, each is shown where it was read. */
static struct perfrig_error *add_levels(struct builder *builder, scope_sum_list *row)
{
    const struct scope_sum *total = row->items[0];
    const struct plan_event *event = total->totals.items[0]->event;

    row->count = 0;
    VEC_FOREACH (totals, &total->totals)
        TRY(add_by(builder, *totals,
                   event->resolution.sources.count > 1 || (*totals)->cpu < 0 ? PER_INSTANCE
                                                                             : PER_CPU));
    return NULL;
}

static struct perfrig_error *fill(struct builder *builder)
{
    const struct counters *counters = builder->scopes->counters;
    enum job_per per = builder->plan->job->run.per;
    bool by_kind = false;

    VEC_FOREACH (totals, &counters->totals)
        if (!(*totals)->tid)
            TRY(add_to_sum(builder, *totals, TOTAL));
    VEC_FOREACH (totals, &counters->totals)
        if (!plan_event_has((*totals)->event, PERFRIG_EVENT_GAUGE))
            TRY(add_by(builder, *totals, per));

    /* Where one event has no sum, the others are given for each kind too, so that metrics are. */
    VEC_FOREACH (event, &builder->plan->events)
        by_kind |= per != PER_INSTANCE && plan_event_is_of_cores(*event) &&
                   plan_event_has(*event, PERFRIG_EVENT_PER_KIND);
    VEC_FOREACH (totals, &counters->totals)
        if (by_kind && !(*totals)->tid && plan_event_is_of_cores((*totals)->event))
            TRY(add_by(builder, *totals, PER_INSTANCE));

    VEC_FOREACH (event, &builder->plan->events) {
        scope_sum_list *row = &builder->scopes->rows[(*event)->index];

        if (row->count && plan_event_has(*event, PERFRIG_EVENT_GAUGE))
            TRY(row->items[0]->totals.count > 1
                    ? add_levels(builder, row)
                    : add_by(builder, row->items[0]->totals.items[0], per));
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
    map_free(&builder.sums);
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
                                    .unit = "",
                                    .flags = event->group->quiet ? PERFRIG_COUNT_QUIET : 0,
                                    .pass = (uint32_t)event->pass};
    if (event->is_unsupported && !event->is_left_to_another) {
        count_withhold(count, PERFRIG_UNSUPPORTED,
                       event->remedy
                           ? arena_printf(arena, "%s; %s", event->passed_over, event->remedy)
                           : event->passed_over);
        return count->reason ? count : NULL;
    }
    count->unit = event->resolution.event.unit;
    count->flags |= (plan_event_has(event, PERFRIG_EVENT_GAUGE) ? PERFRIG_COUNT_GAUGE : 0) |
                    (plan_event_has(event, PERFRIG_EVENT_EXACT) ? PERFRIG_COUNT_EXACT : 0) |
                    (event->covers_host ? PERFRIG_COUNT_MACHINE_WIDE : 0);
    if (event->is_left_to_another)
        count_withhold(count, PERFRIG_NOT_COUNTED, LEFT_TO_ANOTHER_RANK);
    return count;
}

/* Whether the target ran on a CPU that is not among those of the event's total. */
static bool ran_uncounted(const struct counters *counters, const struct scope_sum *total)
{
    struct cpuset counted = {0};

    VEC_FOREACH (totals, &total->totals) {
        if ((*totals)->cpu < 0)
            return false;
        cpuset_add(&counted, (*totals)->cpu);
    }
    if (!plan_targets_tasks(counters->plan))
        return !cpuset_equal(&counted, &counters->plan->cpus);
    VEC_FOREACH (opened, &counters->groups)
        if (((*opened)->group->roles & ROLE_CLOCK) && (*opened)->cpu >= 0 &&
            (*opened)->reading.running_ns && !cpuset_has(&counted, (*opened)->cpu))
            return true;
    return false;
}

static bool is_of_one_kind(const char *scope)
{
    return glob_matches_any("instance:*|cpu:*|core:*", scope);
}

static struct perfrig_error *name_watchdog(struct machine *machine, struct arena *arena,
                                           struct perfrig_count *count)
{
    bool is_on = false;

    TRY(machine_watchdog_holds_counter(machine, &is_on));
    if (is_on)
        TRY_ALLOC(count->reason = arena_printf(arena, "%s; " WATCHDOG_NOTE, count->reason));
    return NULL;
}

static bool is_sum_over_cpus(const struct scope_sum *sum)
{
    const struct counter_totals *first = sum->totals.items[0];

    return first->cpu >= 0 && !starts_with(sum->scope, "cpu:") &&
           !plan_event_has(first->event, PERFRIG_EVENT_NO_TASK | PERFRIG_EVENT_PER_SOCKET |
                                             PERFRIG_EVENT_GAUGE) &&
           first->event->resolution.event.domain != PERFRIG_DOMAIN_SOCKET;
}

static const char had_to_share[] =
    "it had to share its counters, and the job says multiplex = forbid";

void scope_table_sum(const struct scope_table *scopes, const struct plan_event *event,
                     const struct scope_sum *sum, enum count_span span, struct perfrig_count *count)
{
    counter_totals_sum(sum->totals.items, sum->totals.count, span, count);
    if (plan_event_has(event, PERFRIG_EVENT_PER_KIND) && !is_of_one_kind(count->scope) &&
        ran_uncounted(scopes->counters, scopes->rows[event->index].items[0]))
        count_withhold(count, PERFRIG_NOT_COUNTED, count_of_mixed_kinds);
    else if (count->status == PERFRIG_SCALED &&
             scopes->counters->plan->job->run.multiplex == MULTIPLEX_FORBID)
        count_withhold(count, PERFRIG_NOT_COUNTED, had_to_share);
}

struct perfrig_error *scope_table_counts(const struct scope_table *scopes,
                                         const struct plan_event *event, enum count_span span,
                                         const char *withheld, struct arena *arena,
                                         count_list *counts)
{
    const struct job_run *run = &scopes->counters->plan->job->run;
    const scope_sum_list *row = &scopes->rows[event->index];
    bool is_untimed = scopes->counters->is_untimed[span] &&
                      !plan_event_has(event, PERFRIG_EVENT_GAUGE) &&
                      (event->is_machine_wide || run->target != TARGET_WORKLOAD);
    struct perfrig_count *count;

    if (event->is_unsupported)
        TRY_ALLOC((count = count_for_event(event, TOTAL, arena)) && VEC_PUSH(arena, counts, count));
    VEC_FOREACH (sum, row) {
        TRY_ALLOC((count = count_for_event(event, (*sum)->scope, arena)) &&
                  VEC_PUSH(arena, counts, count));
        scope_table_sum(scopes, event, *sum, span, count);
        count->flags |= is_untimed ? PERFRIG_COUNT_UNTIMED : 0;
        if (withheld)
            count_withhold(count, PERFRIG_NOT_COUNTED, withheld);
        else if (scopes->counters->has_new_cpu && is_sum_over_cpus(*sum))
            count_withhold(count, PERFRIG_NOT_COUNTED,
                           "a CPU came online after perfrig had started, and was not counted");
        if (plan_event_is_of_cores(event) &&
            (count->reason == count_never_ran || count->reason == count_pushed_out ||
             count->reason == had_to_share))
            TRY(name_watchdog(scopes->counters->plan->machine, arena, count));
    }
    return NULL;
}
