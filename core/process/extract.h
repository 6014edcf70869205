/* Finds metrics in what a workload printed. */
#ifndef CORE_PROCESS_EXTRACT_H
#define CORE_PROCESS_EXTRACT_H

#include "job/metrics.h"
#include "process/control_input.h"

/*
 * Adds each metric that has a pattern, with a value or with the reason for none. The files hold
 * standard output and error, and are changed.
 */
struct perfrig_error *extract_metrics(const struct job *job, const int files[static 2],
                                      struct control_input *input, struct arena *arena,
                                      metric_list *metrics);

#endif
