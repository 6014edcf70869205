#include "stream/threads/wait_sources.h"

#include <linux/perf_event.h>
#include <stdio.h>

#define LONGEST_FORMAT 4096
/* In tracing data: after its magic number and version. */
#define BYTE_ORDER_AT 14

static const struct {
    const char *name;
    enum source_kind kind;
    const char *fields[3];
} tracepoints[] = {
    {"sched_switch", SOURCE_SWITCH, {"prev_pid", "next_pid", "prev_state"}},
    {"sched_waking", SOURCE_WAKING, {"pid"}},
    {"sched_wakeup", SOURCE_WAKING, {"pid"}},
    {"sys_enter", SOURCE_ENTRY, {"id"}},
    {"sys_exit", SOURCE_RETURN, {"id", "ret"}},
};

/* A format has lines such as "field:pid_t pid;  offset:24;  size:4;". */
static bool find_field(const char *format, const char *name, struct raw_field *field)
{
    char words[64], *end;

    snprintf(words, sizeof(words), " %s;\toffset:", name);
    if (!(format = strstr(format, words)))
        return false;
    field->offset = (uint16_t)strtoul(format + strlen(words), &end, 10);
    field->size =
        starts_with(end, ";\tsize:") ? (uint16_t)strtoul(end + strlen(";\tsize:"), NULL, 10) : 0;
    return field->size == 4 || field->size == 8;
}

static struct source tracepoint_source(const struct perfrig_recording *recording, uint64_t id)
{
    const char *data = recording->tracing_data;
    size_t size = recording->tracing_data_size;

    if (size <= BYTE_ORDER_AT || data[BYTE_ORDER_AT] != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        return (struct source){0};
    for (size_t i = 0; i < ARRAY_LENGTH(tracepoints); i++) {
        struct source source = {.kind = tracepoints[i].kind};
        char format[LONGEST_FORMAT];
        int length = snprintf(format, sizeof(format), "name: %s\nID: %llu\n", tracepoints[i].name,
                              (unsigned long long)id);
        const char *start = memmem(data, size, format, (size_t)length);
        bool is_whole = start;

        if (start)
            snprintf(format, sizeof(format), "%.*s",
                     (int)MIN(size - (size_t)(start - data), LONGEST_FORMAT - 1), start);
        for (size_t k = 0; is_whole && k < ARRAY_LENGTH(source.fields) && tracepoints[i].fields[k];
             k++)
            is_whole = find_field(format, tracepoints[i].fields[k], &source.fields[k]);
        if (is_whole)
            return source;
    }
    return (struct source){0};
}

struct source source_of(const struct perfrig_recording *recording,
                        const struct perfrig_sampled_event *event)
{
    const uint64_t needed = PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME;
    const struct perfrig_attr *attr = event->attr;

    /* Only what is sampled every time tells of every switch or call. */
    if ((attr->sample_type & needed) != needed || (attr->flags & PERFRIG_ATTR_FREQ) ||
        attr->sample_period != 1)
        return (struct source){0};
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES)
        return (struct source){.kind = SOURCE_STACK};
    if (attr->type == PERF_TYPE_TRACEPOINT && (attr->sample_type & PERFRIG_FIELD_RAW))
        return tracepoint_source(recording, attr->config);
    return (struct source){0};
}

unsigned sources_of(const struct perfrig_recording *recording)
{
    unsigned kinds = 0;

    for (size_t i = 0; i < recording->event_count; i++)
        kinds |= 1U << source_of(recording, recording->events[i]).kind;
    return kinds;
}
