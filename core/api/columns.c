/* A recording's samples as arrays, for languages in which a call for each sample is too slow. */
#include <string.h>

#include <perfrig/perfrig.h>

#include "api/call.h"
#include "api/symbol_walk.h"
#include "lib/map.h"
#include "replay/perfdata/perf_data.h"

#define FIRST_ROWS 4096

enum column_id {
    TIME,
    EVENT,
    PERIOD,
    PID,
    TID,
    COMM,
    CPU,
    IP,
    SYMBOL,
    DSO,
    ADDR,
    WEIGHT,
    DATA_SRC,
    COLUMN_COUNT
};

static const struct perfrig_column headings[COLUMN_COUNT] = {
    [TIME] = {.name = "time_ns"},
    [EVENT] = {.name = "event", .type = PERFRIG_COLUMN_LABEL},
    [PERIOD] = {.name = "period"},
    [PID] = {.name = "pid", .type = PERFRIG_COLUMN_INT32},
    [TID] = {.name = "tid", .type = PERFRIG_COLUMN_INT32},
    [COMM] = {.name = "comm", .type = PERFRIG_COLUMN_LABEL},
    [CPU] = {.name = "cpu", .type = PERFRIG_COLUMN_INT32},
    [IP] = {.name = "ip"},
    [SYMBOL] = {.name = "symbol", .type = PERFRIG_COLUMN_LABEL},
    [DSO] = {.name = "dso", .type = PERFRIG_COLUMN_LABEL},
    [ADDR] = {.name = "addr"},
    [WEIGHT] = {.name = "weight"},
    [DATA_SRC] = {.name = "data_src"},
};

/* It has no arrays until a sample has a value for it. */
struct column {
    struct perfrig_column shown;
    char *values;
    uint8_t *is_missing;
    string_list labels;
    struct map indices;    /* of the labels, by their text */
    const char *last_text; /* most rows repeat the one before */
    uint32_t last_index;
};

struct table {
    struct perfrig_columns shown;
    struct arena arena;
    struct column columns[COLUMN_COUNT];
    const struct perfrig_column *listed[COLUMN_COUNT];
    size_t capacity;
    bool failed; /* memory ran out */
};

static size_t width_of(enum column_id id)
{
    return headings[id].type == PERFRIG_COLUMN_UINT64 ? sizeof(uint64_t) : sizeof(uint32_t);
}

static bool grow(struct table *table)
{
    table->capacity = MAX(2 * table->capacity, FIRST_ROWS);
    for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
        struct column *column = &table->columns[id];
        void *larger;

        if (column->values) {
            if (!(larger = reallocarray(column->values, table->capacity, width_of(id))))
                return false;
            column->values = larger;
        }
        if (column->is_missing) {
            if (!(larger = realloc(column->is_missing, table->capacity)))
                return false;
            column->is_missing = larger;
        }
    }
    return true;
}

/* For a column's first value, or its first gap. */
static bool add_arrays(struct table *table, enum column_id id)
{
    struct column *column = &table->columns[id];
    size_t rows = table->shown.row_count;
    bool is_new = !column->values;

    if (is_new) {
        if (!(column->values = calloc(table->capacity, width_of(id))))
            return false;
        memset(column->values, 0xff, rows * width_of(id));
    }
    if (rows) {
        if (!(column->is_missing = malloc(table->capacity)))
            return false;
        memset(column->is_missing, is_new, rows);
    }
    return true;
}

static inline void put(struct table *table, enum column_id id, bool is_known, uint64_t value)
{
    struct column *column = &table->columns[id];
    size_t row = table->shown.row_count;

    if (!column->values && !is_known)
        return;
    if ((!column->values || (!is_known && !column->is_missing)) && !add_arrays(table, id)) {
        table->failed = true;
        return;
    }
    if (column->is_missing)
        column->is_missing[row] = !is_known;
    if (width_of(id) == sizeof(uint64_t))
        ((uint64_t *)column->values)[row] = is_known ? value : UINT64_MAX;
    else
        ((uint32_t *)column->values)[row] = is_known ? (uint32_t)value : UINT32_MAX;
}

static bool look_up(struct table *table, struct column *column, const char *text)
{
    void **slot = map_slot(&column->indices, text, strlen(text));

    if (slot && !*slot) {
        uint32_t index = (uint32_t)column->labels.count;
        const char *copy = arena_strdup(&table->arena, text);

        if (copy && VEC_PUSH(&table->arena, &column->labels, copy))
            *slot = arena_copy(&table->arena, &index, sizeof(index));
    }
    if (!slot || !*slot)
        return false;
    column->last_text = text;
    column->last_index = *(const uint32_t *)*slot;
    return true;
}

