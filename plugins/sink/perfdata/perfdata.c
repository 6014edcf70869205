/* A recording that perf and `perfrig report` read. */
#include <stdlib.h>

#include "common/entry.h"
#include "common/try.h"
#include "file.h"
#include "wire.h"

#define ANY_ID (PERFRIG_FIELD_ID | PERFRIG_FIELD_IDENTIFIER)

struct perfdata {
    struct file file;
    uint64_t last_time_ns;
};

static struct perfrig_error *perfdata_open(const struct perfrig_host *host, void **self)
{
    struct perfdata *perfdata = calloc(1, sizeof(*perfdata));

    TRY_ALLOC(host, perfdata);
    perfdata->file.host = host;
    *self = perfdata;
    return NULL;
}

static void perfdata_close(void *self)
{
    struct perfdata *perfdata = self;

    file_reset(&perfdata->file);
    free(perfdata);
}

static uint32_t perfdata_needs(void *self)
{
    (void)self;
    return PERFRIG_NEED_RAW | PERFRIG_NEED_TIME_ORDER;
}

static struct perfrig_error *perfdata_begin(void *self, const struct perfrig_results *results)
{
    struct file *file = &((struct perfdata *)self)->file;
    const struct perfrig_host *host = file->host;

    if (host->output->info(host)->is_terminal)
        return host->error(host, PERFRIG_BAD_INPUT, "name a file, as in -o perfdata:perf.data",
                           "a recording is not text, and its output is a terminal");
    file_reset(file);
    sections_describe_origin(&file->sections, results);
    for (size_t i = 0; i < results->workload_count; i++)
        TRY_ALLOC(host, names_add(&file->labels, results->workloads[i]->label) != NO_NAME);
    return NULL;
}

static void warn_of_totals_by_thread(const struct file *file)
{
    for (size_t i = 0; i < file->events.count; i++) {
        const struct perfrig_attr *attr = &file->events.items[i].attr;

        if (attr->sample_type & PERFRIG_FIELD_READ && attr->flags & PERFRIG_ATTR_INHERIT)
            file->host->warn(
                file->host,
                "the recording holds each thread's own readings, which perf 6.1 subtracts from one "
                "another; read it with `perfrig report`, or sample by = leader");
    }
}

/* A dump's samples are then older than those that were streamed before it. */
static bool mixes_dumps_into_stream(const struct perfrig_recording *recording)
{
    bool has_dumps = false, has_stream = false;

    for (size_t i = 0; i < recording->event_count; i++) {
        const struct perfrig_attr *attr = recording->events[i]->attr;

        has_dumps |= attr->sample_period && attr->flags & PERFRIG_ATTR_WRITE_BACKWARD;
        has_stream |= attr->sample_period && !(attr->flags & PERFRIG_ATTR_WRITE_BACKWARD);
    }
    return has_dumps && has_stream;
}

static struct perfrig_error *perfdata_begin_run(void *self, const struct perfrig_run *run,
                                                const struct perfrig_recording *recording)
{
    struct file *file = &((struct perfdata *)self)->file;
    const struct perfrig_host *host = file->host;

    (void)run;
    if (!recording || !recording->event_count)
        return host->error(host, PERFRIG_BAD_INPUT,
                           "sample an event, as with -e cpu-clock:S or a [sampling] section",
                           "there are no samples to write, only counts");
    TRY_ALLOC(host, events_begin_run(&file->events, recording));
    file->has_late_records |= mixes_dumps_into_stream(recording);
    warn_of_totals_by_thread(file);
    sections_describe_recording(&file->sections, recording);
    TRY(file_declare_events(file));
    host->output->flush(host);
    return NULL;
}

static const struct run_event *run_event_of(const struct file *file,
                                            const struct perfrig_sampled_event *event)
{
    return &file->events.of_run[event->index];
}

static void count_sample(struct file *file, const struct perfrig_sampled_event *event)
{
    struct file_event *items = file->events.items;

    items[items[run_event_of(file, event)->index].leader].samples++;
}

static struct perfrig_error *keep_encoded(struct file *file, size_t size)
{
    if (!size)
        return file->host->error(file->host, PERFRIG_SYSTEM_ERROR, NULL,
                                 "a record is too long for perf.data");
    buffer_set_length(&file->bytes, file->bytes.length + size);
    return NULL;
}

static struct perfrig_error *put_record(struct perfdata *perfdata, struct perfrig_record record)
{
    struct file *file = &perfdata->file;
    const struct perfrig_host *host = file->host;
    char *room = buffer_room(&file->bytes, PERFRIG_RECORD_MAX_SIZE);
    /* perf reads a record without an id by the first attr. */
    size_t index = record.id ? run_event_of(file, record.event)->index : 0;

    TRY_ALLOC(host, room);
    if (!(record.fields & PERFRIG_FIELD_TIME))
        record.time_ns = perfdata->last_time_ns;
    return keep_encoded(file, host->records->encode_record(host, &file->events.items[index].attr,
                                                           &record, sizeof(record), room,
                                                           PERFRIG_RECORD_MAX_SIZE));
}

/* A loss of no samples means nothing to perf, and tells perfrig to give this one no deltas. */
static struct perfrig_error *put_break(struct perfdata *perfdata,
                                       const struct perfrig_sample *sample)
{
    return put_record(perfdata, (struct perfrig_record){
                                    .event = sample->event,
                                    .type = PERFRIG_RECORD_LOST_SAMPLES,
                                    .id = sample->id,
                                    .pid = sample->pid,
                                    .tid = sample->tid,
                                    .cpu = sample->cpu,
                                });
}

