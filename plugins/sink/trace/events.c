#include "events.h"
#include "common/render/escape.h"

void event_add_microseconds(struct trace *trace, const char *key, uint64_t nanoseconds)
{
    unsigned rest = nanoseconds % 1000;
    char fraction[] = {'.', '0' + rest / 100, '0' + rest / 10 % 10, '0' + rest % 10};

    buffer_puts(&trace->text, ",\"");
    buffer_puts(&trace->text, key);
    buffer_puts(&trace->text, "\":");
    buffer_u64(&trace->text, nanoseconds / 1000);
    buffer_append(&trace->text, fraction, sizeof(fraction));
}

void event_begin(struct trace *trace, char phase, const char *name, int32_t pid, int32_t tid,
                 uint64_t time_ns)
{
    struct buffer *text = &trace->text;

    buffer_puts(text, trace->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    buffer_putc(text, phase);
    buffer_puts(text, "\",\"name\":");
    escape_json(text, name);
    buffer_puts(text, ",\"pid\":");
    buffer_i64(text, pid);
    buffer_puts(text, ",\"tid\":");
    buffer_i64(text, tid);
    event_add_microseconds(trace, "ts", trace->offset_ns + time_ns);
    trace->has_events = true;
    if (time_ns > trace->run.end_ns)
        trace->run.end_ns = time_ns;
}

void event_name_task(struct trace *trace, const char *kind, int32_t pid, int32_t tid,
                     const char *name)
{
    event_begin(trace, 'M', kind, pid, tid, 0);
    buffer_puts(&trace->text, ",\"args\":{\"name\":");
    escape_json(&trace->text, name);
    buffer_puts(&trace->text, "}}");
}

void event_mark(struct trace *trace, const char *name, uint64_t time_ns)
{
    event_begin(trace, 'i', name, trace->run.pid, trace->run.pid, time_ns);
    buffer_puts(&trace->text, ",\"s\":\"p\"}");
}
