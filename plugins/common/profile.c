/* Adds samples to a profile. */
#include "common/profile.h"

#include "common/try.h"

#define WEIGHT_FIELDS (PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_WEIGHT_STRUCT)
#define STACK_FIELDS                                                                               \
    (PERFRIG_FIELD_CALLCHAIN | PERFRIG_FIELD_STACK_USER | PERFRIG_FIELD_BRANCH_STACK)

struct source_line {
    struct tally_key key;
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

static struct perfrig_error *find_line(struct profile *profile, const struct perfrig_frame *frame,
                                       const struct source_line **found)
{
    const struct perfrig_host *host = profile->host;
    uint64_t address = frame->symbol->name ? frame->dso_address : 0;
    struct source_line *line = tally_find(&profile->lines, frame->symbol->index, address);

    if (!line) {
        profile->lines.entry_size = sizeof(*line);
        TRY_ALLOC(host, line = tally_add(&profile->lines, frame->symbol->index, address));
        TRY(host->symbols->source_line(host, frame, &line->file, &line->line));
    }
    *found = line;
    return NULL;
}

static inline struct perfrig_error *row_of_frame(struct profile *profile, struct tally *rows,
                                                 const struct perfrig_frame *frame, bool is_leaf,
                                                 struct profile_row **row)
{
    const struct perfrig_symbol *symbol = frame->symbol;
    uint64_t address = address_of(profile, frame, is_leaf);
    struct tally_key key = {symbol->index, address};
    const struct source_line *line = NULL;

    if (profile->settings.by == PROFILE_BY_LIBRARY) {
        key = (struct tally_key){(uintptr_t)symbol->dso, 0};
    } else if (profile->settings.by == PROFILE_BY_LINE) {
        TRY(find_line(profile, frame, &line));
        if (line->file)
            key = (struct tally_key){(uint64_t)line->line << 32 | symbol->index,
                                     (uintptr_t)line->file};
    }
    if ((*row = tally_find(rows, key.a, key.b)))
        return NULL;
    TRY_ALLOC(profile->host, *row = tally_add(rows, key.a, key.b));
    (*row)->symbol = symbol;
    (*row)->address = address;
    (*row)->file = line ? line->file : NULL;
    (*row)->line = line ? line->line : 0;
    return NULL;
}

static struct perfrig_error *row_of_task(struct profile *profile, struct tally *rows,
                                         const struct perfrig_sample *sample,
                                         struct profile_row **row)
{
    const char *comm = profile->host->symbols->comm(profile->host, sample);
    bool is_known = sample->fields & PERFRIG_FIELD_TID;
    bool is_thread = profile->settings.by == PROFILE_BY_THREAD;
    int32_t pid = is_known ? sample->pid : -1, tid = is_known && is_thread ? sample->tid : pid;

