/* libperfrig: count part of a program, run a job, or read what one wrote. Link with -lperfrig. */
#ifndef PERFRIG_PERFRIG_H
#define PERFRIG_PERFRIG_H

#include <perfrig/record.h>
#include <perfrig/results.h>
#include <perfrig/sample.h>
#include <perfrig/status.h>
#include <perfrig/symbols.h>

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

/* All that follows is new in 1.1. Where a call that makes something fails, it sets that to NULL. */

/* As perfrig_job_load, with `-e EVENTS` too unless that is NULL. */
struct perfrig_error *perfrig_job_load_with_events(const char *path, const char *events,
                                                   const char *const *settings,
                                                   const char *const *command,
                                                   struct perfrig_job **job);

/*
 * Counters of the thread that opened them, and of none that it starts. Any thread may use them, one
 * at a time. A child of fork can only free them, and open its own.
 */
struct perfrig_counters;

/* Opens events, written as for -e. They do not count yet. */
struct perfrig_error *perfrig_counters_open(const char *events, struct perfrig_counters **counters);
/*
 * The same with settings of [group], [event], [metric] and [pmu], and of `metrics`, `multiplex` and
 * `plugin_path` in [run]. The list ends in NULL. Either it or the events may be NULL.
 */
struct perfrig_error *perfrig_counters_open_with(const char *events, const char *const *settings,
                                                 struct perfrig_counters **counters);
/* Counts from zero, also if they were counting. It fails once their thread has ended. */
struct perfrig_error *perfrig_counters_start(struct perfrig_counters *counters);
struct perfrig_error *perfrig_counters_stop(struct perfrig_counters *counters);
/*
 * The counts from the start until now, or until the stop, in the order of the events. One with a
 * reason has no value. They keep their addresses, and later calls overwrite them. Allocates
 * nothing.
 */
struct perfrig_error *perfrig_counters_read(struct perfrig_counters *counters,
                                            const struct perfrig_count *const **counts,
                                            size_t *count);
/* Bound at load time, so that the first count does not include looking these two up. */
#ifdef __has_attribute
#if __has_attribute(__noplt__)
__attribute__((__noplt__)) __typeof__(perfrig_counters_stop) perfrig_counters_stop;
__attribute__((__noplt__)) __typeof__(perfrig_counters_read) perfrig_counters_read;
#endif
#endif
/* The metrics of the counts as last read or stopped. They last until the next call of this. */
struct perfrig_error *perfrig_counters_metrics(struct perfrig_counters *counters,
                                               const struct perfrig_metric *const **metrics,
                                               size_t *count);
/*
 * The nth of what the command would warn of, such as a modifier that an event ignores; NULL after
 * the last. They bear on the values, so show them. They last as long as the counters.
 */
const char *perfrig_counters_warning(const struct perfrig_counters *counters, size_t nth);
/* Takes NULL too. */
void perfrig_counters_free(struct perfrig_counters *counters);

/*
 * Reads a results file or a recording, as `perfrig report PATH -s SETTING...` would, except that
 * with no sink nothing is written. The settings may be NULL. A failed check or workload is in the
 * results, and is no error here.
 */
struct perfrig_error *perfrig_results_load(const char *path, const char *const *settings,
                                           const struct perfrig_results **results);
/* Only for those of perfrig_results_load, or NULL. */
void perfrig_results_free(const struct perfrig_results *results);

/* The thread's name may be NULL. Frames come leaf first; their symbols last as long as the walk. */
typedef int (*perfrig_stack_fn)(void *context, const struct perfrig_sample *sample,
                                const char *comm, const struct perfrig_frame *frames,
                                size_t frame_count);

/*
 * As perfrig_perfdata_walk, with each sample's stack unwound and named. symfs is a folder with the
 * recorded machine's binaries, or NULL.
 */
struct perfrig_error *perfrig_perfdata_walk_stacks(const char *path, const char *symfs,
                                                   perfrig_stack_fn on_stack, void *context);

enum perfrig_column_type {
    PERFRIG_COLUMN_UINT64 = 0,
    PERFRIG_COLUMN_INT32 = 1,
    PERFRIG_COLUMN_LABEL = 2, /* an int32_t index into the labels */
};

struct perfrig_column {
    const char *name;
    const void *values;        /* one for each row; all bits are set in a missing one */
    const uint8_t *is_missing; /* 0 or 1 for each row; NULL if none is missing */
    const char *const *labels; /* all different */
    size_t label_count;
    uint32_t type; /* enum perfrig_column_type */
    uint32_t reserved;
};

/* A recording's samples, one to a row, in time order. A column that no sample has is left out. */
struct perfrig_columns {
    const struct perfrig_column *const *columns;
    size_t column_count;
    size_t row_count;
    const struct perfrig_sample_totals *totals;
    const char *const *warnings;
    size_t warning_count;
};

/* symfs is as above. A damaged file is an error. */
struct perfrig_error *perfrig_columns_load(const char *path, const char *symfs,
                                           const struct perfrig_columns **columns);
/* Takes NULL too. */
void perfrig_columns_free(const struct perfrig_columns *columns);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
