/* Everything as it happens, one JSON object a line; see docs/reference/recordings.md. */
#include <stdlib.h>

#include "common/entry.h"
#include "common/results/items.h"
#include "common/try.h"
#include "members.h"
#include "sample_line.h"

struct jsonl {
    const struct perfrig_host *host;
    struct sample_writer writer;
    struct buffer text;
    json_t *run; /* the members that say which run a line is of */
};

static struct perfrig_error *jsonl_open(const struct perfrig_host *host, void **self)
{
    struct jsonl *jsonl = calloc(1, sizeof(*jsonl));

    TRY_ALLOC(host, jsonl);
    jsonl->host = jsonl->writer.host = host;
    jsonl->writer.with_symbols = host->option_number(host, "symbols");
    jsonl->writer.with_inlined = host->option_number(host, "inline");
    jsonl->writer.with_payloads = host->option_number(host, "payloads");
    *self = jsonl;
    return NULL;
}

static void forget_run(struct jsonl *jsonl)
{
    sample_writer_reset(&jsonl->writer);
    json_decref(jsonl->run);
    jsonl->run = NULL;
}

static void jsonl_close(void *self)
{
    struct jsonl *jsonl = self;

    forget_run(jsonl);
    buffer_free(&jsonl->text);
    free(jsonl);
}

static uint32_t jsonl_needs(void *self)
{
    const struct jsonl *jsonl = self;

    return PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS | PERFRIG_NEED_TIME_ORDER |
           (jsonl->writer.with_symbols ? PERFRIG_NEED_SYMBOLS : 0);
}

/* Writes the members of both objects, and takes them over. */
static struct perfrig_error *put_line(struct jsonl *jsonl, const char *type, json_t *context,
                                      json_t *item)
{
    json_t *line = json_pack("{ss}", "type", type);
    int failed = json_object_update_new(line, context) | json_object_update_new(line, item);

    value_format(&jsonl->text, line);
    buffer_putc(&jsonl->text, '\n');
    TRY_ALLOC(jsonl->host, !failed);
    return buffer_write(&jsonl->text, jsonl->host);
}

static struct perfrig_error *put_run_line(struct jsonl *jsonl, const char *type, json_t *item)
{
    return put_line(jsonl, type, json_incref(jsonl->run), item);
}

static json_t *object_of(const char *key, json_t *value)
{
    json_t *object = json_object();

    value_set(&object, key, value);
    return object;
}

static struct perfrig_error *jsonl_begin(void *self, const struct perfrig_results *results)
{
    struct jsonl *jsonl = self;
    struct perfrig_origin origin = *results->origin;

    jsonl->writer.architecture = architecture_named(origin.arch);
    /* Each run's lines name their own rank. */
    origin.rank = -1;
    origin.rank_count = 0;
    origin.launch = NULL;
    return put_line(jsonl, "begin", json_object(), item_json(&origin_type, &origin));
}

static struct perfrig_error *jsonl_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording)
{
    struct jsonl *jsonl = self;

    forget_run(jsonl);
    jsonl->run = object_of("workload", value_text(run->workload));
    value_set(&jsonl->run, "repeat", json_integer(run->repeat));
    if (run->rank >= 0)
        value_set(&jsonl->run, "rank", json_integer(run->rank));
    for (size_t i = 0; recording && i < recording->event_count; i++)
        if (has_tracepoint_data(recording->events[i])) {
            TRY(tracepoints_open(jsonl->host, recording, &jsonl->writer.tracepoints));
            break;
        }
    return put_run_line(jsonl, "begin_run", json_object());
}

static struct perfrig_error *jsonl_interval(void *self, const struct perfrig_interval *interval)
{
    return put_run_line(self, "interval", item_json(&interval_type, interval));
}

static struct perfrig_error *jsonl_dump(void *self, const struct perfrig_dump *dump)
{
    json_t *item = object_of("number", value_u64(dump->number));

    value_set(&item, "cause", value_text(dump->cause));
    value_set(&item, "time_ns", value_u64(dump->time_ns));
    return put_run_line(self, "dump", item);
}

static struct perfrig_error *jsonl_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count)
{
    struct jsonl *jsonl = self;

    for (size_t i = 0; i < count; i++)
        TRY(add_sample_line(&jsonl->text, &jsonl->writer, samples[i]));
    return buffer_write(&jsonl->text, jsonl->host);
}

