#include "replay/perfdata/perf_data.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>

#include "replay/perfdata/schedule.h"
#include "replay/perfdata/stat_counts.h"

#define PART_LIMIT 65536

struct perf_data {
    struct description description;
    struct notices *notices; /* may be NULL */
    VEC(struct part) parts;
    size_t part_index; /* of the one being read, where they are read in turn */
    uint32_t needs;
    struct record_queue *queue;
    struct perfrig_sample_totals totals;
    struct stat_counts *counts;
    struct schedule schedule;
    bool is_scheduled;
    bool is_exhausted;
    struct perfrig_error *damage;
    struct perfrig_error *feature_damage; /* matters less, and often follows from the other */
};

struct perfrig_error *perf_data_recognise(struct input *input, bool *is_recording)
{
    *is_recording = input->is_directory;
    return input->is_directory ? NULL : header_recognise(input, is_recording);
}

/* Keeps damage for the end, and returns any other error. */
static struct perfrig_error *put_off_damage(struct perf_data *data, struct perfrig_error *error)
{
    if (!error || error->status != PERFRIG_BAD_INPUT)
        return error;
    data->damage = error_worst(data->damage, error);
    return NULL;
}

/* Takes over the input. */
static struct perfrig_error *add_part(struct perf_data *data, struct input *input)
{
    struct part part = {*input, {.end = UINT64_MAX}, .description = &data->description};

    *input = (struct input){0};
    if (VEC_PUSH(NULL, &data->parts, part))
        return NULL;
    part_close(&part);
    return error_no_memory();
}

static struct perfrig_error *open_part(struct perf_data *data, const char *folder, const char *name,
                                       const volatile sig_atomic_t *stop)
{
    const char *path = arena_printf(&data->description.arena, "%s/%s", folder, name);
    CLEANUP(input_close) struct input input = {0};

    TRY_ALLOC(path);
    TRY(input_open(&input, path));
    input.stop = stop;
    return add_part(data, &input);
}

static int is_numbered_part(const struct dirent *entry)
{
    int end = 0;

    sscanf(entry->d_name, "data.%*[0-9]%n", &end);
    return end && !entry->d_name[end];
}

static struct perfrig_error *open_numbered_parts(struct perf_data *data, const char *folder)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_numbered_part, versionsort);
    struct perfrig_error *error = NULL;

    if (count < 0)
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot read %s", folder);
    if (!count || count >= PART_LIMIT)
        error = error_at(error_remedy(error_new(PERFRIG_BAD_INPUT,
                                                "this is only the head of a recording that is a "
                                                "directory, with its samples in data.0 and so on"),
                                      "name that directory"),
                         data->parts.items->input.name);
    for (int i = 0; i < count; free(entries[i++])) {
        /* perf numbers them without gaps, but nothing tells which was the last. */
        if (!data->damage && strtol(entries[i]->d_name + strlen("data."), NULL, 10) != i)
            data->damage =
                error_at(error_remedy(error_new(PERFRIG_BAD_INPUT, "data.%d is missing", i),
                                      "the results hold the records of the other files"),
                         folder);
        if (!error)
            error = open_part(data, folder, entries[i]->d_name, data->parts.items->input.stop);
    }
    return error;
}

static struct perfrig_error *describe(struct perf_data *data)
{
    struct description *description = &data->description;
    struct part *head = data->parts.items;

    description->name = head->input.name;
    TRY(header_read(&head->input, description, &head->extent, &data->feature_damage));
    description->recording.path = head->input.name;
    description->recording.written_unix_ns = head->input.written_unix_ns;

    struct perfrig_error *error = part_read_prelude(head);
    if (!description->events.count)
        return error ? error
                     : input_damage(&head->input, head->input.offset, "no event has been declared");
    if (error)
        data->part_index = 1;
    TRY(put_off_damage(data, error));
    return error_at(description_add_early_features(description), head->input.name);
}

static struct perfrig_error *open_parts(struct perf_data *data, struct input *input)
{
    bool is_directory = input->is_directory;
    char *name = arena_strdup(&data->description.arena, input->name);

