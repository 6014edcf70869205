/* The profiles by function of two recordings that are compared. */
#ifndef SINK_HTML_SIDES_H
#define SINK_HTML_SIDES_H

#include "common/profile/profile.h"
#include "lib/profile/tally.h"

/* The host would make them for any run, if asked. Made here, they cost other pages nothing. */
struct sides {
    bool is_open;
    struct profile filter; /* it has no parts */
    struct tallies tallies;
    struct arena arena;
    struct map runs; /* by label */
};

/* A zeroed one takes nothing. These are a sink's callbacks. */
struct perfrig_error *sides_begin(struct sides *sides, const struct perfrig_host *host,
                                  const struct perfrig_results *results);
struct perfrig_error *sides_begin_run(struct sides *sides, const struct perfrig_run *run,
                                      const struct perfrig_recording *recording);
struct perfrig_error *sides_add(struct sides *sides, const struct perfrig_sample *const *samples,
                                size_t count);
struct perfrig_error *sides_end_run(struct sides *sides, const struct perfrig_run *run);
void sides_free(struct sides *sides);
/* With the runs that were kept here, if any. */
struct perfrig_workload sides_workload(const struct sides *sides,
                                       const struct perfrig_workload *workload);

#endif