/* The text, which may be NULL, stays as it is for the whole walk. */
static inline void put_label(struct table *table, enum column_id id, const char *text)
{
    struct column *column = &table->columns[id];

    if (text && text != column->last_text && !look_up(table, column, text))
        table->failed = true;
    put(table, id, text, column->last_index);
}

static struct perfrig_error *add_row(struct symbol_walk *walk, const struct perfrig_sample *sample)
{
    struct table *table = walk->context;
    uint64_t fields = sample->fields;
    struct perfrig_frame frame;
    const char *comm;

    TRY_ALLOC(table->shown.row_count < table->capacity || grow(table));
    TRY(symbol_walk_comm(walk, sample, &comm));
    TRY(symbols_leaf(walk->symbols, sample, &frame));
    put(table, TIME, fields & PERFRIG_FIELD_TIME, sample->time_ns);
    put_label(table, EVENT, sample->event->name);
    put(table, PERIOD, true, sample->period);
    put(table, PID, fields & PERFRIG_FIELD_TID, (uint32_t)sample->pid);
    put(table, TID, fields & PERFRIG_FIELD_TID, (uint32_t)sample->tid);
    put_label(table, COMM, comm);
    put(table, CPU, fields & PERFRIG_FIELD_CPU, sample->cpu);
    put(table, IP, fields & PERFRIG_FIELD_IP, sample->ip);
    put_label(table, SYMBOL, frame.symbol->name);
    put_label(table, DSO, frame.symbol->dso);
    put(table, ADDR, fields & PERFRIG_FIELD_ADDR, sample->addr);
    put(table, WEIGHT, fields & (PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_WEIGHT_STRUCT),
        sample->weight);
    put(table, DATA_SRC, fields & PERFRIG_FIELD_DATA_SRC, sample->data_src);
    table->shown.row_count++;
    TRY_ALLOC(!table->failed);
    return NULL;
}

static struct perfrig_error *keep_totals(struct table *table, struct symbol_walk *walk)
{
    struct perfrig_run run = {0};
    VEC(const struct perfrig_event_samples *) events = {0};
    struct perfrig_sample_totals *totals;

    TRY(perf_data_fill_run(replay_recording(walk->replay), &run));
    TRY_ALLOC(totals = arena_copy(&table->arena, run.samples, sizeof(*totals)));
    for (size_t i = 0; i < totals->event_count; i++) {
        struct perfrig_event_samples *event =
            arena_copy(&table->arena, totals->events[i], sizeof(*event));

        TRY_ALLOC(event && (event->name = arena_strdup(&table->arena, event->name)) &&
                  VEC_PUSH(&table->arena, &events, event));
    }
    totals->events = events.items;
    table->shown.totals = totals;
    return NULL;
}

static struct perfrig_error *fill(struct table *table, const char *path, const char *symfs)
{
    CLEANUP(symbol_walk_close) struct symbol_walk walk = {.on_sample = add_row, .context = table};
    string_list warnings = {0};

    TRY(symbol_walk_run(&walk, path, symfs));
    TRY(keep_totals(table, &walk));
    VEC_FOREACH (text, &walk.notices.texts) {
        const char *copy = arena_strdup(&table->arena, *text);

        TRY_ALLOC(copy && VEC_PUSH(&table->arena, &warnings, copy));
    }
    table->shown.warnings = warnings.items;
    table->shown.warning_count = warnings.count;
    table->shown.columns = table->listed;
    for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
        struct column *column = &table->columns[id];

        column->shown = headings[id];
        column->shown.values = column->values;
        column->shown.is_missing = column->is_missing;
        column->shown.labels = column->labels.items;
        column->shown.label_count = column->labels.count;
        if (column->values)
            table->listed[table->shown.column_count++] = &column->shown;
    }
    return NULL;
}

struct perfrig_error *perfrig_columns_load(const char *path, const char *symfs,
                                           const struct perfrig_columns **columns)
{
    struct table *table = calloc(1, sizeof(*table));

    *columns = NULL;
    TRY_ALLOC(table);

    struct perfrig_error *error = without_results(fill(table, path, symfs));
    if (error)
        perfrig_columns_free(&table->shown);
    else
        *columns = &table->shown;
    return error;
}

void perfrig_columns_free(const struct perfrig_columns *columns)
{
    if (!columns)
        return;

    struct table *table = CONTAINER_OF(columns, struct table, shown);
    for (enum column_id id = 0; id < COLUMN_COUNT; id++) {
        free(table->columns[id].values);
        free(table->columns[id].is_missing);
        map_free(&table->columns[id].indices);
    }
    arena_free(&table->arena);
    free(table);
}
