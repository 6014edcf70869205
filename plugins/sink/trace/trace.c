/* Intervals and samples on a timeline. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/entry.h"
#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/try.h"
#include "counters.h"
#include "samples.h"

#define FIRST_MADE_UP_PID 10000000 /* Linux stops at 2^22 */

static struct perfrig_error *trace_open(const struct perfrig_host *host, void **self)
{
    struct trace *trace = calloc(1, sizeof(*trace));

    TRY_ALLOC(host, trace);
    trace->host = host;
    trace->wants_symbols = host->option_number(host, "symbols");
    *self = trace;
    return NULL;
}

static void forget_run(struct trace *trace)
{
    names_free(&trace->run.counters);
    names_free(&trace->run.scaled);
    pair_map_free(&trace->run.threads);
    trace->run = (struct trace_run){0};
}

static void trace_close(void *self)
{
    struct trace *trace = self;

    forget_run(trace);
    names_free(&trace->workloads);
    buffer_free(&trace->text);
    free(trace);
}

static uint32_t trace_needs(void *self)
{
    const struct trace *trace = self;

    return PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS | PERFRIG_NEED_TIME_ORDER |
           PERFRIG_NEED_WAITS | (trace->wants_symbols ? PERFRIG_NEED_SYMBOLS : 0);
}

static struct perfrig_error *trace_begin(void *self, const struct perfrig_results *results)
{
    struct trace *trace = self;

    (void)results;
    buffer_puts(&trace->text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    return NULL;
}

static struct perfrig_error *trace_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording)
{
    struct trace *trace = self;
    size_t known = trace->workloads.count;
    LOCAL_BUFFER(name);

    trace->run.recording = recording;
    buffer_printf(&name, "perfrig: %s", run->workload);
    if (run->rank >= 0)
        buffer_printf(&name, ", rank %d", run->rank);
    size_t index = names_add(&trace->workloads, buffer_text(&name));
    TRY_ALLOC(trace->host, !name.failed && index != NO_NAME);
    trace->run.pid = FIRST_MADE_UP_PID + (int32_t)index;
    if (index == known)
        event_name_task(trace, "process_name", trace->run.pid, trace->run.pid, buffer_text(&name));
    return NULL;
}

static void add_run_arguments(struct buffer *text, const struct perfrig_run *run)
{
    LOCAL_BUFFER(fault);

    buffer_printf(text, ",\"args\":{\"repeat\":%u", run->repeat);
    if (run->samples)
        buffer_printf(text, ",\"samples\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"throttled\":%" PRIu64,
                      run->samples->count, run->samples->lost, run->samples->throttled);
    if (run_went_wrong(run)) {
        add_run_fault(&fault, run);
        buffer_puts(text, ",\"fault\":");
        escape_json(text, buffer_text(&fault));
    }
    buffer_putc(text, '}');
    text->failed |= fault.failed;
}

static struct perfrig_error *trace_end_run(void *self, const struct perfrig_run *run)
{
    struct trace *trace = self;

    trace_end_counters(trace);
    trace_end_threads(trace, run->time);
    uint64_t length_ns = run->wall_ns > trace->run.end_ns ? run->wall_ns : trace->run.end_ns;
    event_begin(trace, 'X', run->workload, trace->run.pid, trace->run.pid, 0);
    event_add_microseconds(trace, "dur", length_ns);
    add_run_arguments(&trace->text, run);
    buffer_putc(&trace->text, '}');
    if (trace->run.untimed)
        trace->host->warn(trace->host,
                          "%" PRIu64 " samples have no time, so the trace leaves them out",
                          trace->run.untimed);
    /* One more, so that the closing 0 of a track comes before the next run's first value. */
    trace->offset_ns += length_ns + 1;
    forget_run(trace);
    return buffer_write(&trace->text, trace->host);
}

static struct perfrig_error *trace_end(void *self, const struct perfrig_results *results)
{
    struct trace *trace = self;

    buffer_puts(&trace->text, "\n],\"otherData\":{\"tool\":");
    escape_json(&trace->text, results->origin->tool);
    buffer_puts(&trace->text, ",\"hostname\":");
    escape_json(&trace->text, results->origin->hostname);
    buffer_printf(&trace->text, ",\"complete\":%s}}\n", results->complete ? "true" : "false");
    return buffer_write(&trace->text, trace->host);
}

static const struct perfrig_option options[] = {
    {
        .name = "symbols",
        .help = "name each sample after its function",
        .fallback = "yes",
        .type = PERFRIG_OPTION_BOOL,
    },
    {0},
};

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .needs = trace_needs,
    .begin = trace_begin,
    .begin_run = trace_begin_run,
    .interval = trace_interval,
    .samples = trace_samples,
    .records = trace_records,
    .end_run = trace_end_run,
    .end = trace_end,
};

PLUGIN_ENTRY(
    SINK, .name = "trace",
    .description = "intervals and samples on a timeline, as Chrome trace JSON for Perfetto",
    .options = options, .open = trace_open, .close = trace_close, .sink = &sink)
