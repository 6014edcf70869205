/* What stands behind a summary's ratio, and whether that ratio is fit to be shown. */
#ifndef COMMON_RESULTS_RATIOS_H
#define COMMON_RESULTS_RATIOS_H

#include "common/results/figures.h"
#include "lib/map.h"

#define LOCAL_SUMMARIES(name, of) CLEANUP(summaries_free) struct summaries name = {.results = of}

/* Those of the results and of their baseline file. Set `results`, and zero the rest. */
struct summaries {
    const struct perfrig_results *results;
    struct map by_name; /* filled on first use */
    struct buffer key;
    bool failed;
};

/* NULL if there is none, like the next. */
const struct perfrig_summary *summaries_find(struct summaries *summaries, const char *workload,
                                             const char *name, const char *scope);
/* Its counterpart in the baseline file. */
const struct perfrig_summary *summaries_find_old(struct summaries *summaries, const char *workload,
                                                 const char *name, const char *scope);
void summaries_free(struct summaries *summaries);

/* Why the figure's change is not shown, or NULL. `old` may be NULL. */
const char *ratio_objection(const struct figure *figure, const struct perfrig_summary *old);

#endif
