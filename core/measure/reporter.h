/* Tells the sinks that a job and its runs begin. */
#ifndef CORE_MEASURE_REPORTER_H
#define CORE_MEASURE_REPORTER_H

#include "measure/run.h"

struct reporter {
    struct stream *stream;
    struct perfrig_origin origin;
    struct perfrig_results outline;
    bool has_begun; /* outputs are touched only once something is about to be measured */
};

/* Makes the outline, for a reporter that has its stream. */
struct perfrig_error *reporter_describe(struct reporter *reporter, const struct plan *plan,
                                        uint64_t seed, struct arena *arena);
/* Tells the sinks of the job and of the run, if they do not know yet. */
struct perfrig_error *reporter_begin(struct reporter *reporter, struct run *run,
                                     const struct perfrig_recording *recording);
/* A workload that has never started must not cost the results of an earlier job. */
void reporter_spare_files(const struct reporter *reporter, const struct run *run);

#endif
