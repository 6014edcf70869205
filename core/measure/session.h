/* A job from planning to results: what the command and the library both run. */
#ifndef CORE_MEASURE_SESSION_H
#define CORE_MEASURE_SESSION_H

#include "measure/progress.h"
#include "plan/plan.h"

struct session;

struct session_options {
    const struct job *job;
    struct notices *notices;       /* gets the failures that do not end the job */
    const struct control *control; /* needed only to run */
    const char *sysroot;           /* only to plan */
    /* Called between runs, and with NULL before the results are written. May be NULL. */
    void (*progress)(void *context, const struct progress *progress);
    void *context;
};

/* Loads the plugins and plans. What the options point to must outlive the session. */
struct perfrig_error *session_open(const struct session_options *options, struct session **session);
void session_close(struct session *session);
const struct plan *session_plan(const struct session *session);

/* Runs the job, once. The exit status is the highest of this error's and the notices'. */
struct perfrig_error *session_run(struct session *session);
/* NULL if the job failed before anything was measured. They last as long as the session. */
const struct perfrig_results *session_results(const struct session *session);
/* The signal that cut the job short, or 0. */
int session_stop_signal(const struct session *session);

#endif
