/* A run's user_time, system_time and max_rss: all of the target's, or withheld with a reason. */
#ifndef CORE_MEASURE_USAGE_METER_H
#define CORE_MEASURE_USAGE_METER_H

#include "measure/counters/target.h"
#include "process/supervisor.h"

/* What a counter has seen of the workload and all its descendants. */
struct usage_witness {
    uint64_t minor_faults;
    uint64_t cpu_ns;
};

/* An attached target at one moment. */
struct usage_reading {
    bool is_known;
    uint64_t cpu_ns;
    struct usage usage;
    uint64_t rss_bytes;
    uint64_t family; /* changes when one of its processes comes or goes */
};

struct usage_meter {
    const struct job *job;
    const struct target *target;
    uint64_t interrupted_ns; /* at the start */
    bool ignores_children;
    bool has_witness;
    int witness_fd;
    struct usage_witness witness; /* at the stop */
    struct usage_reading first, last;
};

/* Before the workload is released. */
void usage_meter_start(struct usage_meter *meter, const struct job *job,
                       const struct target *target);
/* When the time is up, and before the workload is collected. */
void usage_meter_stop(struct usage_meter *meter);
/* counted_ns is the CPU time that the run's counters saw, or 0. */
void usage_meter_record(const struct usage_meter *meter, const struct child_report *report,
                        uint64_t counted_ns, struct perfrig_run *run);
/* A zeroed one is closed. */
void usage_meter_close(struct usage_meter *meter);

#endif
