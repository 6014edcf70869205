/* Adds samples to a profile. */
#include "common/profile/profile.h"

#include "common/profile/duplicates.h"
#include "common/try.h"

#define WEIGHT_FIELDS (PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_WEIGHT_STRUCT)

/* A sample with what the host says of it. */
struct named_sample {
    const struct perfrig_sample *sample;
    const char *comm; /* only where it is needed */
    const struct perfrig_frame *frames;
    size_t count;
    uint64_t samples; /* itself and its duplicates */
    uint64_t period;
    uint64_t weight;
};

struct shortcut {
    const struct profile_series *series;
    size_t row_offset;
};

/* A symbol, or for rows by line an address in it. */
struct place {
    struct pair_key key;
    size_t row_name;
    const char *file;
    uint32_t line;
};

/* What tells nameless places apart. A bad frame pointer gives any number of unmapped callers. */
static inline uint64_t address_of(const struct profile *profile, const struct perfrig_frame *frame,
                                  bool is_leaf)
{
    const struct perfrig_symbol *symbol = frame->symbol;

    return symbol->name || profile->settings.joins_unnamed || (!symbol->dso && !is_leaf)
               ? 0
               : frame->dso_address;
}

/* Not by symbol: those of two builds differ, and so do those of two processes of perfrig. */
static size_t name_row(struct profile *profile, const struct perfrig_symbol *symbol,
                       const struct place *place)
{
    LOCAL_BUFFER(words);

    buffer_puts(&words, symbol->dso ?: "");
    if (profile->settings.by != PROFILE_BY_LIBRARY)
        buffer_printf(&words, "\n%s", symbol->name ?: symbol->reason);
    if (place->file)
        buffer_printf(&words, "\n%s:%u", place->file, place->line);
    return words.failed ? NO_NAME : names_add(&profile->row_names, words.data);
}

static struct perfrig_error *find_place(struct profile *profile, const struct perfrig_frame *frame,
                                        struct place **place)
{
    const struct perfrig_host *host = profile->host;
    bool has_line = profile->settings.by == PROFILE_BY_LINE && frame->symbol->name;
    struct place found = {.key = {frame->symbol->index, has_line ? frame->dso_address : 0}};

    if ((*place = pair_map_find(&profile->places, found.key.a, found.key.b)))
        return NULL;
    if (has_line)
        TRY(host->symbols->source_line(host, frame, &found.file, &found.line));
    TRY_ALLOC(host, (found.row_name = name_row(profile, frame->symbol, &found)) != NO_NAME);
    profile->places.entry_size = sizeof(found);
    TRY_ALLOC(host, *place = pair_map_add(&profile->places, found.key.a, found.key.b));
    **place = found;
    return NULL;
}

static struct perfrig_error *row_of_frame(struct profile *profile, struct pair_map *rows,
                                          const struct perfrig_frame *frame, bool is_leaf,
                                          struct profile_row **row)
{
    uint64_t address =
        profile->settings.by == PROFILE_BY_LIBRARY ? 0 : address_of(profile, frame, is_leaf);
    struct place *place = NULL;

    TRY(find_place(profile, frame, &place));
    if ((*row = pair_map_find(rows, place->row_name, address)))
        return NULL;
    TRY_ALLOC(profile->host, *row = pair_map_add(rows, place->row_name, address));
    (*row)->symbol = frame->symbol;
    (*row)->address = address;
    (*row)->file = place->file;
    (*row)->line = place->line;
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
    if (!symbol->name || profile->settings.by == PROFILE_BY_LINE)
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
    TRY(row_of_frame(profile, &series->rows, frame, depth == 0, row));
    TRY_ALLOC(profile->host, add_shortcut(profile, series, frame->symbol, *row));
    return NULL;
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
        TRY_ALLOC(profile->host,
                  !series->members.count ||
                      members_add(&series->members, &profile->arena, named->sample, row->deltas));
    }
    series->has_stacks |= count > 1;
    return NULL;
}

static inline struct profile_node *child_of(struct pair_map *nodes, uint32_t parent,
                                            const struct perfrig_symbol *symbol, uint64_t detail)
{
    uint64_t key = (uint64_t)parent << 32 | (symbol ? symbol->index : 0);
    struct profile_node *node = pair_map_find(nodes, key, detail);

    if (!node && (node = pair_map_add(nodes, key, detail))) {
        node->symbol = symbol;
        node->address = symbol ? detail : 0;
        node->index = (uint32_t)nodes->count - 1;
        node->parent = parent;
    }
    return node;
}

