/* The commands that run beside the workloads. */
#ifndef CORE_PROCESS_HELPERS_H
#define CORE_PROCESS_HELPERS_H

#include "process/child.h"

typedef VEC(struct helper *) helper_list;

/* Starts each helper, and waits until it is ready. Stop them even after an error. */
struct perfrig_error *helpers_start(helper_list *helpers, const struct job *job, bool spares_stdout,
                                    struct control_input *input, struct arena *arena);
/* Before a workload is stopped: a helper that ends from now on, as its client may, has not failed.
 */
void helpers_expect_stop(helper_list *helpers);
/* Before a workload is started: starts those again that ended so. Warns of others that have gone.
 */
struct perfrig_error *helpers_renew(helper_list *helpers, struct control_input *input);
const struct child *helpers_find(const helper_list *helpers, const char *name);
/* An error if one has failed. */
struct perfrig_error *helpers_check(helper_list *helpers);
void helpers_stop(helper_list *helpers);

#endif
