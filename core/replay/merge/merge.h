/* Joins the results of ranks or hosts into one; docs/reference/clusters.md has the rules. */
#ifndef CORE_REPLAY_MERGE_MERGE_H
#define CORE_REPLAY_MERGE_MERGE_H

#include "replay/merge/files.h"

/* Gives what results_replay takes. The job is loaded from the sections of the first file. */
struct perfrig_error *merge_join(struct merge *merge, const struct job *job,
                                 const struct perfrig_results **results);

#endif