static inline bool add_to_tree(const struct profile *profile, struct profile_series *series,
                               const struct named_sample *named)
{
    struct profile_node *node =
        child_of(&series->nodes, PROFILE_NO_NODE, NULL, (uintptr_t)named->comm);

    if (!node)
        return false;
    node->comm = named->comm;
    for (size_t i = named->count; i--;) {
        const struct perfrig_frame *frame = &named->frames[i];

        if (!(node = child_of(&series->nodes, node->index, frame->symbol,
                              address_of(profile, frame, i == 0))))
            return false;
    }
    node->samples += named->samples;
    node->period += named->period;
    node->weight += named->weight;
    series->has_stacks |= named->count > 1;
    return true;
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

/* Counts it, or else makes *taken_by NULL. */
static inline struct perfrig_error *add_named(struct profile *profile,
                                              const struct named_sample *named,
                                              struct profile_series **taken_by)
{
    struct profile_series *series = *taken_by;
    unsigned parts = profile->settings.parts;

    if (profile->filter.is_set && !profile_filter_takes(&profile->filter, named->sample,
                                                        named->comm, named->frames, named->count)) {
        series->filtered_out += named->samples;
        *taken_by = NULL;
        return NULL;
    }
    profile->sample_number++;
    series->samples += named->samples;
    series->period += named->period;
    series->weight += named->weight;
    if (named->frames[named->count - 1].symbol->flags & PERFRIG_SYMBOL_TRUNCATED)
        series->truncated_weight += named->weight;
    TRY_ALLOC(profile->host, add_gaps(profile, named));
    TRY_ALLOC(profile->host, !(parts & PROFILE_TREE) || add_to_tree(profile, series, named));
    TRY_ALLOC(profile->host, !(parts & PROFILE_LATENCIES) || add_latencies(series, named->sample));
    return parts & PROFILE_ROWS ? add_to_rows(profile, series, named) : NULL;
}

/* All but the frames. */
static inline struct named_sample name_sample(const struct profile *profile,
                                              const struct duplicates *set)
{
    bool needs_comm =
        (profile->settings.parts & PROFILE_TREE) || is_by_task(profile) || profile->filter.is_set;

    return (struct named_sample){
        .sample = set->first,
        .comm = needs_comm ? profile->host->symbols->comm(profile->host, set->first) : NULL,
        .samples = set->count,
        .period = set->period,
        .weight = profile->settings.weight == WEIGH_BY_SAMPLES ? set->count : set->period,
    };
}

struct perfrig_error *profile_add_one(struct profile *profile, const struct perfrig_sample *sample,
                                      struct profile_series **series, struct perfrig_frame *leaf)
{
    const struct perfrig_host *host = profile->host;
    struct named_sample named =
        name_sample(profile, &(struct duplicates){sample, 1, sample->period});

    if (!(*series = profile->series_of_event.items[sample->event->index]))
        return NULL;
    TRY(host->symbols->leaf(host, sample, leaf));
    named.frames = leaf;
    named.count = 1;
    if (profile->filter.has_pattern[PATTERN_UNDER])
        TRY(host->symbols->stack(host, sample, &named.frames, &named.count));
    return add_named(profile, &named, series);
}

static struct perfrig_error *add_duplicates(struct profile *profile, const struct duplicates *set)
{
    const struct perfrig_host *host = profile->host;
    struct profile_series *series = profile->series_of_event.items[set->first->event->index];

    if (!series)
        return NULL;

    struct named_sample named = name_sample(profile, set);
    TRY(host->symbols->stack(host, named.sample, &named.frames, &named.count));
    return add_named(profile, &named, &series);
}

struct perfrig_error *profile_add(struct profile *profile,
                                  const struct perfrig_sample *const *samples, size_t count)
{
    struct duplicates sets[DUPLICATES_AT_ONCE];

    for (size_t at = 0; at < count; at += DUPLICATES_AT_ONCE) {
        size_t set_count = find_duplicates(samples + at, MIN(count - at, DUPLICATES_AT_ONCE), sets);

        for (size_t i = 0; i < set_count; i++)
            TRY(add_duplicates(profile, &sets[i]));
    }
    return NULL;
}
