/* Adds samples to a profile. */
#include "common/profile/profile.h"

#include "common/profile/duplicates.h"
#include "common/profile/frames.h"
#include "common/try.h"

#define WEIGHT_FIELDS (PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_WEIGHT_STRUCT)

struct shortcut {
    const struct profile_series *series;
    size_t row_offset;
};

/* A symbol, or a line in it. */
struct place {
    struct pair_key key;
    size_t row_name;
};

/* Where a frame lies, as far as rows and nodes tell that apart. */
struct spot {
    const struct perfrig_symbol *symbol;
    uint64_t address;
    const char *file;
    uint32_t line;
};

/* A bad frame pointer gives any number of unmapped callers, so those are never told apart. */
static __attribute__((noinline)) struct perfrig_error *refine_spot(const struct profile *profile,
                                                                   const struct named_sample *named,
                                                                   size_t depth, struct spot *spot)
{
    const struct perfrig_host *host = profile->host;
    const struct perfrig_frame *frame = &named->frames[depth];
    const struct profile_settings *settings = &profile->settings;
    uint64_t size;

    if (settings->by == PROFILE_BY_LIBRARY || (!spot->symbol->dso && depth))
        return NULL;
    if (settings->by == PROFILE_BY_ADDRESS) {
        spot->address = frame->dso_address;
    } else if (!spot->symbol->name && settings->unnamed != UNNAMED_BY_LIBRARY) {
        TRY(host->symbols->bounds(host, frame, &spot->address, &size));
        if (!size && settings->unnamed == UNNAMED_BY_ADDRESS)
            spot->address = frame->dso_address;
    } else if (named->locations) {
        spot->file = named->locations[depth].file;
        spot->line = named->locations[depth].line;
    } else if (spot->symbol->flags & PERFRIG_SYMBOL_HAS_LINES) {
        const struct perfrig_location *locations = NULL;
        size_t count = 0;

        TRY(host->symbols->locations(host, frame, &locations, &count));
        spot->file = locations->file;
        spot->line = locations->line;
    }
    return NULL;
}

static inline struct perfrig_error *find_spot(const struct profile *profile,
                                              const struct named_sample *named, size_t depth,
                                              struct spot *spot)
{
    *spot = (struct spot){.symbol = named->frames[depth].symbol};
    return spot->symbol->name && profile->settings.by < PROFILE_BY_LINE
               ? NULL
               : refine_spot(profile, named, depth, spot);
}

/* With the symbol, it tells spots apart. The host's texts keep their addresses. */
static inline uint64_t detail_of(const struct spot *spot)
{
    return spot->address + (uintptr_t)spot->file + ((uint64_t)spot->line << 44);
}

/* Not by symbol: those of two builds differ, and so do those of two processes of perfrig. */
static size_t name_row(struct profile *profile, const struct spot *spot)
{
    const struct perfrig_symbol *symbol = spot->symbol;
    LOCAL_BUFFER(words);

    buffer_puts(&words, symbol->dso ?: "");
    if (profile->settings.by != PROFILE_BY_LIBRARY)
        buffer_printf(&words, "\n%s%s", symbol->signature ?: symbol->name ?: symbol->reason,
                      symbol->flags & PERFRIG_SYMBOL_INLINED ? " (inlined)" : "");
    if (spot->file)
        buffer_printf(&words, "\n%s:%u", spot->file, spot->line);
    return words.failed ? NO_NAME : names_add(&profile->row_names, words.data);
}

/* NO_NAME without memory. */
static size_t row_name_of(struct profile *profile, const struct spot *spot)
{
    uint64_t detail = detail_of(spot) - spot->address;

    if (profile->settings.by == PROFILE_BY_ADDRESS)
        return spot->symbol->index;

    struct place *place = pair_map_find(&profile->places, spot->symbol->index, detail);
    profile->places.entry_size = sizeof(*place);
    if (!place && (place = pair_map_add(&profile->places, spot->symbol->index, detail)))
        place->row_name = name_row(profile, spot);
    return place ? place->row_name : NO_NAME;
}