/*
 * perf's total of lost samples comes from these alone. Without a time, and for an attr that counts
 * its losses, they only say again what a LOST record did.
 */
static struct perfrig_error *restate_loss(struct perfdata *perfdata,
                                          const struct perfrig_sampled_event *event, uint64_t id,
                                          uint64_t count)
{
    if (!event || !id || !count || !(event->attr->read_format & PERFRIG_READ_LOST))
        return NULL;
    return put_record(perfdata, (struct perfrig_record){
                                    .event = event,
                                    .type = PERFRIG_RECORD_LOST_SAMPLES,
                                    .fields = PERFRIG_FIELD_TIME,
                                    .id = id,
                                    .as.lost.count = count,
                                });
}

static struct perfrig_error *put_sample(struct perfdata *perfdata,
                                        const struct perfrig_sample *sample)
{
    struct file *file = &perfdata->file;
    const struct perfrig_host *host = file->host;
    const struct run_event *event = run_event_of(file, sample->event);
    struct perfrig_sample identified, summed;

    if (!(sample->fields & ANY_ID) && file->events.count > 1) {
        identified = *sample;
        identified.id = event->first_id;
        sample = &identified;
    }
    perfdata->last_time_ns = sample->time_ns;
    if (file->events.has_parts)
        count_sample(file, sample->event);
    if (sample->value_count && !(sample->flags & PERFRIG_SAMPLE_HAS_DELTAS))
        TRY(put_break(perfdata, sample));
    if (sample->value_count && event->replaces_totals) {
        summed = *sample;
        TRY_ALLOC(host, summed.values = totals_advance(&file->totals, sample));
        sample = &summed;
    }

    char *room = buffer_room(&file->bytes, PERFRIG_RECORD_MAX_SIZE);
    TRY_ALLOC(host, room);
    return keep_encoded(
        file, host->records->encode_sample(host, &file->events.items[event->index].attr, sample,
                                           sizeof(*sample), room, PERFRIG_RECORD_MAX_SIZE));
}

static struct perfrig_error *
perfdata_samples(void *self, const struct perfrig_sample *const *samples, size_t count)
{
    struct perfdata *perfdata = self;

    TRY(file_declare_events(&perfdata->file));
    for (size_t i = 0; i < count; i++)
        TRY(put_sample(perfdata, samples[i]));
    return file_write_records(&perfdata->file);
}

static struct perfrig_error *
perfdata_records(void *self, const struct perfrig_record *const *records, size_t count)
{
    struct perfdata *perfdata = self;

    TRY(file_declare_events(&perfdata->file));
    for (size_t i = 0; i < count; i++) {
        const struct perfrig_record *record = records[i];

        /* These point into AUX traces, which are not kept. */
        if (record->type != PERFRIG_RECORD_AUX)
            TRY(put_record(perfdata, *record));
        if (record->type == PERFRIG_RECORD_LOST)
            TRY(restate_loss(perfdata, record->event, record->id ?: record->as.lost.id,
                             record->as.lost.count));
    }
    return file_write_records(&perfdata->file);
}

static const struct perfrig_sampled_event *event_with_id(const struct perfrig_recording *recording,
                                                         uint64_t id)
{
    for (size_t i = 0; i < recording->event_count; i++)
        for (size_t k = 0; k < recording->events[i]->id_count; k++)
            if (recording->events[i]->ids[k] == id)
                return recording->events[i];
    return NULL;
}

static struct perfrig_error *perfdata_raw(void *self, const void *bytes, size_t size)
{
    struct file *file = &((struct perfdata *)self)->file;
    const struct perfrig_sampled_event *event = NULL;
    uint64_t event_id = 0;

    TRY(file_declare_events(file));
    file_write_raw(file, bytes, size);
    for (const char *at = bytes, *end = at + size; at < end;) {
        const struct record_header *header = (const void *)at;
        const uint64_t *body = (const void *)(header + 1);

        if (header->type == PERFRIG_RECORD_LOST)
            TRY(restate_loss(self, event_with_id(file->events.recording, body[0]), body[0],
                             body[1]));
        /* With several events, a sample starts with its id. A ring has long runs of the same. */
        if (file->events.has_parts && header->type == PERFRIG_RECORD_SAMPLE) {
            if (body[0] != event_id)
                event = event_with_id(file->events.recording, event_id = body[0]);
            if (event)
                count_sample(file, event);
        }
        at += header->size;
    }
    return NULL;
}

static struct perfrig_error *perfdata_end_round(void *self)
{
    return file_end_round(&((struct perfdata *)self)->file);
}

static struct perfrig_error *perfdata_end_run(void *self, const struct perfrig_run *run)
{
    file_end_run(&((struct perfdata *)self)->file, run);
    return NULL;
}

static struct perfrig_error *perfdata_end(void *self, const struct perfrig_results *results)
{
    (void)results;
    return file_finish(&((struct perfdata *)self)->file);
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_STREAM,
    .default_path = "perf.data",
    .needs = perfdata_needs,
    .begin = perfdata_begin,
    .begin_run = perfdata_begin_run,
    .samples = perfdata_samples,
    .records = perfdata_records,
    .end_run = perfdata_end_run,
    .end = perfdata_end,
    .raw = perfdata_raw,
    .end_round = perfdata_end_round,
};

PLUGIN_ENTRY(SINK, .name = "perfdata",
             .description = "samples as a perf.data file, which perf and `perfrig report` read",
             .open = perfdata_open, .close = perfdata_close, .sink = &sink)
