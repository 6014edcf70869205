/* Each run's sums by function, of the samples that a profile's filters let through. */
#ifndef COMMON_PROFILE_RUN_SUMS_H
#define COMMON_PROFILE_RUN_SUMS_H

#include "common/profile/profile.h"
#include "lib/profile/tally.h"

struct run_sums {
    struct profile *filter;
    struct tallies tallies;
    struct arena arena;
    struct map runs; /* by label */
};

/* The sums must be zeroed, and the profile must outlive them. */
void run_sums_init(struct run_sums *sums, struct profile *filter);
void run_sums_free(struct run_sums *sums);

/* Each also tells the profile. */
struct perfrig_error *run_sums_begin_run(struct run_sums *sums, const struct perfrig_run *run,
                                         const struct perfrig_recording *recording);
struct perfrig_error *run_sums_add(struct run_sums *sums,
                                   const struct perfrig_sample *const *samples, size_t count);
struct perfrig_error *run_sums_end_run(struct run_sums *sums, const struct perfrig_run *run);

/* With the runs that were summed here, if any. */
struct perfrig_workload run_sums_workload(const struct run_sums *sums,
                                          const struct perfrig_workload *workload);

#endif