static struct perfrig_error *row_of_frame(struct profile *profile, struct pair_map *rows,
                                          const struct named_sample *named, size_t depth,
                                          struct profile_row **row)
{
    struct spot spot;

    TRY(find_spot(profile, named, depth, &spot));

    size_t name = row_name_of(profile, &spot);
    TRY_ALLOC(profile->host, name != NO_NAME);
    if ((*row = pair_map_find(rows, name, spot.address)))
        return NULL;
    TRY_ALLOC(profile->host, *row = pair_map_add(rows, name, spot.address));
    (*row)->symbol = spot.symbol;
    (*row)->address = spot.address;
    (*row)->file = spot.file;
    (*row)->line = spot.line;
    return NULL;
}

static struct perfrig_error *row_of_task(struct profile *profile, struct pair_map *rows,
                                         const struct named_sample *named, struct profile_row **row)
{
    const struct perfrig_sample *sample = named->sample;
    const char *comm = named->comm;
    bool is_known = sample->fields & PERFRIG_FIELD_TID;
    bool is_thread = profile->settings.by == PROFILE_BY_THREAD;
    int32_t pid = is_known ? sample->pid : -1, tid = is_known && is_thread ? sample->tid : pid;

    TRY_ALLOC(profile->host,
              *row = pair_map_get(rows, (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid,
                                  is_thread ? (uintptr_t)comm : 0));
    /* A process goes by its main thread's latest name. */
    if (!(*row)->comm || sample->pid == sample->tid)
        (*row)->comm = comm;
    (*row)->pid = pid;
    (*row)->tid = tid;
    return NULL;
}

static bool is_by_task(const struct profile *profile)
{
    return profile->settings.by == PROFILE_BY_THREAD || profile->settings.by == PROFILE_BY_PROCESS;
}

/* Notes where a named function's row is, if rows do not depend on the place within it. */
static bool add_shortcut(struct profile *profile, const struct profile_series *series,
                         const struct perfrig_symbol *symbol, const struct profile_row *row)
{
    if (!symbol->name || profile->settings.by >= PROFILE_BY_LINE)
        return true;

    struct shortcut *shortcut =
        buffer_element(&profile->shortcuts, symbol->index, sizeof(*shortcut));
    if (shortcut)
        *shortcut = (struct shortcut){series, (size_t)((const char *)row - series->rows.entries)};
    return shortcut;
}

static inline struct profile_row *take_shortcut(const struct profile *profile,
                                                const struct profile_series *series,
                                                const struct perfrig_symbol *symbol)
{
    const struct shortcut *shortcuts = (void *)profile->shortcuts.data;

    if (symbol->index >= profile->shortcuts.length / sizeof(*shortcuts) ||
        shortcuts[symbol->index].series != series)
        return NULL;
    return (void *)(series->rows.entries + shortcuts[symbol->index].row_offset);
}

static __attribute__((noinline)) struct perfrig_error *
find_row(struct profile *profile, struct profile_series *series, const struct named_sample *named,
         size_t depth, struct profile_row **row)
{
    const struct perfrig_frame *frame = &named->frames[depth];

    if (is_by_task(profile))
        return row_of_task(profile, &series->rows, named, row);
    TRY(row_of_frame(profile, &series->rows, named, depth, row));
    TRY_ALLOC(profile->host, add_shortcut(profile, series, frame->symbol, *row));
    return NULL;
}

static bool add_deltas(struct profile *profile, struct profile_series *series,
                       const struct named_sample *named, struct profile_row *row)
{
    const struct duplicates *set = named->set;
    bool is_well = members_add(&series->members, &profile->arena, named->sample, row->deltas);

    for (size_t at = set && set->links ? set->links[set->first_at] : 0; is_well && at;
         at = set->links[at])
        is_well = members_add(&series->members, &profile->arena, set->batch[at], row->deltas);
    return is_well;
}

static inline struct perfrig_error *add_to_rows(struct profile *profile,
                                                struct profile_series *series,
                                                const struct named_sample *named)
{
    bool is_task = is_by_task(profile);
    size_t count = is_task ? 1 : named->count;

    if (!series->rows.entries) {
        TRY_ALLOC(profile->host, members_begin(&series->members, &profile->arena, named->sample));
        series->rows.entry_size =
            sizeof(struct profile_row) + series->members.count * sizeof(uint64_t);
    }
    for (size_t i = 0; i < count; i++) {
        struct profile_row *row =
            is_task ? NULL : take_shortcut(profile, series, named->frames[i].symbol);

        if (!row) {
            struct profile_row *found = NULL;

            TRY(find_row(profile, series, named, i, &found));
            TRY_ALLOC(profile->host, row = found);
        }
        row->total_weight += row->last_sample != profile->sample_number ? named->weight : 0;
        row->last_sample = profile->sample_number;
        if (i > 0)
            continue;
        row->samples += named->samples;
        row->weight += named->weight;
        TRY_ALLOC(profile->host, !series->members.count || add_deltas(profile, series, named, row));
    }
    return NULL;
}

static inline struct profile_node *child_of(struct pair_map *nodes, uint32_t parent,
                                            const struct spot *spot)
{
    uint64_t key = (uint64_t)parent << 32 | (spot->symbol ? spot->symbol->index : 0);
    struct profile_node *node = pair_map_find(nodes, key, detail_of(spot));

    if (!node && (node = pair_map_add(nodes, key, detail_of(spot)))) {
        node->symbol = spot->symbol;
        node->address = spot->symbol ? spot->address : 0;
        node->file = spot->file;
        node->line = spot->line;
        node->index = (uint32_t)nodes->count - 1;
        node->parent = parent;
    }
    return node;
}

static inline struct perfrig_error *add_to_tree(struct profile *profile,
                                                struct profile_series *series,
                                                const struct named_sample *named)
{
    struct spot spot = {.address = (uintptr_t)named->comm};
    struct profile_node *node = child_of(&series->nodes, PROFILE_NO_NODE, &spot);

    TRY_ALLOC(profile->host, node);
    node->comm = named->comm;
    for (size_t i = named->count; i--;) {
        TRY(find_spot(profile, named, i, &spot));
        TRY_ALLOC(profile->host, node = child_of(&series->nodes, node->index, &spot));
    }
    node->samples += named->samples;
    node->period += named->period;
    node->weight += named->weight;
    if (!profile->settings.on_stack)
        return NULL;

    const struct profile_stack stack = {
        .series = series,
        .node = node,
        .leaf = named->frames,
        .location = named->locations,
        .comm = named->comm,
        .tid = named->sample->fields & PERFRIG_FIELD_TID ? named->sample->tid : -1,
        .samples = named->samples,
        .weight = named->weight,
        .label = named->label,
    };
    return profile->settings.on_stack(profile, &stack);
}

void profile_latencies(const struct perfrig_sample *sample,
                       uint64_t latencies[static PROFILE_LATENCY_KINDS])
{
    bool has_parts = sample->fields & PERFRIG_FIELD_WEIGHT_STRUCT;

    latencies[PROFILE_LOAD_LATENCY] = sample->fields & WEIGHT_FIELDS ? sample->weight : 0;
    latencies[PROFILE_INSTRUCTION_LATENCY] = has_parts ? sample->ins_lat : 0;
    latencies[PROFILE_RETIRE_LATENCY] = has_parts ? sample->retire_lat : 0;
}

static bool add_latencies(struct profile_series *series, const struct perfrig_sample *sample)
{
    uint64_t latencies[PROFILE_LATENCY_KINDS];

    profile_latencies(sample, latencies);
    for (size_t kind = 0; kind < PROFILE_LATENCY_KINDS; kind++)
        if (latencies[kind] && !histograms_add(&series->latencies, kind, latencies[kind]))
            return false;
    return true;
}

/* An unmapped caller is no gap in the names: it is where the stack could not be followed. */
static inline bool add_gaps(struct profile *profile, const struct named_sample *named)
{
    for (size_t i = 0; i < named->count; i++) {
        const struct perfrig_symbol *symbol = named->frames[i].symbol;

        if (symbol->name || (i > 0 && !symbol->dso))
            continue;

        struct profile_gap *gap = pair_map_get(&profile->gaps, symbol->index, 0);
        if (!gap)
            return false;
        gap->symbol = symbol;
        gap->samples += gap->last_sample != profile->sample_number ? named->samples : 0;
        gap->last_sample = profile->sample_number;
    }
    return true;
}

/* Counts it, or else makes *taken_by NULL. It is left with the frames that were counted. */
static inline struct perfrig_error *add_named(struct profile *profile, struct named_sample *named,
                                              struct profile_series **taken_by)
{
    struct profile_series *series = *taken_by;
    unsigned parts = profile->settings.parts;
    bool is_by_address = profile->settings.by == PROFILE_BY_ADDRESS, has_stack = named->count > 1;
    bool shows_functions = profile->settings.by == PROFILE_BY_SYMBOL ||
                           profile->settings.by == PROFILE_BY_LINE ||
                           ((parts & PROFILE_TREE) && !is_by_address);
    struct named_sample inlined = *named;

    if ((named->flags & PERFRIG_SYMBOL_HAS_LINES) && profile->shows_inlined &&
        (shows_functions || profile->filter.is_set))
        TRY(frames_add_inlined(profile, &inlined));
    if (profile->filter.is_set &&
        !profile_filter_takes(&profile->filter, named->sample, named->comm, inlined.frames,
                              inlined.count)) {
        TRY_ALLOC(profile->host, !profile->filter.failed);
        series->filtered_out += named->samples;
        *taken_by = NULL;
        return NULL;
    }
    if (series->has_waits)
        named->weight = inlined.weight = named->period;
    profile->sample_number++;
    series->samples += named->samples;
    series->period += named->period;
    series->weight += named->weight;
    series->has_stacks |= has_stack && !is_by_task(profile);
    series->has_inlined |= shows_functions && inlined.count > named->count;
    series->truncated_weight += named->flags & PERFRIG_SYMBOL_TRUNCATED ? named->weight : 0;
    TRY_ALLOC(profile->host, add_gaps(profile, named));
    if (shows_functions)
        *named = inlined;
    if (profile->settings.visit)
        TRY(profile->settings.visit(profile, series, named));
    if (parts & PROFILE_TREE)
        TRY(add_to_tree(profile, series, named));
    TRY_ALLOC(profile->host, !(parts & PROFILE_LATENCIES) || add_latencies(series, named->sample));
    return parts & PROFILE_ROWS ? add_to_rows(profile, series, named) : NULL;
}

/* A recording that does not say when it started counts from its first sample. */
static uint64_t time_in_run(struct profile *profile, const struct perfrig_sample *sample)
{
    if (!profile->start_ns)
        profile->start_ns = profile->recording->start_ns ?: sample->time_ns;
    return sample->time_ns - MIN(profile->start_ns, sample->time_ns);
}

static bool is_in_span(struct profile *profile, const struct perfrig_sample *sample)
{
    struct profile_series *series = profile->series_of_event.items[sample->event->index];
    uint64_t time_ns = time_in_run(profile, sample);
    bool is_inside = (sample->fields & PERFRIG_FIELD_TIME) && time_ns >= profile->filter.from_ns &&
                     time_ns < profile->filter.to_ns;

    if (series)
        series->filtered_out += !is_inside;
    return is_inside;
}

/* All but the frames. */
static inline struct named_sample name_sample(const struct profile *profile,
                                              const struct duplicates *set)
{
    bool needs_comm = (profile->settings.parts & PROFILE_TREE) || is_by_task(profile) ||
                      profile->filter.is_set || profile->settings.visit;

    return (struct named_sample){
        .sample = set->first,
        .comm = needs_comm ? profile->host->symbols->comm(profile->host, set->first) : NULL,
        .samples = set->count,
        .period = set->period,
        .weight = profile->settings.weight == WEIGH_BY_SAMPLES ? set->count : set->period,
        .label = profile->label,
    };
}

struct perfrig_error *profile_add_one(struct profile *profile, const struct perfrig_sample *sample,
                                      struct profile_series **series, struct perfrig_frame *leaf)
{
    const struct perfrig_host *host = profile->host;
    struct named_sample named =
        name_sample(profile, &(struct duplicates){sample, 1, .period = sample->period});

    *series = profile->filter.has_span && !is_in_span(profile, sample)
                  ? NULL
                  : profile->series_of_event.items[sample->event->index];
    if (!*series)
        return NULL;
    TRY(host->symbols->leaf(host, sample, leaf));
    named.frames = leaf;
    named.count = 1;
    if (profile->filter.has_pattern[PATTERN_UNDER])
        TRY(host->symbols->stack(host, sample, &named.frames, &named.count));
    named.flags = frames_flags(&named);
    TRY(add_named(profile, &named, series));
    *leaf = named.frames[0];
    return NULL;
}

static struct perfrig_error *add_duplicates(struct profile *profile, const struct duplicates *set)
{
    struct profile_series *series = profile->series_of_event.items[set->first->event->index];

    if (!series)
        return NULL;

    struct named_sample named = name_sample(profile, set);
    bool is_kept = false;
    named.set = set;
    TRY(frames_find(profile, series, &named, &is_kept));
    return is_kept ? NULL : add_named(profile, &named, &series);
}

/* A wait counts for its part within the span. */
static struct perfrig_error *add_wait_in_span(struct profile *profile,
                                              const struct perfrig_sample *sample)
{
    struct profile_series *series = profile->series_of_event.items[sample->event->index];
    uint64_t end_ns = time_in_run(profile, sample), start_ns = end_ns - MIN(sample->period, end_ns);

    start_ns = MAX(start_ns, profile->filter.from_ns);
    end_ns = MIN(end_ns, profile->filter.to_ns);
    if (start_ns < end_ns)
        return add_duplicates(profile,
                              &(struct duplicates){sample, 1, .period = end_ns - start_ns});
    if (series)
        series->filtered_out++;
    return NULL;
}

struct perfrig_error *profile_add(struct profile *profile,
                                  const struct perfrig_sample *const *samples, size_t count)
{
    struct duplicates sets[DUPLICATES_AT_ONCE];
    uint8_t links[DUPLICATES_AT_ONCE];

    for (size_t at = 0; at < count; at += DUPLICATES_AT_ONCE) {
        const struct perfrig_sample *const *taken = samples + at, *inside[DUPLICATES_AT_ONCE];
        size_t offered = MIN(count - at, DUPLICATES_AT_ONCE), taken_count = offered;

        if (profile->filter.has_span) {
            taken = inside;
            taken_count = 0;
            for (size_t i = 0; i < offered; i++)
                if (samples[at + i]->wait)
                    TRY(add_wait_in_span(profile, samples[at + i]));
                else if (is_in_span(profile, samples[at + i]))
                    inside[taken_count++] = samples[at + i];
        }

        size_t set_count = find_duplicates(taken, taken_count, sets, links);
        for (size_t i = 0; i < set_count; i++)
            TRY(add_duplicates(profile, &sets[i]));
    }
    return NULL;
}

struct perfrig_error *profile_end_run(struct profile *profile, const struct perfrig_run *run)
{
    const struct perfrig_host *host = profile->host;

    VEC_FOREACH (item, &profile->pending.all) {
        struct pending_stack *stack = *item;

        for (size_t i = 0; i < stack->named.count; i++)
            TRY(host->symbols->settle(host, &stack->frames[i]));
        stack->named.flags = frames_flags(&stack->named);
        TRY(add_named(profile, &stack->named, &stack->series));
    }
    pending_stacks_free(&profile->pending);
    if (!run->samples)
        return NULL;
    profile->totals.count += run->samples->count;
    profile->totals.lost += run->samples->lost;
    profile->totals.throttled += run->samples->throttled;
    profile->totals.truncated_stacks += run->samples->truncated_stacks;
    profile->totals.has_truncated_stacks = run->samples->has_truncated_stacks;
    profile->totals.unknown_records += run->samples->unknown_records;
    return NULL;
}
