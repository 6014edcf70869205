/* Joins the results of ranks or hosts into one; docs/clusters.md has the rules. */
#ifndef CORE_REPLAY_MERGE_MERGE_H
#define CORE_REPLAY_MERGE_MERGE_H

#include "job/metrics.h"

struct merge_file {
    const char *path;
    const struct perfrig_results *results;
    int32_t rank;    /* files from outside a parallel job are numbered by their hosts' names */
    size_t position; /* among the paths given */
    const char *job; /* equal in files of the same job */
};

/* Set `arena` and `notices`, and zero the rest. */
struct merge {
    struct arena *arena;
    struct notices *notices;
    VEC(struct merge_file) files; /* those that belong together, by rank */
    bool is_incomplete;
};

/* Files that cannot be used, and missing ranks, go to the notices. It fails if no file is left. */
struct perfrig_error *merge_load(struct merge *merge, const string_list *paths);
/* Gives what results_replay takes. The job is loaded from the sections of the first file. */
struct perfrig_error *merge_join(struct merge *merge, const struct job *job,
                                 const struct perfrig_results **results);

#endif
