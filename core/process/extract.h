/* Finds metrics in what a workload printed. */
#ifndef CORE_PROCESS_EXTRACT_H
#define CORE_PROCESS_EXTRACT_H

#include "job/metrics.h"
#include "process/control_input.h"

struct printed {
    const int *files; /* two, with standard output and error; a search changes them */
    bool is_cut_off;  /* the workload was killed, and its output may stop anywhere */
};

/* Adds each metric that has a pattern, with a value or with the reason for none. */
struct perfrig_error *extract_metrics(const struct job *job, const struct printed *printed,
                                      struct control_input *input, struct arena *arena,
                                      metric_list *metrics);

#endif