    TRY_ALLOC(name);
    if (is_directory)
        TRY(error_remedy(open_part(data, name, "data", input->stop),
                         "a recording that is a directory has a file named data"));
    else
        TRY(add_part(data, input));
    TRY(describe(data));
    if (!data->description.has_parts)
        return NULL;
    return open_numbered_parts(data, is_directory ? name : dirname(name));
}

struct perfrig_error *perf_data_open(struct input *input, struct perf_data **data)
{
    struct perfrig_error *error = error_no_memory();

    if ((*data = calloc(1, sizeof(**data)))) {
        (*data)->description = (struct description){
            .origin = {.hostname = "", .kernel = "", .cpu = "", .arch = "", .tool = "", .rank = -1},
            .command = "",
        };
        error = open_parts(*data, input);
    }
    input_close(input);
    if (error) {
        perf_data_close(*data);
        *data = NULL;
    }
    return error;
}

void perf_data_close(struct perf_data *data)
{
    if (!data)
        return;
    record_queue_close(data->queue);
    stat_counts_close(data->counts);
    schedule_free(&data->schedule);
    VEC_FOREACH (part, &data->parts)
        part_close(part);
    VEC_FREE(&data->parts);
    error_free(data->damage);
    error_free(data->feature_damage);
    arena_free(&data->description.arena);
    free(data);
}

const struct description *perf_data_description(const struct perf_data *data)
{
    return &data->description;
}

static struct perfrig_error *make_schedule(struct perf_data *data)
{
    VEC_FOREACH (part, &data->parts)
        if (!part->input.is_seekable)
            return NULL;
    data->is_scheduled = true;
    for (size_t i = data->part_index; i < data->parts.count; i++)
        TRY(put_off_damage(data, schedule_add_part(&data->schedule, &data->parts.items[i],
                                                   (uint32_t)i, data->queue)));
    schedule_sort(&data->schedule);
    return NULL;
}

static struct perfrig_error *open_queue(struct perf_data *data)
{
    struct description *description = &data->description;
    struct record_source source = {
        .recording = &description->recording,
        .arch = description->origin.arch,
        .is_swapped = description->is_swapped,
        .notices = data->notices,
        .unparsed = &description->unparsed,
    };

    TRY(error_at(record_queue_open(&source, data->needs, &data->queue),
                 data->parts.items->input.name));
    VEC_FOREACH (event, &description->events)
        if ((*event)->attr.flags & PERFRIG_ATTR_WRITE_BACKWARD)
            record_queue_mark_gap(data->queue);
    return NULL;
}

struct perfrig_error *perf_data_start(struct perf_data *data, struct registry *registry,
                                      uint32_t needs)
{
    if (registry) {
        data->notices = registry_services(registry)->notices;
        VEC_FOREACH (part, &data->parts)
            TRY(registry_protect_input(registry, part->input.name));
    }
    data->needs = needs;
    return description_settle(&data->description, registry) ?: open_queue(data);
}

struct perfrig_error *perf_data_choose_run(struct perf_data *data, const struct described_run *run)
{
    record_queue_close(data->queue);
    data->queue = NULL;
    schedule_free(&data->schedule);
    data->schedule = (struct schedule){0};
    data->is_scheduled = data->is_exhausted = false;
    data->part_index = 0;
    data->parts.items->extent.end = run->end;
    part_rewind(data->parts.items, run->entry.offset);
    data->description.recording.start_ns = run->entry.start_ns;
    data->description.recording.end_ns = run->entry.end_ns;
    data->description.unparsed = (struct unparsed_records){0};
    return open_queue(data);
}

/* Sets *has_ended if the part has no more. */
static struct perfrig_error *push_span(struct part *part, struct record_queue *queue,
                                       bool *has_ended)
{
    struct span span;
    size_t used = 0;

    TRY(part_next(part, &span));
    *has_ended = !span.size && !span.ends_round;
    if (span.ends_round)
        record_queue_end_round(queue);
    if (!span.size)
        return NULL;

    struct perfrig_error *error = record_queue_push(queue, span.bytes, span.size, &used);
    return input_locate(&part->input, span.offset + (span.is_inflated ? 0 : used), error);
}

static struct perfrig_error *push_in_turn(struct perf_data *data)
{
    bool has_ended = false;

    if (data->part_index == data->parts.count) {
        data->is_exhausted = true;
        return NULL;
    }

