/* The event loop of one pass. */
#ifndef CORE_MEASURE_LOOP_H
#define CORE_MEASURE_LOOP_H

#include "measure/instruments.h"
#include "process/child.h"

enum loop_end {
    END_NOT_YET,
    END_EXIT,
    END_DURATION,
    END_TIMEOUT,
    END_STOP
};

/* When a pass measured. Only the loop writes it. */
struct timeline {
    uint64_t start_ns;
    uint64_t end_ns;
    enum loop_end end;
    bool is_delayed;
    bool is_paused;
    bool was_paused;
    uint64_t on_since_ns;
    uint64_t measured_ns;     /* up to on_since_ns */
    uint64_t reported_ns;     /* the part of it that intervals have covered */
    uint64_t switching_ns[2]; /* by span: the time that starting and stopping counters took */
};

/*
 * Starts the counters and the child, serves them until the end, and stops the counters. Without a
 * child, exit_fd tells of the end, unless it is -1.
 */
struct perfrig_error *loop_run(struct instruments *instruments, struct control_input *input,
                               struct child *child, int exit_fd, struct timeline *time);
/* Ends an interval with the counts as they were last read, and sends it if the job wants any. */
struct perfrig_error *loop_end_interval(struct instruments *instruments, struct timeline *time,
                                        uint64_t now_ns);

#endif
