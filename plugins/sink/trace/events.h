/* Chrome's trace event format, which Perfetto opens. Runs follow each other on one timeline. */
#ifndef SINK_TRACE_EVENTS_H
#define SINK_TRACE_EVENTS_H

#include "common/render/write.h"
#include "lib/names.h"
#include "lib/pair_map.h"

struct trace {
    const struct perfrig_host *host;
    bool wants_symbols;
    bool has_events;
    struct buffer text;
    struct names workloads; /* each is a process, with a pid that no real one has */
    uint64_t offset_ns;     /* of the run on the timeline */

    struct trace_run {
        const struct perfrig_recording *recording; /* its start is known once records come */
        int32_t pid;
        uint64_t end_ns;          /* the latest time so far, from the run's start */
        uint64_t interval_end_ns; /* of the last interval */
        uint64_t clock_start_ns;  /* the run's start on the samples' clock; 0 until known */
        uint64_t untimed;         /* samples that have no place on a timeline */
        struct pair_map threads;  /* when each last came back on a CPU */
        struct names counters;    /* tracks that drop to 0 when the run ends */
        struct names scaled;      /* tracks that have one for their coverage beside them */
    } run;
};

/* Leaves the event open for more fields. The time is from the run's start. */
void event_begin(struct trace *trace, char phase, const char *name, int32_t pid, int32_t tid,
                 uint64_t time_ns);
void event_add_microseconds(struct trace *trace, const char *key, uint64_t nanoseconds);
/* `kind` is process_name or thread_name. */
void event_name_task(struct trace *trace, const char *kind, int32_t pid, int32_t tid,
                     const char *name);
/* A mark on the run's own track. */
void event_mark(struct trace *trace, const char *name, uint64_t time_ns);

#endif
