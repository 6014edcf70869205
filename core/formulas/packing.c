/*
 * The fewest groups are too costly to find. Packing greedily, and then again and again with the
 * bundles of each group side by side, comes close.
 */
#include "formulas/packing.h"

#define TRIES 24
#define GROUP_LIMIT 64 /* events */

struct packed {
    struct bundle whole;
    VEC(const struct bundle *) parts;
};

typedef VEC(struct packed) packed_list;

static bool takes_counters(const struct formula_event *event)
{
    return event->resolution.event.kind == PERFRIG_EVENT_PERF &&
           !(event->resolution.event.flags & PERFRIG_EVENT_ANY_GROUP);
}

static struct perfrig_error *fits_instance(const struct backend *judge,
                                           const formula_event_list *events, const char *instance,
                                           uint32_t *fits)
{
    const struct perfrig_attr *attrs[GROUP_LIMIT];
    struct perfrig_group group = {instance, attrs, 0};

    VEC_FOREACH (event, events)
        VEC_FOREACH (source, &(*event)->resolution.sources)
            if (takes_counters(*event) && group.attr_count < GROUP_LIMIT &&
                !strcmp(source->instance, instance))
                attrs[group.attr_count++] = &source->attr;
    return judge->calls.group_fits(judge->self, &group, fits);
}

/* Whether `more` fit beside the events. The instances of an uncore PMU are all alike. */
static struct perfrig_error *fit_together(const struct backend *judge,
                                          const formula_event_list *events,
                                          const formula_event_list *more, uint32_t *fits)
{
    const struct formula_event *items[GROUP_LIMIT];
    formula_event_list all = {items, 0, GROUP_LIMIT};
    const char *asked = "";

    if (!(*fits = events->count + more->count <= GROUP_LIMIT) || !judge->calls.group_fits)
        return NULL;
    TRY_ALLOC(formula_events_join(NULL, &all, events) && formula_events_join(NULL, &all, more));
    VEC_FOREACH (event, more) {
        const struct perfrig_resolution *resolution = &(*event)->resolution;
        size_t kinds =
            resolution->event.flags & PERFRIG_EVENT_NO_TASK ? 1 : resolution->sources.count;

        for (size_t i = 0; *fits && takes_counters(*event) && i < kinds; i++)
            if (strcmp(asked, resolution->sources.items[i].instance) != 0)
                TRY(fits_instance(judge, &all, asked = resolution->sources.items[i].instance,
                                  fits));
    }
    return NULL;
}

/* A ratio is right only if both its parts cover the same time, so small inner formulas come along.
 */
static struct perfrig_error *add_inner(struct arena *arena, struct bundle *bundle)
{
    uint32_t fits;

    for (size_t size = 1; size <= 2; size++) {
        VEC_FOREACH (inner, &bundle->formula->inner) {
            if ((*inner)->events.count != size)
                continue;
            TRY(fit_together(bundle->formula->backend, &bundle->events, &(*inner)->events, &fits));
            TRY_ALLOC(!fits || formula_events_join(arena, &bundle->events, &(*inner)->events));
        }
    }
    return NULL;
}

static bool is_kept_apart(const struct formula *formula)
{
    return formula->listed.flags & PERFRIG_FORMULA_NO_GROUP;
}

struct perfrig_error *packing_add_formula(struct arena *arena, const struct formula *formula,
                                          bundle_list *bundles)
{
    size_t first = bundles->count;
    uint32_t rank = formula->listed.level ?: UINT32_MAX, fits = false;

    if (!is_kept_apart(formula) && formula->events.count)
        TRY(fit_together(formula->backend, &(formula_event_list){0}, &formula->events, &fits));
    if (fits) {
        TRY_ALLOC(VEC_PUSH(arena, bundles, (struct bundle){formula->events, formula, rank}));
        return NULL;
    }
    VEC_FOREACH (event, &formula->own_events) {
        const formula_event_list one = {event, 1, 1};
        size_t chosen = is_kept_apart(formula) ? bundles->count : first;

        for (; chosen < bundles->count; chosen++) {
            TRY(fit_together(formula->backend, &bundles->items[chosen].events, &one, &fits));
            if (fits)
                break;
        }
        if (chosen == bundles->count)
            TRY_ALLOC(VEC_PUSH(arena, bundles, (struct bundle){.formula = formula, .rank = rank}));
        TRY_ALLOC(VEC_PUSH(arena, &bundles->items[chosen].events, *event));
    }
    return first < bundles->count && !is_kept_apart(formula)
               ? add_inner(arena, &bundles->items[first])
               : NULL;
}

