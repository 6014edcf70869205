#include "job/metric_scopes.h"

#include <math.h>
#include <string.h>

void scopes_free(struct scopes *scopes)
{
    VEC_FOREACH (scope, &scopes->all)
        map_free(&(*scope)->counts);
    map_free(&scopes->by_name);
    arena_free(&scopes->arena);
    *scopes = (struct scopes){0};
}

struct scope *scopes_named(struct scopes *scopes, const char *name)
{
    void **slot = name ? map_slot(&scopes->by_name, name, strlen(name)) : NULL;

    if (!slot || *slot)
        return slot ? *slot : NULL;

    struct scope *scope = ARENA_NEW(&scopes->arena, struct scope);
    if (!scope || !VEC_PUSH(&scopes->arena, &scopes->all, scope))
        return NULL;
    scope->name = name;
    return *slot = scope;
}

static struct perfrig_error *add_count(struct scopes *scopes, const struct perfrig_count *count)
{
    struct scope *scope = scopes_named(scopes, count->scope);
    void **slot = scope ? map_slot(&scope->counts, count->name, strlen(count->name)) : NULL;

    TRY_ALLOC(slot && (*slot || (*slot = ARENA_NEW(&scopes->arena, scope_count_list))));
    TRY_ALLOC(VEC_PUSH(&scopes->arena, (scope_count_list *)*slot, count));
    scope->is_untimed |= count->flags & PERFRIG_COUNT_UNTIMED;
    return NULL;
}

struct perfrig_error *scopes_sort(struct scopes *scopes, const struct metric_input *input)
{
    const struct perfrig_run *run = input->run;
    struct scope *scope;

    scopes_free(scopes);
    if (run || !input->count_count)
        TRY_ALLOC(scopes_named(scopes, "total"));
    for (size_t i = 0; i < input->count_count; i++)
        TRY(add_count(scopes, input->counts[i]));
    for (size_t i = 0; run && i < run->metric_count; i++) {
        TRY_ALLOC(scope = scopes_named(scopes, run->metrics[i]->scope));
        TRY_ALLOC(VEC_PUSH(&scopes->arena, &scope->brought, run->metrics[i]));
    }
    for (size_t i = 0; run && i < run->region_count; i++) {
        const char *name = arena_printf(&scopes->arena, REGION_PREFIX "%s", run->regions[i]->name);

        TRY_ALLOC(scope = scopes_named(scopes, name));
        scope->region = run->regions[i];
    }
    return NULL;
}

static const scope_count_list *counts_named(const struct scope *scope, const char *name)
{
    static const scope_count_list none;

    return map_get(&scope->counts, name, strlen(name)) ?: &none;
}

static bool has_value_in(const struct perfrig_count *count, const char *group)
{
    return !isnan(count->value) && group && !strcmp(count->group, group);
}

const struct perfrig_count *scope_find_count(const struct scope *scope, const char *name,
                                             const char *group)
{
    const scope_count_list *counts = counts_named(scope, name);
    const struct perfrig_count *best = NULL;

    VEC_FOREACH (count, counts) {
        if (has_value_in(*count, group))
            return *count;
        if (!best || (isnan(best->value) && !isnan((*count)->value)))
            best = *count;
    }
    return best;
}

const struct perfrig_metric *scope_find_brought(const struct scope *scope, const char *name)
{
    VEC_FOREACH (metric, &scope->brought)
        if (!strcmp((*metric)->name, name))
            return *metric;
    return NULL;
}

static size_t count_lacking(const struct scope *scope, const char *group, const string_list *names)
{
    size_t lacking = 0;

    VEC_FOREACH (name, names) {
        const struct perfrig_count *count = scope_find_count(scope, *name, group);

        lacking += count && !has_value_in(count, group);
    }
    return lacking;
}

bool scope_group_has_all(const struct scope *scope, const char *group, const string_list *names)
{
    return !count_lacking(scope, group, names);
}

const char *scope_best_group(const struct scope *scope, const string_list *first,
                             const string_list *all)
{
    const char *best = NULL;
    size_t least = SIZE_MAX;

    VEC_FOREACH (name, all) {
        const scope_count_list *counts = counts_named(scope, *name);

        VEC_FOREACH (count, counts) {
            const char *group = (*count)->group;
            size_t lacking = count_lacking(scope, group, first) * (all->count + 1);

            if (lacking < least && (lacking += count_lacking(scope, group, all)) < least) {
                least = lacking;
                best = group;
            }
            if (!least)
                return best;
        }
    }
    return best;
}
