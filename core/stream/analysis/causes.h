/* The functions behind a comparison that failed. */
#ifndef CORE_STREAM_ANALYSIS_CAUSES_H
#define CORE_STREAM_ANALYSIS_CAUSES_H

#include "results/store.h"

/* The event whose profiles in the workload's own runs can explain that measure; or NULL. */
const char *causes_choose_event(const struct perfrig_workload *workload,
                                const struct job_check *section, const char *measure,
                                const char *unit);
/* The check is the store's. Its note starts with `origin`, which says where the runs are from. */
struct perfrig_error *causes_find(struct store *store, struct perfrig_check *check,
                                  const char *event, const struct perfrig_workload *baseline,
                                  const struct perfrig_workload *workload, const char *origin);

#endif
