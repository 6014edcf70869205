/* Metrics that a workload prints itself. */
#ifndef CORE_PROCESS_EXTRACT_H
#define CORE_PROCESS_EXTRACT_H

#include "job/metrics.h"

/* Files that take the workload's standard output and error, if the job has such a metric. */
struct capture {
    int fds[2];
};

/* Close it even after an error. */
struct perfrig_error *capture_open(const struct job *job, struct capture *capture);
void capture_close(struct capture *capture);

/* Passes the output on, and empties the files. Finds the metrics too, unless that is NULL. */
struct perfrig_error *capture_collect(const struct capture *capture, const struct job *job,
                                      const struct job_workload *workload, struct arena *arena,
                                      metric_list *metrics);

#endif
