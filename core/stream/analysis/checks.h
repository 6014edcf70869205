/* Applies a job's checks to its workloads. */
#ifndef CORE_STREAM_ANALYSIS_CHECKS_H
#define CORE_STREAM_ANALYSIS_CHECKS_H

#include "stream/analysis/baselines.h"

/* A failed comparison of two workloads, which asks for profiling rounds. */
struct unexplained {
    struct perfrig_check *check; /* the store's */
    const char *event;
};

typedef VEC(struct unexplained) unexplained_list;

struct checks {
    const struct job *job;
    struct store *store;
    struct notices *notices;
    const char *common_path; /* if set, the baseline of every comparison */
    struct baseline *baselines;
    VEC(const struct job_check *) sections;     /* those to be judged */
    VEC(const struct perfrig_check *) verdicts; /* stored ones, and in the end all */
    unexplained_list unexplained;
    bool expects_profiling; /* by the last look of `repeat = auto` */
};

/* Keeps the outline's verdicts where their checks are unchanged, and loads the others' files. */
struct perfrig_error *checks_begin(struct checks *checks, const struct perfrig_results *outline);
/* For `repeat = auto`, after a whole round. */
struct perfrig_error *checks_are_decided(struct checks *checks, bool *decided);
/* Puts the verdicts into the store, with the causes that the runs tell. */
struct perfrig_error *checks_judge(struct checks *checks, const struct dataset *dataset);
/* Tells of each verdict that makes the job fail. */
void checks_report(const struct checks *checks);
void checks_free(struct checks *checks);

#endif
