/* One pass of a run, shared by its event loop and the code around that. */
#ifndef CORE_MEASURE_PASS_H
#define CORE_MEASURE_PASS_H

#include "measure/counters/threads.h"
#include "measure/run.h"
#include "measure/sampling/sampler.h"
#include "measure/usage_meter.h"
#include "stream/sink_thread.h"

enum pass_end {
    END_NOT_YET,
    END_EXIT,
    END_DURATION,
    END_TIMEOUT,
    END_STOP
};

struct pass {
    struct run *run;
    struct rig *rig;
    size_t number;
    struct child *child; /* NULL without a workload */
    struct target target;
    struct counters counters;
    struct usage_meter usage;
    struct threads threads;
    struct scope_table scopes;
    struct region_board board;
    struct sampler *sampler;
    struct sink_thread *sink_thread; /* NULL if nothing goes out before the end */

    uint64_t start_ns;
    uint64_t end_ns;
    enum pass_end end;
    bool is_delayed;
    bool is_paused;
    bool was_paused;
    uint64_t quickest_read_ns;
    uint64_t on_since_ns;
    uint64_t measured_ns; /* up to on_since_ns */
    uint64_t reported_ns; /* the part of it that intervals have covered */
};

/* Starts the counters and the workload, serves them until the end, and stops the counters. */
struct perfrig_error *loop_run(struct pass *pass);
/* Ends an interval with the tallies as they were last read, and sends it if the job wants any. */
struct perfrig_error *loop_end_interval(struct pass *pass, uint64_t now_ns);

#endif
