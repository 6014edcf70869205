#include "slices.h"

#include <sys/param.h>

#include "common/try.h"

#define NARROWEST_NS 125000 /* doubles to whole milliseconds */
#define MOST_SLICES 256
#define MOST_CELLS (1 << 20) /* of a series, in memory */

struct slices *slicer_find(const struct slicer *slicer, const struct profile_series *series)
{
    return (struct slices *)(void *)slicer->by_series.data + series->index;
}

struct perfrig_error *slicer_begin_run(struct slicer *slicer, const struct profile *profile)
{
    slicer->run_number++;
    slicer->start_ns = 0;
    for (size_t i = 0; i < profile->series_of_event.count; i++) {
        const struct profile_series *series = profile->series_of_event.items[i];

        if (!series)
            continue;

        struct slices *slices = buffer_element(&slicer->by_series, series->index, sizeof(*slices));
        TRY_ALLOC(profile->host, slices);
        if (!slices->runs)
            *slices = (struct slices){PAIR_MAP_OF(struct cell), PAIR_MAP_OF(struct sampled_thread),
                                      PAIR_MAP_OF(struct source_line), .width_ns = NARROWEST_NS};
        slices->runs += slices->last_run != slicer->run_number;
        slices->last_run = slicer->run_number;
        slices->lacks_times |=
            !(profile->recording->events[i]->attr->sample_type & PERFRIG_FIELD_TIME);
    }
    return NULL;
}

static uint64_t time_of(const struct slicer *slicer, const struct perfrig_sample *sample)
{
    return sample->fields & PERFRIG_FIELD_TIME
               ? sample->time_ns - MIN(slicer->start_ns, sample->time_ns)
               : 0;
}

/*
 * The profile joins samples that differ only in time. So it gets them a stretch at a time, each
 * of which lies within one slice of any series that reaches so far.
 */
struct perfrig_error *slicer_add(struct slicer *slicer, struct profile *profile,
                                 const struct perfrig_sample *const *samples, size_t count)
{
    if (count && !slicer->start_ns)
        slicer->start_ns = profile->recording->start_ns ?: samples[0]->time_ns;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t time_ns = time_of(slicer, samples[first]), width_ns = NARROWEST_NS;

        while (time_ns / MOST_SLICES >= width_ns)
            width_ns *= 2;
        profile->label = time_ns - time_ns % width_ns;
        for (end++; end < count; end++) {
            time_ns = time_of(slicer, samples[end]);
            if (time_ns < profile->label || time_ns - profile->label >= width_ns)
                break;
        }
        TRY(profile_add(profile, samples + first, end - first));
    }
    return NULL;
}

static bool add_cell(struct pair_map *cells, struct cell cell)
{
    struct cell *sum = pair_map_get(cells, cell.key.a, cell.key.b);

    if (sum) {
        sum->samples += cell.samples;
        sum->weight += cell.weight;
    }
    return sum;
}

static bool double_width(struct slices *slices)
{
    struct pair_map old = slices->cells;
    bool is_whole = true;

    slices->cells = PAIR_MAP_OF(struct cell);
    for (size_t i = 0; is_whole && i < old.count; i++) {
        struct cell cell = *(struct cell *)pair_map_at(&old, i);

        cell.slice /= 2;
        is_whole = add_cell(&slices->cells, cell);
    }
    pair_map_free(&old);
    slices->width_ns *= 2;
    slices->count = (slices->count + 1) / 2;
    return is_whole;
}

static struct sampled_thread *thread_of(struct pair_map *threads, const char *comm, int32_t tid)
{
    struct sampled_thread *thread = pair_map_find(threads, (uintptr_t)comm, (uint32_t)tid);

    if (thread)
        return thread;
    tid = threads->count < MOST_THREADS ? tid : OTHER_THREADS;
    if ((thread = pair_map_get(threads, (uintptr_t)comm, (uint32_t)tid))) {
        thread->comm = comm;
        thread->tid = tid;
    }
    return thread;
}

static struct perfrig_error *find_line(struct pair_map *lines, const struct perfrig_host *host,
                                       const struct profile_stack *stack, uint32_t *number)
{
    const struct perfrig_location *location = stack->location;

    /* Where inlined functions are not shown, their code counts at the line of their call. */
    if (!location && (stack->leaf->symbol->flags & PERFRIG_SYMBOL_HAS_LINES)) {
        size_t count = 0;

        TRY(host->symbols->locations(host, stack->leaf, &location, &count));
        location += count - 1;
    }
    if (!location || !location->file)
        return NULL;

    struct source_line *line = pair_map_get(lines, (uintptr_t)location->file, location->line);
    TRY_ALLOC(host, line);
    line->file = location->file;
    line->line = location->line;
    *number = (uint32_t)pair_map_index(lines, line) + 1;
    return NULL;
}

struct perfrig_error *slicer_add_stack(struct slicer *slicer, const struct perfrig_host *host,
                                       const struct profile_stack *stack)
{
    struct slices *slices = slicer_find(slicer, stack->series);
    struct sampled_thread *thread = thread_of(&slices->threads, stack->comm, stack->tid);
    struct cell cell = {.samples = stack->samples, .weight = stack->weight};

    TRY_ALLOC(host, thread);
    TRY(find_line(&slices->lines, host, stack, &cell.line));
    while (stack->label / MOST_SLICES >= slices->width_ns ||
           (slices->cells.count >= MOST_CELLS && slices->count > 1))
        TRY_ALLOC(host, double_width(slices));
    cell.node = stack->node->index;
    cell.thread = (uint32_t)pair_map_index(&slices->threads, thread);
    cell.slice = (uint32_t)(stack->label / slices->width_ns);
    slices->count = MAX(slices->count, cell.slice + 1);
    TRY_ALLOC(host, add_cell(&slices->cells, cell));
    return NULL;
}

void slicer_free(struct slicer *slicer)
{
    struct slices *all = (void *)slicer->by_series.data;

    for (size_t i = 0; i < slicer->by_series.length / sizeof(*all); i++) {
        pair_map_free(&all[i].cells);
        pair_map_free(&all[i].threads);
        pair_map_free(&all[i].lines);
    }
    buffer_free(&slicer->by_series);
}
