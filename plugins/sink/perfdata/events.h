/* The events of the file: those of all its runs, with attrs that perf accepts together. */
#ifndef SINK_PERFDATA_EVENTS_H
#define SINK_PERFDATA_EVENTS_H

#include "common/render/write.h"
#include "lib/perf_format.h"

struct file_event {
    struct perfrig_attr attr;
    char *name;
    struct buffer name_text; /* as the file has it, with the NUL that ends it */
    char *group;
    char *pmu;
    char *unit;
    double scale;
    size_t leader;
    uint64_t samples;    /* of its whole group, in a leader; only counted if the file has_parts */
    struct buffer ids;   /* of 64 bits each; never empty */
    size_t declared_ids; /* how many of them the file has been told of */
};

/* What an event of the current run is in the file. */
struct run_event {
    size_t index;
    size_t taken_ids;
    uint64_t first_id;
    bool replaces_totals;
};

/* A zeroed one is empty. */
struct file_events {
    struct file_event *items;
    size_t count;
    uint32_t attr_size; /* the least that holds every attr: perf refuses more than it knows */
    bool has_parts;     /* the first event is also on another PMU */
    const struct perfrig_recording *recording;
    struct run_event *of_run;
};

static inline size_t id_count(const struct file_event *event)
{
    return event->ids.length / sizeof(uint64_t);
}

/* These are false without memory. */
bool events_begin_run(struct file_events *events, const struct perfrig_recording *recording);
bool events_take_new_ids(struct file_events *events);
bool events_have_undeclared_ids(const struct file_events *events);
/* Moves the group whose part of the first event has the most samples to the front. */
bool events_put_busiest_first(struct file_events *events);
void put_attr(struct buffer *bytes, const struct perfrig_host *host,
              const struct file_events *events, size_t index);
void events_free(struct file_events *events);

#endif
