/* Samples are instants on their threads' tracks; losses are marks on the run's. */
#include <inttypes.h>

#include "common/render/escape.h"
#include "common/try.h"
#include "samples.h"

/* Records that a tool made up for tasks that ran before it have a time of 0. */
static uint64_t run_time(struct trace *trace, uint64_t fields, uint64_t time_ns)
{
    struct trace_run *run = &trace->run;

    if (!(fields & PERFRIG_FIELD_TIME) || !time_ns)
        return run->end_ns;
    if (!run->clock_start_ns)
        run->clock_start_ns = run->recording->start_ns ? run->recording->start_ns : time_ns;
    return time_ns > run->clock_start_ns ? time_ns - run->clock_start_ns : 0;
}

static void add_arguments(struct buffer *text, const struct perfrig_sample *sample, const char *dso)
{
    buffer_puts(text, ",\"args\":{\"period\":");
    buffer_u64(text, sample->period);
    if (sample->fields & PERFRIG_FIELD_CPU) {
        buffer_puts(text, ",\"cpu\":");
        buffer_u64(text, sample->cpu);
    }
    if (sample->fields & PERFRIG_FIELD_IP) {
        buffer_puts(text, ",\"ip\":\"");
        buffer_hex(text, sample->ip);
        buffer_putc(text, '"');
    }
    if (dso) {
        buffer_puts(text, ",\"dso\":");
        escape_json(text, dso);
    }
    buffer_putc(text, '}');
}

struct thread {
    struct pair_key key;
    uint64_t since_ns;
};

static void add_slice(struct trace *trace, const char *name, int32_t pid, int32_t tid,
                      uint64_t start_ns, uint64_t end_ns)
{
    if (end_ns <= start_ns)
        return;
    event_begin(trace, 'X', name, pid, tid, start_ns);
    event_add_microseconds(trace, "dur", end_ns - start_ns);
    buffer_puts(&trace->text, ",\"cat\":\"state\"}");
    trace->run.end_ns = MAX(trace->run.end_ns, end_ns);
}

static struct perfrig_error *add_wait(struct trace *trace, const struct perfrig_sample *sample)
{
    uint64_t left_ns = run_time(trace, sample->fields, sample->time_ns - sample->period);
    uint64_t end_ns = run_time(trace, sample->fields, sample->time_ns);
    uint64_t woken_ns = end_ns - MIN(sample->wait->runnable_ns, end_ns);
    struct perfrig_frame frame = {0};

    trace->run.threads.entry_size = sizeof(struct thread);

    struct thread *thread = pair_map_get(&trace->run.threads, (uint32_t)sample->tid, 0);
    TRY_ALLOC(trace->host, thread);
    /* Two events can take the same wait. */
    if (thread->since_ns == end_ns)
        return NULL;
    thread->since_ns = end_ns;
    if (trace->wants_symbols)
        TRY(trace->host->symbols->leaf(trace->host, sample, &frame));
    add_slice(trace, "running", sample->pid, sample->tid,
              left_ns - MIN(sample->wait->ran_ns, left_ns), left_ns);
    add_slice(trace, frame.symbol ? frame.symbol->name : "[blocked]", sample->pid, sample->tid,
              left_ns, woken_ns);
    add_slice(trace, "[waiting for a CPU]", sample->pid, sample->tid, woken_ns, end_ns);
    return NULL;
}

void trace_end_threads(struct trace *trace, const struct perfrig_time *time)
{
    for (size_t i = 0; time && i < time->thread_count; i++) {
        const struct perfrig_thread_time *each = time->threads[i];
        const struct thread *thread = pair_map_find(&trace->run.threads, (uint32_t)each->tid, 0);

        add_slice(trace, "running", each->pid, each->tid,
                  thread ? thread->since_ns : each->start_ns,
                  each->start_ns + each->running_ns + each->runnable_ns + each->blocked_ns);
    }
}

static struct perfrig_error *add_sample(struct trace *trace, const struct perfrig_sample *sample)
{
    static const struct perfrig_symbol unknown;
    struct perfrig_frame frame = {.symbol = &unknown};
    bool has_task = sample->fields & PERFRIG_FIELD_TID && sample->pid >= 0 && sample->tid >= 0;

    if (trace->wants_symbols && sample->fields & PERFRIG_FIELD_IP)
        TRY(trace->host->symbols->leaf(trace->host, sample, &frame));
    event_begin(trace, 'i', frame.symbol->name ? frame.symbol->name : sample->event->name,
                has_task ? sample->pid : trace->run.pid, has_task ? sample->tid : trace->run.pid,
                run_time(trace, sample->fields, sample->time_ns));
    buffer_puts(&trace->text, ",\"s\":\"t\",\"cat\":");
    escape_json(&trace->text, sample->event->name);
    add_arguments(&trace->text, sample, frame.symbol->dso);
    buffer_putc(&trace->text, '}');
    return NULL;
}

struct perfrig_error *trace_samples(void *self, const struct perfrig_sample *const *samples,
                                    size_t count)
{
    struct trace *trace = self;

    for (size_t i = 0; i < count; i++)
        if (samples[i]->wait)
            TRY(add_wait(trace, samples[i]));
        else if (samples[i]->fields & PERFRIG_FIELD_TIME)
            TRY(add_sample(trace, samples[i]));
        else
            trace->run.untimed++;
    return buffer_write(&trace->text, trace->host);
}

static void add_record(struct trace *trace, const struct perfrig_record *record)
{
    uint64_t time_ns = run_time(trace, record->fields, record->time_ns);
    LOCAL_BUFFER(name);

    switch (record->type) {
    case PERFRIG_RECORD_COMM:
        event_name_task(trace, "thread_name", record->as.comm.pid, record->as.comm.tid,
                        record->as.comm.name);
        if (record->as.comm.pid == record->as.comm.tid)
            event_name_task(trace, "process_name", record->as.comm.pid, record->as.comm.tid,
                            record->as.comm.name);
        break;
    case PERFRIG_RECORD_LOST:
    case PERFRIG_RECORD_LOST_SAMPLES:
        buffer_printf(&name, "%" PRIu64 " lost", record->as.lost.count);
        event_mark(trace, buffer_text(&name), time_ns);
        break;
    case PERFRIG_RECORD_THROTTLE:
        event_mark(trace, "throttled", time_ns);
        break;
    }
    trace->text.failed |= name.failed;
}

struct perfrig_error *trace_records(void *self, const struct perfrig_record *const *records,
                                    size_t count)
{
    struct trace *trace = self;

    for (size_t i = 0; i < count; i++)
        add_record(trace, records[i]);
    return buffer_write(&trace->text, trace->host);
}
