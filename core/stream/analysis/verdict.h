/* Judges one assertion or comparison. */
#ifndef CORE_STREAM_ANALYSIS_VERDICT_H
#define CORE_STREAM_ANALYSIS_VERDICT_H

#include "stream/analysis/comparison.h"

#define TAIL_HAS_GROWN "; but the tail has grown: "

/* A check as it applies to one workload and, if it compares, one measure. */
struct evaluation {
    const struct job_check *section;
    const struct measures *measures;
    const struct measures *baseline; /* of a comparison; or NULL */
    struct comparison comparison;    /* of an assertion, only the obstacle and is_exact */
    struct perfrig_check check;
    size_t runs_needed; /* not 0 if no values could have passed it, being so few */
};

/* These set the verdict and the reason, whose text goes into the arena. */
struct perfrig_error *verdict_on_assertion(struct arena *arena, struct evaluation *evaluation);
struct perfrig_error *verdict_on_comparison(struct arena *arena, struct evaluation *evaluation,
                                            double risk, bool may_unpair);

#endif
