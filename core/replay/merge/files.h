/* Which of the files belong together, and which are missing. */
#ifndef CORE_REPLAY_MERGE_FILES_H
#define CORE_REPLAY_MERGE_FILES_H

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
/* Reports a fault of the input, which the merge survives. */
void merge_fault(struct merge *merge, struct perfrig_error *error);

#endif