    struct part *part = &data->parts.items[data->part_index];
    struct perfrig_error *error = push_span(part, data->queue, &has_ended);
    if (error || has_ended) {
        if (data->parts.count > 1)
            part_close(part);
        data->part_index++;
    }
    return put_off_damage(data, error);
}

static struct perfrig_error *push_by_schedule(struct perf_data *data)
{
    struct schedule *schedule = &data->schedule;
    struct perfrig_error *error = NULL;

    if (schedule->next < schedule->blocks.count)
        error = schedule_push_next(schedule, data->parts.items, data->queue);
    data->is_exhausted = error || schedule->next == schedule->blocks.count;
    return put_off_damage(data, error);
}

/* Without some of its samples, a recording's totals are too low, so that is damage. */
static struct perfrig_error *tell_of_skipped(struct perf_data *data)
{
    struct notices *notices = data->notices;
    const struct description *description = &data->description;
    struct unparsed_records unparsed = description->unparsed;
    const char *name = description->name;

    if (notices && description->first_text_line)
        notices_warn(notices,
                     "%s: skipped the text between its records, which starts \"%s\"; record "
                     "without 2>&1 to keep it out",
                     name, description->first_text_line);
    if (notices && description->has_trace)
        notices_warn(notices,
                     "%s: skipped its hardware trace, such as Intel PT or Arm SPE, which perfrig "
                     "does not decode; `perf inject --itrace` makes samples of it",
                     name);
    if (unparsed.sample_count)
        return error_at(
            error_remedy(error_new(PERFRIG_BAD_INPUT,
                                   "skipped %" PRIu64
                                   " record%s that cannot be parsed, with %" PRIu64
                                   " sample%s among them",
                                   unparsed.count, unparsed.count == 1 ? "" : "s",
                                   unparsed.sample_count, unparsed.sample_count == 1 ? "" : "s"),
                         "the results hold all the other records"),
            name);
    if (notices && unparsed.count)
        notices_warn(notices,
                     "%s: skipped %" PRIu64
                     " record%s that cannot be parsed, the first of type %" PRIu32
                     "; no sample was among them, but names may be missing",
                     name, unparsed.count, unparsed.count == 1 ? "" : "s", unparsed.first_type);
    return NULL;
}

static struct perfrig_error *take_damage(struct perf_data *data)
{
    struct perfrig_error *damage =
        error_worst(error_worst(data->damage, tell_of_skipped(data)), data->feature_damage);

    data->damage = data->feature_damage = NULL;
    if (!damage || damage->remedy)
        return damage;
    return error_remedy(damage, "the results hold every whole record before that");
}

struct perfrig_error *perf_data_walk(struct perf_data *data, record_visit_fn visit, void *context)
{
    struct record_batch batch;

    /* Only now, so that the sinks can prepare meanwhile. */
    if (record_queue_is_ordered(data->queue))
        TRY(make_schedule(data));
    while (!data->is_exhausted) {
        TRY(data->is_scheduled ? push_by_schedule(data) : push_in_turn(data));
        if (data->is_exhausted)
            record_queue_flush(data->queue);
        for (;;) {
            TRY(record_queue_next(data->queue, &batch));
            if (record_batch_is_empty(&batch))
                break;
            if (!visit(context, &batch))
                return NULL;
        }
    }
    return take_damage(data);
}

struct perfrig_error *perf_data_next_interval(struct perf_data *data,
                                              const struct perfrig_interval **interval)
{
    *interval = NULL;
    if (!data->counts)
        TRY(stat_counts_open(data->parts.items, &data->counts));
    if (!data->damage)
        TRY(put_off_damage(data, stat_counts_next(data->counts, interval)));
    return *interval ? NULL : take_damage(data);
}

void perf_data_before_wait(struct perf_data *data, void (*function)(void *context), void *context)
{
    data->parts.items->input.before_wait = function;
    data->parts.items->input.context = context;
}

struct perfrig_error *perf_data_fill_run(struct perf_data *data, struct perfrig_run *run)
{
    if (data->counts)
        return stat_counts_fill_run(data->counts, run);
    data->totals = *record_queue_totals(data->queue);
    data->totals.unknown_records += data->description.unparsed.count;
    run->samples = &data->totals;
    return NULL;
}
