/* A recording that perf and `perfrig report` read. */
#include <stdlib.h>

#include "common/try.h"
#include "file.h"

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

static struct perfrig_error *keep_encoded(struct file *file, size_t size)
{
    if (!size)
        return file->host->error(file->host, PERFRIG_SYSTEM_ERROR, NULL,
                                 "a record is too long for perf.data");
    file->bytes.length += size;
    return NULL;
}

static struct perfrig_error *put_record(struct perfdata *perfdata, struct perfrig_record record)
{
    struct file *file = &perfdata->file;
    const struct perfrig_host *host = file->host;
    char *room = text_room(&file->bytes, PERFRIG_RECORD_MAX_SIZE);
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
    if (sample->value_count && !(sample->flags & PERFRIG_SAMPLE_HAS_DELTAS))
        TRY(put_break(perfdata, sample));
    if (sample->value_count && event->replaces_totals) {
        summed = *sample;
        TRY_ALLOC(host, summed.values = totals_advance(&file->totals, sample));
        sample = &summed;
    }

    char *room = text_room(&file->bytes, PERFRIG_RECORD_MAX_SIZE);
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
    for (size_t i = 0; i < count; i++)
        /* These point into AUX traces, which are not kept. */
        if (records[i]->type != PERFRIG_RECORD_AUX)
            TRY(put_record(perfdata, *records[i]));
    return file_write_records(&perfdata->file);
}

static struct perfrig_error *perfdata_raw(void *self, const void *bytes, size_t size)
{
    struct file *file = &((struct perfdata *)self)->file;

    TRY(file_declare_events(file));
    file_write_raw(file, bytes, size);
    return NULL;
}

static struct perfrig_error *perfdata_end_round(void *self)
{
    return file_end_round(&((struct perfdata *)self)->file);
}

static struct perfrig_error *perfdata_end(void *self, const struct perfrig_results *results)
{
    (void)results;
    return file_finish(&((struct perfdata *)self)->file);
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_sink sink = {
        .size = sizeof(sink),
        .flags = PERFRIG_SINK_STREAM,
        .default_path = "perf.data",
        .needs = perfdata_needs,
        .begin = perfdata_begin,
        .begin_run = perfdata_begin_run,
        .samples = perfdata_samples,
        .records = perfdata_records,
        .end = perfdata_end,
        .raw = perfdata_raw,
        .end_round = perfdata_end_round,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_SINK),
        .name = "perfdata",
        .version = PERFRIG_VERSION,
        .description = "samples as a perf.data file, which perf and `perfrig report` read",
        .open = perfdata_open,
        .close = perfdata_close,
        .sink = &sink,
    };

    return &plugin;
}
