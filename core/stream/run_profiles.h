/* Gives each sampled run its profiles, if a sink or a check has a use for them. */
#ifndef CORE_STREAM_RUN_PROFILES_H
#define CORE_STREAM_RUN_PROFILES_H

#include "lib/profile/tally.h"
#include "plugin/sink.h"

struct run_profiles {
    bool are_wanted;
    struct symbols *symbols; /* not NULL if they are */
    struct tallies tallies;
    struct arena arena; /* of the last run's */
};

/* Sets are_wanted, if there is a reason. */
void run_profiles_choose(struct run_profiles *profiles, const struct job *job,
                         const sink_list *sinks);
/* The recording may be NULL. */
void run_profiles_begin(struct run_profiles *profiles, const struct perfrig_recording *recording);
struct perfrig_error *run_profiles_add(struct run_profiles *profiles,
                                       const struct perfrig_sample *const *samples, size_t count);
/* Adds them to those that the run has. They last until the next run begins. */
struct perfrig_error *run_profiles_end(struct run_profiles *profiles, struct perfrig_run *run);
void run_profiles_free(struct run_profiles *profiles);

#endif
