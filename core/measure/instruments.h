/* All that is open on the target in one pass, and how its readings reach the sinks. */
#ifndef CORE_MEASURE_INSTRUMENTS_H
#define CORE_MEASURE_INSTRUMENTS_H

#include "measure/counters/scope_table.h"
#include "measure/counters/threads.h"
#include "measure/regions/timers.h"
#include "measure/sampling/sampler.h"

struct instruments {
    struct counters counters;
    struct threads threads;
    struct scope_table scopes;
    struct sampler *sampler;
    timer_list timers;
    struct stream *stream;
    struct sink_thread *sink_thread; /* NULL if nothing goes out before the end */
};

/* Switched off. Close them even after an error, once their sink thread has stopped. */
struct perfrig_error *instruments_open(struct instruments *instruments, struct planner *planner,
                                       struct target *target, size_t pass, bool is_warm_up,
                                       struct arena *arena);
void instruments_close(struct instruments *instruments);
/* Once the sinks know of the run: sends them the samples and intervals from now on. */
struct perfrig_error *instruments_connect(struct instruments *instruments,
                                          const struct target *target, struct stream *stream,
                                          const struct control *control);
/* With the counts as they were last read. */
struct perfrig_error *instruments_send_interval(struct instruments *instruments, uint64_t time_ns,
                                                uint64_t measured_ns);

#endif
