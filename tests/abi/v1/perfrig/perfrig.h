/* libperfrig: run a job from a program, or read a perf.data file. Link with -lperfrig. */
#ifndef PERFRIG_PERFRIG_H
#define PERFRIG_PERFRIG_H

#include <perfrig/record.h>
#include <perfrig/results.h>
#include <perfrig/sample.h>
#include <perfrig/status.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Such as "1.0.0". */
const char *perfrig_version(void);

/* An enum perfrig_status; PERFRIG_OK for NULL. */
int perfrig_error_status(const struct perfrig_error *error);
/* These texts last as long as the error. They are "" where it has none, and for NULL. */
const char *perfrig_error_place(const struct perfrig_error *error);
const char *perfrig_error_cause(const struct perfrig_error *error);
const char *perfrig_error_remedy(const struct perfrig_error *error);
void perfrig_error_free(struct perfrig_error *error);

struct perfrig_job;

/*
 * Loads and plans a job, as `perfrig run PATH -s SETTING... -- COMMAND...` would, except that a job
 * with no sink writes nothing. Both lists end in NULL, and any of the three may itself be NULL.
 * On an error, *job is NULL.
 */
struct perfrig_error *perfrig_job_load(const char *path, const char *const *settings,
                                       const char *const *command, struct perfrig_job **job);
/* Runs it, once. The error is the one that would set the command's exit status. */
struct perfrig_error *perfrig_job_run(struct perfrig_job *job);
/* Ends the run early. Safe on any thread and in a signal handler, until the job is freed. */
void perfrig_job_stop(struct perfrig_job *job);
/* What the run measured, even if it failed; NULL if nothing. They last as long as the job. */
const struct perfrig_results *perfrig_job_results(const struct perfrig_job *job);
/* Takes NULL too. */
void perfrig_job_free(struct perfrig_job *job);

/* What these are given lasts until they return. They return 0 to go on, else to end the walk. */
typedef int (*perfrig_sample_fn)(void *context, const struct perfrig_sample *sample);
typedef int (*perfrig_record_fn)(void *context, const struct perfrig_record *record);

/*
 * Visits a perf.data file's samples and other records, in time order where they have times. Either
 * function may be NULL. A damaged file gives an error after all that is whole has been visited.
 */
struct perfrig_error *perfrig_perfdata_walk(const char *path, perfrig_sample_fn on_sample,
                                            perfrig_record_fn on_record, void *context);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