    TRY_ALLOC(profile->host, *row = tally_get(rows, (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid,
                                              is_thread ? (uintptr_t)comm : 0));
    /* A process goes by its main thread's latest name. */
    if (!(*row)->comm || sample->pid == sample->tid)
        (*row)->comm = comm;
    (*row)->pid = pid;
    (*row)->tid = tid;
    return NULL;
}

static void add_deltas(const struct profile *profile, struct profile_series *series,
                       const struct perfrig_sample *sample, struct profile_row *row)
{
    bool is_whole =
        (sample->flags & PERFRIG_SAMPLE_HAS_DELTAS) && sample->value_count == series->member_count;

    for (size_t i = 0; is_whole && i < sample->value_count; i++) {
        const struct perfrig_sampled_event *event = sample->values[i].event;

        is_whole = event && profile->events[event->index].member < series->member_count;
    }
    series->without_deltas += !is_whole;
    series->has_deltas_per_cpu |= !!(sample->flags & PERFRIG_SAMPLE_DELTAS_PER_CPU);
    for (size_t i = 0; is_whole && i < sample->value_count; i++) {
        size_t member = profile->events[sample->values[i].event->index].member;

        row->deltas[member] += sample->values[i].delta;
        series->members[member].total += sample->values[i].delta;
    }
}

static struct perfrig_error *add_to_rows(struct profile *profile, struct profile_series *series,
                                         const struct perfrig_sample *sample,
                                         const struct perfrig_frame *frames, size_t count)
{
    enum profile_by by = profile->settings.by;
    bool is_task = by == PROFILE_BY_THREAD || by == PROFILE_BY_PROCESS;
    struct profile_row *row;

    for (size_t i = 0; i < (is_task ? 1 : count); i++) {
        TRY(is_task ? row_of_task(profile, &series->rows, sample, &row)
                    : row_of_frame(profile, &series->rows, &frames[i], i == 0, &row));
        if (row->last_sample != profile->sample_number)
            row->total_weight += sample->period;
        row->last_sample = profile->sample_number;
        if (i > 0)
            continue;
        row->samples++;
        row->weight += sample->period;
        if (series->member_count)
            add_deltas(profile, series, sample, row);
    }
    series->has_stacks |= count > 1 && !is_task;
    return NULL;
}

static inline struct profile_node *child_of(struct tally *nodes, uint32_t parent,
                                            const struct perfrig_symbol *symbol, uint64_t detail)
{
    uint64_t key = (uint64_t)parent << 32 | (symbol ? symbol->index : 0);
    struct profile_node *node = tally_find(nodes, key, detail);

    if (!node && (node = tally_add(nodes, key, detail))) {
        node->symbol = symbol;
        node->address = symbol ? detail : 0;
        node->index = (uint32_t)nodes->count - 1;
        node->parent = parent;
    }
    return node;
}

static struct perfrig_error *add_to_tree(struct profile *profile, struct profile_series *series,
                                         const struct perfrig_sample *sample,
                                         const struct perfrig_frame *frames, size_t count)
{
    const char *comm = profile->host->symbols->comm(profile->host, sample);
    struct profile_node *node = child_of(&series->nodes, PROFILE_NO_NODE, NULL, (uintptr_t)comm);

    TRY_ALLOC(profile->host, node);
    node->comm = comm;
    series->has_stacks |= count > 1;
    while (count--)
        TRY_ALLOC(profile->host, node = child_of(&series->nodes, node->index, frames[count].symbol,
                                                 address_of(profile, &frames[count], count == 0)));
    node->samples++;
    node->weight += sample->period;
    return NULL;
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
static bool add_gaps(struct profile *profile, const struct perfrig_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct perfrig_symbol *symbol = frames[i].symbol;

        if (symbol->name || (i > 0 && !symbol->dso))
            continue;

        struct profile_gap *gap = tally_get(&profile->gaps, symbol->index, 0);
        if (!gap)
            return false;
        gap->symbol = symbol;
        gap->samples += gap->last_sample != profile->sample_number;
        gap->last_sample = profile->sample_number;
    }
    return true;
}

struct perfrig_error *profile_add_one(struct profile *profile, const struct perfrig_sample *sample,
                                      struct profile_series **taken_by, struct perfrig_frame *leaf)
{
    const struct perfrig_host *host = profile->host;
    struct profile_series *series = profile->events[sample->event->index].series;
    unsigned parts = profile->settings.parts;
    const struct perfrig_frame *frames = leaf;
    size_t count = 1;

    *taken_by = NULL;
    if (!series)
        return NULL;
    if ((sample->fields & STACK_FIELDS) &&
        ((parts & (PROFILE_ROWS | PROFILE_TREE)) || profile->filter.has_pattern[PATTERN_UNDER])) {
        TRY(host->symbols->stack(host, sample, &frames, &count));
        *leaf = frames[0];
    } else {
        TRY(host->symbols->leaf(host, sample, leaf));
    }
    if (profile->filter.is_set &&
        !profile_filter_takes(&profile->filter, host, sample, frames, count)) {
        series->filtered_out++;
        return NULL;
    }
    *taken_by = series;
    profile->sample_number++;
    series->samples++;
    series->weight += sample->period;
    TRY_ALLOC(host, add_gaps(profile, frames, count));
    if (parts & PROFILE_ROWS)
        TRY(add_to_rows(profile, series, sample, frames, count));
    if (parts & PROFILE_TREE)
        TRY(add_to_tree(profile, series, sample, frames, count));
    if (parts & PROFILE_LATENCIES)
        TRY_ALLOC(host, add_latencies(series, sample));
    return NULL;
}

struct perfrig_error *profile_add(struct profile *profile,
                                  const struct perfrig_sample *const *samples, size_t count)
{
    struct profile_series *series;
    struct perfrig_frame leaf;

    for (size_t i = 0; i < count; i++)
        TRY(profile_add_one(profile, samples[i], &series, &leaf));
    return NULL;
}
