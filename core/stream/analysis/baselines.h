/* Results files that checks compare with. */
#ifndef CORE_STREAM_ANALYSIS_BASELINES_H
#define CORE_STREAM_ANALYSIS_BASELINES_H

#include "stream/analysis/series.h"

struct baseline {
    const char *path;
    struct store store;
    struct dataset dataset;
    struct baseline *next;
};

/* Adds the file to the list, unless it is there. Warns if it was not measured as `own` is. */
struct perfrig_error *baselines_load(struct baseline **list, const char *path,
                                     const struct job *job, const struct perfrig_results *own,
                                     struct notices *notices);
/* NULL if it is not loaded, or the path is NULL. */
const struct baseline *baselines_find(const struct baseline *list, const char *path);
void baselines_free(struct baseline *list);

#endif
