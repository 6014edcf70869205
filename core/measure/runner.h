/* Runs a job's commands: its helpers, and its workloads one at a time. */
#ifndef CORE_MEASURE_RUNNER_H
#define CORE_MEASURE_RUNNER_H

#include "measure/counters/target.h"
#include "measure/regions/region.h"
#include "process/capture.h"
#include "process/helpers.h"

struct runner {
    struct launches *workloads; /* one for each of the job's */
    struct control_input input;
    struct child child;
    helper_list helpers;
    int target_exit_fd; /* readable once the process that the job names has ended; or -1 */
    struct input_replay stdin_replay;
    struct capture capture;
    struct region_link region_link;
    uint64_t probe_ns; /* 0 until a region has needed it */
};

/* Starts nothing yet. Even after an error, end it, and later close its child. */
struct perfrig_error *runner_open(struct runner *runner, const struct plan *plan,
                                  const struct control *control, bool spares_stdout,
                                  struct arena *arena);
void runner_end(struct runner *runner);

/* Before each start of a workload, which may be NULL: sees to the helpers and its `prepare`. */
struct perfrig_error *runner_prepare(struct runner *runner, const struct launches *workload);
/* After each end: an error if a helper has failed. */
struct perfrig_error *runner_check(struct runner *runner);
/* Once the workload waits to exec. Close the target even after an error. */
struct perfrig_error *runner_open_target(const struct runner *runner, const struct plan *plan,
                                         struct target *target);

#endif