static size_t count_shared(const struct bundle *bundle, const struct bundle *group)
{
    size_t shared = 0;

    VEC_FOREACH (event, &bundle->events)
        shared += formula_events_hold(&group->events, *event);
    return shared;
}

bool bundle_is_within(const struct bundle *bundle, const struct bundle *group)
{
    return count_shared(bundle, group) == bundle->events.count;
}

static const struct perfrig_resolution *first_with_counters(const struct bundle *bundle)
{
    VEC_FOREACH (event, &bundle->events)
        if (takes_counters(*event))
            return &(*event)->resolution;
    return NULL;
}

/* Events of another PMU gain nothing by sharing a group, and would have to take turns with it. */
static bool may_join(const struct bundle *bundle, const struct packed *group)
{
    const struct perfrig_resolution *ours = first_with_counters(bundle);
    const struct perfrig_resolution *theirs = first_with_counters(&group->whole);

    VEC_FOREACH (part, &group->parts)
        if ((*part)->formula == bundle->formula && is_kept_apart(bundle->formula))
            return false;
    if (!ours || !theirs)
        return ours == theirs;
    return ours->sources.count == theirs->sources.count &&
           !strcmp(ours->sources.items->instance, theirs->sources.items->instance);
}

/* Into the group with which it shares the most. */
static struct perfrig_error *place(struct arena *arena, const struct bundle *bundle,
                                   packed_list *groups)
{
    struct packed *best = NULL;
    size_t most = 0;

    VEC_FOREACH (group, groups) {
        size_t shared = count_shared(bundle, &group->whole);
        uint32_t fits = shared == bundle->events.count;

        if (best && shared <= most)
            continue;
        if (!fits && may_join(bundle, group))
            TRY(fit_together(bundle->formula->backend, &group->whole.events, &bundle->events,
                             &fits));
        if (fits) {
            best = group;
            most = shared;
        }
    }
    if (!best) {
        TRY_ALLOC(
            VEC_PUSH(arena, groups,
                     (struct packed){.whole = {.formula = bundle->formula, .rank = bundle->rank}}));
        best = &groups->items[groups->count - 1];
    }
    best->whole.rank = MIN(best->whole.rank, bundle->rank);
    TRY_ALLOC(formula_events_join(arena, &best->whole.events, &bundle->events) &&
              VEC_PUSH(arena, &best->parts, bundle));
    return NULL;
}

/* Takes the groups in an order that differs with each try, and is the same for each job. */
static struct perfrig_error *repack(struct arena *arena, packed_list *groups, uint32_t *random)
{
    packed_list again = {0};

    for (size_t left = groups->count; left; left--) {
        size_t chosen = ((*random = *random * 1664525 + 1013904223) >> 16) % left;
        struct packed taken = groups->items[chosen];

        groups->items[chosen] = groups->items[left - 1];
        groups->items[left - 1] = taken;
        VEC_FOREACH (part, &taken.parts)
            TRY(place(arena, *part, &again));
    }
    if (again.count <= groups->count)
        *groups = again;
    return NULL;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct bundle *a = left, *b = right;

    if (a->events.count != b->events.count)
        return a->events.count > b->events.count ? -1 : 1;
    return strcmp(a->formula->listed.name ?: "", b->formula->listed.name ?: "")
               ?: strcmp(a->events.items[0]->name, b->events.items[0]->name);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct bundle *a = left, *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return compare_sizes(a, b);
}

/* Sorts them by size, and drops those that a larger one holds. */
static void keep_largest(bundle_list *bundles)
{
    size_t kept = 0;

    qsort(bundles->items, bundles->count, sizeof(struct bundle), compare_sizes);
    VEC_FOREACH (bundle, bundles) {
        struct bundle *holder = bundles->items;

        while (holder < bundles->items + kept && !bundle_is_within(bundle, holder))
            holder++;
        if (holder == bundles->items + kept)
            bundles->items[kept++] = *bundle;
        holder->rank = MIN(holder->rank, bundle->rank);
    }
    bundles->count = kept;
}

struct perfrig_error *packing_make_groups(struct arena *arena, bundle_list *bundles,
                                          bundle_list *groups)
{
    packed_list packed = {0};
    uint32_t random = 1;

    if (!bundles->count)
        return NULL;
    keep_largest(bundles);
    VEC_FOREACH (bundle, bundles)
        TRY(place(arena, bundle, &packed));
    for (int tries = 0; tries < TRIES && packed.count > 1; tries++)
        TRY(repack(arena, &packed, &random));
    VEC_FOREACH (group, &packed)
        TRY_ALLOC(VEC_PUSH(arena, groups, group->whole));
    if (groups->count)
        qsort(groups->items, groups->count, sizeof(struct bundle), compare_ranks);
    return NULL;
}
