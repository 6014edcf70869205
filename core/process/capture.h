/* Keeps a workload's standard output and error, for the metrics that it prints itself. */
#ifndef CORE_PROCESS_CAPTURE_H
#define CORE_PROCESS_CAPTURE_H

#include "job/metrics.h"
#include "process/control_input.h"
#include "process/launch.h"

struct capture {
    int fds[2];          /* for the workload to write to; -1 if the job has no such metric */
    struct spool *spool; /* what it has written so far */
};

/* Close it even after an error. */
struct perfrig_error *capture_open(const struct job *job, struct capture *capture);
void capture_close(struct capture *capture);

/*
 * Passes the output on, and forgets it. Finds the metrics too, unless that is NULL; a stop on the
 * input cuts that short.
 */
struct perfrig_error *capture_collect(const struct capture *capture, const struct job *job,
                                      const struct launch *launch, bool was_killed,
                                      struct control_input *input, struct arena *arena,
                                      metric_list *metrics);

#endif
