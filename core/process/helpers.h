/* Commands that are run but not measured: helpers, and a workload's `prepare`. */
#ifndef CORE_PROCESS_HELPERS_H
#define CORE_PROCESS_HELPERS_H

#include "process/child.h"
#include "process/control_input.h"

struct helpers {
    VEC(struct helper *) started;
};

/* Starts each helper, and waits until it is ready. Stop them even after an error. */
struct perfrig_error *helpers_start(struct helpers *helpers, const struct job *job,
                                    struct control_input *input, struct arena *arena);
/* Before a workload is stopped: a helper that ends from now on, as its client may, has not failed.
 */
void helpers_expect_stop(struct helpers *helpers);
/* Before a workload is started: starts those again that ended so. Warns of others that have gone.
 */
struct perfrig_error *helpers_renew(struct helpers *helpers, struct control_input *input);
const struct child *helpers_find(const struct helpers *helpers, const char *name);
/* An error if one has failed. */
struct perfrig_error *helpers_check(struct helpers *helpers);
void helpers_stop(struct helpers *helpers);

/* Runs a command to its end, under its workload's timeout. A stop order ends it without error. */
struct perfrig_error *run_unmeasured(struct child *child, const struct launch *launch,
                                     struct control_input *input, const char *what,
                                     int expected_status);
/* The launch for a workload's `prepare` or a helper's `ready`. */
struct perfrig_error *launch_prepare_aside(struct arena *arena, const struct job_workload *workload,
                                           const char *const *argv, struct launch *launch);

#endif