static void add_record_line(struct buffer *text, const struct perfrig_record *record)
{
    bool has_time = record->fields & PERFRIG_FIELD_TIME && record->time_ns;

    switch (record->type) {
    case PERFRIG_RECORD_LOST:
    case PERFRIG_RECORD_LOST_SAMPLES:
        add_number(text, "{\"type\":\"lost\"" KEY("count"), record->as.lost.count);
        if (has_time)
            add_number(text, KEY("time_ns"), record->time_ns);
        break;
    case PERFRIG_RECORD_THROTTLE:
    case PERFRIG_RECORD_UNTHROTTLE:
        add_string(text, "{\"type\":",
                   record->type == PERFRIG_RECORD_THROTTLE ? "throttle" : "unthrottle");
        add_number(text, KEY("time_ns"), record->as.throttle.time_ns);
        break;
    case PERFRIG_RECORD_SWITCH:
    case PERFRIG_RECORD_SWITCH_CPU_WIDE:
        if (!has_time)
            return;
        add_string(text, "{\"type\":\"switch\"" KEY("direction"),
                   record->misc & PERFRIG_MISC_SWITCH_OUT ? "out" : "in");
        if (record->misc & PERFRIG_MISC_SWITCH_OUT)
            buffer_puts(text, record->misc & PERFRIG_MISC_SWITCH_PREEMPTED
                                  ? KEY("preempted") "true"
                                  : KEY("preempted") "false");
        add_signed(text, KEY("pid"), record->pid);
        add_signed(text, KEY("tid"), record->tid);
        add_number(text, KEY("time_ns"), record->time_ns);
        break;
    default:
        return;
    }
    add_string(text, KEY("event"), record->event->name);
    if (has_time && record->fields & PERFRIG_FIELD_CPU && record->cpu != UINT32_MAX)
        add_signed(text, KEY("cpu"), (int32_t)record->cpu);
    buffer_puts(text, "}\n");
}

static struct perfrig_error *jsonl_records(void *self, const struct perfrig_record *const *records,
                                           size_t count)
{
    struct jsonl *jsonl = self;

    for (size_t i = 0; i < count; i++)
        add_record_line(&jsonl->text, records[i]);
    return buffer_write(&jsonl->text, jsonl->host);
}

static struct perfrig_error *jsonl_end_run(void *self, const struct perfrig_run *run)
{
    return put_run_line(self, "end_run", item_json(&run_type, run));
}

static struct perfrig_error *put_summaries(struct jsonl *jsonl,
                                           const struct perfrig_workload *workload)
{
    for (size_t i = 0; i < workload->summary_count; i++)
        TRY(put_line(jsonl, "summary", object_of("workload", value_text(workload->label)),
                     item_json(&summary_type, workload->summaries[i])));
    for (size_t i = 0; i < workload->spread_count; i++)
        TRY(put_line(jsonl, "spread", object_of("workload", value_text(workload->label)),
                     item_json(&spread_type, workload->spreads[i])));
    return NULL;
}

static struct perfrig_error *jsonl_end(void *self, const struct perfrig_results *results)
{
    struct jsonl *jsonl = self;

    for (size_t i = 0; i < results->workload_count; i++)
        TRY(put_summaries(jsonl, results->workloads[i]));
    for (size_t i = 0; i < results->check_count; i++)
        TRY(put_line(jsonl, "check", json_object(), item_json(&check_type, results->checks[i])));

    json_t *item = object_of("complete", json_boolean(results->complete));
    json_t *warnings = json_array();
    for (size_t i = 0; i < results->warning_count; i++)
        value_append(&warnings, value_text(results->warnings[i]));
    value_set(&item, "warnings", warnings);
    return put_line(jsonl, "end", json_object(), item);
}

static const struct perfrig_option options[] = {
    {
        .name = "symbols",
        .help = "add each sample's task name, file and function",
        .fallback = "no",
        .type = PERFRIG_OPTION_BOOL,
    },
    {
        .name = "inline",
        .help = "with symbols, add the line and the functions that were inlined there",
        .fallback = "yes",
        .type = PERFRIG_OPTION_BOOL,
    },
    {
        .name = "payloads",
        .help = "add each sample's raw, stack and AUX bytes, in hexadecimal",
        .fallback = "no",
        .type = PERFRIG_OPTION_BOOL,
    },
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_STREAM | PERFRIG_SINK_APPENDABLE,
    .needs = jsonl_needs,
    .begin = jsonl_begin,
    .begin_run = jsonl_begin_run,
    .interval = jsonl_interval,
    .dump = jsonl_dump,
    .samples = jsonl_samples,
    .records = jsonl_records,
    .end_run = jsonl_end_run,
    .end = jsonl_end,
};

PLUGIN_ENTRY(SINK, .name = "jsonl",
             .description = "intervals, samples and totals as they come, one JSON object a line",
             .options = options, .open = jsonl_open, .close = jsonl_close, .sink = &sink)
