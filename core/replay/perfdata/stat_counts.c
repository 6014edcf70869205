/*
 * perf writes each counter's running totals in STAT records, and ends every round of them with a
 * STAT_ROUND. The arithmetic on them is that of live counters.
 */
#include "replay/perfdata/stat_counts.h"

#include "lib/map.h"
#include "measure/counters/counter_totals.h"

#define ROUND_IS_INTERVAL 0
#define THREAD_ENTRY_SIZE 24
#define CPU_LIMIT 65536
#define ANY_PMU UINT64_MAX

enum cpu_map_kind {
    CPU_MAP_LIST,
    CPU_MAP_MASK,
    CPU_MAP_RANGE,
};

typedef VEC(int32_t) cpu_list;

struct stat_reading {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* One attr, on one CPU and thread. */
struct stat_counter {
    struct counter_totals totals;
    int32_t cpu; /* a number or, before perf 5.17, a place in the list of CPUs */
    uint32_t thread_index;
    bool is_read; /* in this round */
    struct stat_reading latest;
    struct stat_reading taken; /* at the end of the round before */
};

struct stat_attr {
    const struct described_event *described;
    struct plan_event scaling; /* has only the scale, for counter_totals */
    struct stat_event *event;
    VEC(struct stat_counter *) counters;
    unsigned use;        /* of its name on its PMU, from 1 */
    size_t placed_count; /* of those that are in their scopes */
};

struct stat_scope {
    const char *name;
    VEC(const struct counter_totals *) totals;
};

/* As in perf's own report, attrs of one name on different PMUs add up to one event. */
struct stat_event {
    const char *name;
    const struct described_event *first;
    VEC(struct stat_scope *) scopes; /* the total comes first */
};

struct stat_counts {
    struct arena arena;
    struct arena lists; /* of the latest interval */
    struct part *part;
    struct cursor records; /* what is left of a span */
    struct stat_attr *attrs;
    VEC(struct stat_event *) events;
    struct map by_id, by_place, by_name, by_scope;
    uint64_t time_ns;
    bool has_round;
    bool has_readings; /* since the latest round */
    struct perfrig_interval interval;
};

/* The slot for a name that is one of many owners'. NULL without memory. */
static void **named_slot(struct map *map, uint64_t owner, const char *name)
{
    LOCAL_BUFFER(key);

    buffer_append(&key, &owner, sizeof(owner));
    buffer_puts(&key, name);
    return key.failed ? NULL : map_slot(map, key.data, key.length);
}

static struct stat_scope *scope_of(struct stat_counts *counts, struct stat_event *event,
                                   const char *name)
{
    void **slot = name ? named_slot(&counts->by_scope, (uintptr_t)event, name) : NULL;

    if (slot && !*slot && (*slot = ARENA_NEW(&counts->arena, struct stat_scope))) {
        ((struct stat_scope *)*slot)->name = name;
        if (!VEC_PUSH(&counts->arena, &event->scopes, *slot))
            return NULL;
    }
    return slot ? *slot : NULL;
}

/* An event that was counted twice, as in two groups or cgroups, is NAME#2 the second time. */
static struct perfrig_error *join_event(struct stat_counts *counts, struct stat_attr *attr)
{
    const struct described_event *described = attr->described;
    const char *name = described->event.name;
    void **slot = named_slot(&counts->by_name, described->attr.type, name);

    TRY_ALLOC(slot);

    const struct stat_attr *before = *slot;
    *slot = attr;
    attr->use = before ? before->use + 1 : 1;
    if (before)
        TRY_ALLOC(name = arena_printf(&counts->arena, "%s#%u", name, attr->use));
    slot = named_slot(&counts->by_name, ANY_PMU, name);
    TRY_ALLOC(slot);
    if ((attr->event = *slot))
        return NULL;
    TRY_ALLOC(attr->event = *slot = ARENA_NEW(&counts->arena, struct stat_event));
    *attr->event = (struct stat_event){.name = name, .first = described};
    TRY_ALLOC(scope_of(counts, attr->event, "total") &&
              VEC_PUSH(&counts->arena, &counts->events, attr->event));
    return NULL;
}

struct perfrig_error *stat_counts_open(struct part *part, struct stat_counts **opened)
{
    const struct description *description = part->description;
    struct stat_counts *counts = *opened = calloc(1, sizeof(*counts));

    TRY_ALLOC(counts);
    counts->part = part;
    TRY_ALLOC(counts->attrs =
                  ARENA_ARRAY(&counts->arena, struct stat_attr, description->events.count));
    for (size_t i = 0; i < description->events.count; i++) {
        struct stat_attr *attr = &counts->attrs[i];

        attr->described = description->events.items[i];
        attr->scaling.resolution.event.scale = attr->described->event.scale;
        TRY(join_event(counts, attr));
        VEC_FOREACH (id, &attr->described->ids) {
            void **slot = map_slot(&counts->by_id, id, sizeof(*id));

            TRY_ALLOC(slot);
            *slot = attr;
        }
    }
    return NULL;
}

void stat_counts_close(struct stat_counts *counts)
{
    if (!counts)
        return;
    map_free(&counts->by_id);
    map_free(&counts->by_place);
    map_free(&counts->by_name);
    map_free(&counts->by_scope);
    arena_free(&counts->lists);
    arena_free(&counts->arena);
    free(counts);
}

/* -1 stands for any CPU. False without memory. */
static bool list_cpus(struct arena *arena, struct cursor map, cpu_list *cpus)
{
    uint16_t kind = cursor_u16(&map), count = cursor_u16(&map);
    bool is_kept = true;

    if (kind == CPU_MAP_LIST) {
        for (int16_t cpu; count-- && (cpu = (int16_t)cursor_u16(&map), !map.overran);)
            is_kept &= VEC_PUSH(arena, cpus, cpu);
    } else if (kind == CPU_MAP_RANGE) {
        uint16_t first = cursor_u16(&map), last = cursor_u16(&map);

        if (count) /* here the flag for any CPU */
            is_kept &= VEC_PUSH(arena, cpus, -1);
        for (int32_t cpu = first; cpu <= last && !map.overran; cpu++)
            is_kept &= VEC_PUSH(arena, cpus, cpu);
    } else if (kind == CPU_MAP_MASK) {
        int32_t width = cursor_u16(&map) == sizeof(uint64_t) ? 64 : 32;

        cursor_take(&map, width == 64 ? 4 : 0, 1);
        for (int32_t base = 0; count-- && base < CPU_LIMIT; base += width)
            for (uint64_t word = width == 64 ? cursor_u64(&map) : cursor_u32(&map); word;
                 word &= word - 1)
                is_kept &= VEC_PUSH(arena, cpus, base + __builtin_ctzll(word));
    }
    return is_kept;
}

static int compare_cpus(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* A full set of places is a set of the listed CPUs only where the two mean the same. */
static bool names_places(const struct stat_attr *attr, const cpu_list *cpus)
{
    bool has_stranger = false;

    VEC_FOREACH (counter, &attr->counters) {
        if ((*counter)->cpu < 0 || (size_t)(*counter)->cpu >= cpus->count)
            return false;
        has_stranger |=
            !bsearch(&(*counter)->cpu, cpus->items, cpus->count, sizeof(int32_t), compare_cpus);
    }
    return has_stranger;
}

/* -1 if the counter follows no thread. */
static int32_t thread_at(struct cursor map, uint32_t index)
{
    if (index >= cursor_u64(&map) || !cursor_take(&map, index, THREAD_ENTRY_SIZE))
        return -1;
    return (int32_t)cursor_u64(&map);
}

/* Adds an attr's new counters to the total and, if perf showed them apart, to a CPU or thread. */
static struct perfrig_error *place_counters(struct stat_counts *counts, struct stat_attr *attr)
{
    const struct description *description = counts->part->description;
    struct cursor map =
        attr->described->cpu_map.at ? attr->described->cpu_map : description->cpu_map;
    CLEANUP(arena_free) struct arena scratch = {0};
    struct arena *arena = &counts->arena;
    cpu_list cpus = {0};

    TRY_ALLOC(list_cpus(&scratch, map, &cpus));

    bool are_places = names_places(attr, &cpus);
    for (; attr->placed_count < attr->counters.count; attr->placed_count++) {
        struct stat_counter *counter = attr->counters.items[attr->placed_count];
        int32_t cpu = are_places ? cpus.items[counter->cpu] : counter->cpu;
        int32_t tid = thread_at(description->thread_map, counter->thread_index);
        struct stat_scope *scope = attr->event->scopes.items[0];

        TRY_ALLOC(VEC_PUSH(arena, &scope->totals, &counter->totals));
        if (!description->splits_counts || (cpu < 0 && tid <= 0))
            continue;
        scope = scope_of(counts, attr->event,
                         cpu >= 0 ? arena_printf(arena, "cpu:%d", cpu)
                                  : arena_printf(arena, "thread:%d", tid));
        TRY_ALLOC(scope && VEC_PUSH(arena, &scope->totals, &counter->totals));
    }
    return NULL;
}

static struct perfrig_error *take_reading(struct stat_counts *counts, struct cursor body)
{
    static const struct perfrig_source only_source = {.weight = 1};
    uint64_t id = cursor_u64(&body);
    struct stat_attr *attr = map_get(&counts->by_id, &id, sizeof(id));
    int32_t cpu = (int32_t)cursor_u32(&body);
    uint32_t thread_index = cursor_u32(&body);
    uint64_t place[] = {(uintptr_t)attr, (uint64_t)cpu, thread_index};
    struct stat_reading reading;

    reading.value = cursor_u64(&body);
    reading.enabled_ns = cursor_u64(&body);
    reading.running_ns = cursor_u64(&body);
    if (body.overran || !attr || cpu >= CPU_LIMIT)
        return error_new(PERFRIG_BAD_INPUT, "a count is cut short, or is of no event or CPU");
    if (counts->by_place.count > STAT_COUNTER_LIMIT)
        return error_new(PERFRIG_BAD_INPUT, "there are more than %d counters, which is the limit",
                         STAT_COUNTER_LIMIT);

    void **slot = map_slot(&counts->by_place, place, sizeof(place));
    TRY_ALLOC(slot);
    if (!*slot) {
        struct stat_counter first = {.totals = {.event = &attr->scaling, .source = &only_source},
                                     .cpu = cpu,
                                     .thread_index = thread_index};

        TRY_ALLOC((*slot = arena_copy(&counts->arena, &first, sizeof(first))) &&
                  VEC_PUSH(&counts->arena, &attr->counters, *slot));
    }
    ((struct stat_counter *)*slot)->latest = reading;
    ((struct stat_counter *)*slot)->is_read = counts->has_readings = true;
    return NULL;
}

static void end_interval(struct stat_counter *counter)
{
    struct stat_reading now = counter->latest, before = counter->taken;

    /* For a counter that it cannot read, perf writes zeros or nothing. */
    if (!counter->is_read || now.enabled_ns < before.enabled_ns ||
        now.running_ns < before.running_ns)
        counter->totals.failure = "perf could not always read the counter";
    else
        counter_totals_add_time(&counter->totals, now.enabled_ns - before.enabled_ns,
                                now.running_ns - before.running_ns);
    counter_totals_add(&counter->totals, now.value, 0);
    counter_totals_end_interval(&counter->totals);
    counter->taken = now;
    counter->is_read = false;
}

static void sum_scope(const struct stat_event *event, const struct stat_scope *scope,
                      enum count_span span, struct perfrig_count *count)
{
    const struct perfrig_sampled_event *first = &event->first->event;

    *count = (struct perfrig_count){.name = event->name,
                                    .event = first->name,
                                    .group = first->group,
                                    .scope = scope->name,
                                    .unit = first->unit};
    counter_totals_sum(scope->totals.items, scope->totals.count, span, count);
    if (!scope->totals.count && !first->id_count)
        count_withhold(count, PERFRIG_UNSUPPORTED, "perf could not open the event");
    else if (!scope->totals.count)
        count_withhold(count, PERFRIG_NOT_COUNTED, "the file has no reading of it");
    else if (span == SPAN_RUN && !count->enabled_ns && count->value == 0)
        count_withhold(count, PERFRIG_NOT_COUNTED,
                       "the counter was never enabled, or what it followed never ran");
}

static struct perfrig_error *list_counts(struct stat_counts *counts, enum count_span span,
                                         const struct perfrig_count *const **list, size_t *length)
{
    VEC(const struct perfrig_count *) made = {0};

    arena_free(&counts->lists);
    VEC_FOREACH (event, &counts->events) {
        VEC_FOREACH (scope, &(*event)->scopes) {
            struct perfrig_count *count = ARENA_NEW(&counts->lists, struct perfrig_count);

            TRY_ALLOC(count && VEC_PUSH(&counts->lists, &made, count));
            sum_scope(*event, *scope, span, count);
        }
    }
    *list = made.items;
    *length = made.count;
    return NULL;
}

static struct perfrig_error *end_round(struct stat_counts *counts, struct cursor body,
                                       const struct perfrig_interval **interval)
{
    uint64_t kind = cursor_u64(&body), time_ns = cursor_u64(&body);

    if (body.overran || time_ns < counts->time_ns)
        return error_new(PERFRIG_BAD_INPUT, "a round of counts has an impossible time");
    if (!counts->has_readings && counts->has_round)
        return NULL;
    counts->has_readings = false;
    for (size_t i = 0; i < counts->part->description->events.count; i++) {
        struct stat_attr *attr = &counts->attrs[i];

        if (attr->placed_count < attr->counters.count)
            TRY(place_counters(counts, attr));
        VEC_FOREACH (counter, &attr->counters)
            end_interval(*counter);
    }
    counts->interval =
        (struct perfrig_interval){.time_ns = time_ns, .measured_ns = time_ns - counts->time_ns};
    counts->time_ns = time_ns;
    counts->has_round = true;
    if (kind != ROUND_IS_INTERVAL)
        return NULL;
    *interval = &counts->interval;
    return list_counts(counts, SPAN_INTERVAL, &counts->interval.counts,
                       &counts->interval.count_count);
}

struct perfrig_error *stat_counts_next(struct stat_counts *counts,
                                       const struct perfrig_interval **interval)
{
    struct part *part = counts->part;
    struct cursor *records = &counts->records;
    bool is_swapped = part->description->is_swapped;
    struct span span;

    for (*interval = NULL; !*interval;) {
        if (!cursor_left(records)) {
            TRY(part_next(part, &span));
            if (!span.size && !span.ends_round)
                break;
            if (span.size)
                *records = cursor_over(span.bytes, span.size, is_swapped);
            continue;
        }

        uint64_t offset = part->input.offset - MIN(cursor_left(records), part->input.offset);
        struct record_header header = record_header_at(records->at, is_swapped);
        struct cursor body = cursor_over(records->at + RECORD_HEADER_SIZE,
                                         header.size - RECORD_HEADER_SIZE, is_swapped);

        cursor_take(records, header.size, 1);
        if (header.type == RECORD_STAT)
            TRY(input_locate(&part->input, offset, take_reading(counts, body)));
        else if (header.type == RECORD_STAT_ROUND)
            TRY(input_locate(&part->input, offset, end_round(counts, body, interval)));
        else if (!header.type || header.type >= RECORD_TYPE_LIMIT)
            return input_damage(&part->input, offset, "a record has the impossible type %u",
                                header.type);
    }
    if (!counts->has_round)
        return input_damage(&part->input, part->input.offset, "the file ends before its counts");
    return NULL;
}

struct perfrig_error *stat_counts_fill_run(struct stat_counts *counts, struct perfrig_run *run)
{
    if (!counts->has_round)
        return NULL;
    run->flags |= PERFRIG_RUN_HAS_WALL_TIME;
    run->wall_ns = run->measured_ns = counts->time_ns;
    return list_counts(counts, SPAN_RUN, &run->counts, &run->count_count);
}
