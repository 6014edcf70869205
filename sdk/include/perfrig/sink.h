/* Sinks: plugins named sink-NAME.so, which turn results into output. */
#ifndef PERFRIG_SINK_H
#define PERFRIG_SINK_H

#include <perfrig/plugin.h>
#include <perfrig/record.h>
#include <perfrig/results.h>
#include <perfrig/sample.h>
#include <perfrig/symbols.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Work that no sink needs is skipped. */
enum perfrig_need {
    PERFRIG_NEED_SAMPLES = 1 << 0,
    PERFRIG_NEED_RECORDS = 1 << 1,    /* mappings, task names, losses and the rest */
    PERFRIG_NEED_TIME_ORDER = 1 << 2, /* across CPUs */
    PERFRIG_NEED_SYMBOLS = 1 << 3,    /* implies time order */
    PERFRIG_NEED_SNAPSHOTS = 1 << 4,  /* sample on a backward ring, dumped on command */
    PERFRIG_NEED_RAW = 1 << 5,        /* see the callback `raw`; implies samples and records */
    /* Since ABI minor 1: a policy that does not say otherwise gets `callchain = auto`. */
    PERFRIG_NEED_STACKS = 1 << 6,
    PERFRIG_NEED_RUNS = 1 << 7, /* a recording's repeats one by one, and not as one run */
    /*
     * perfrig_run.profiles, if the run is sampled. Without PERFRIG_NEED_SYMBOLS, the host leaves
     * them out for a recording that is large or has repeats.
     */
    PERFRIG_NEED_PROFILES = 1 << 8,
    /* Samples of waits, also from a recording that has switches but no event that takes them. */
    PERFRIG_NEED_WAITS = 1 << 9,
};

enum perfrig_sink_flag {
    /* Output is readable up to its last flush. Without this, it appears whole or not at all. */
    PERFRIG_SINK_STREAM = 1 << 0,
    /* Without a path, a live run writes it to standard error, clear of the workload's output. */
    PERFRIG_SINK_FOR_PEOPLE = 1 << 1,
    /* Without a path there is no output at all: the sink has a way out of its own. */
    PERFRIG_SINK_PATH_OPTIONAL = 1 << 2,
    /* Its output is lines of text, still well formed with `append = yes`. */
    PERFRIG_SINK_APPENDABLE = 1 << 3,
};

/* A flight recorder's dump, announced before its samples. */
struct perfrig_dump {
    const char *cause; /* "end", "signal", "trigger" or "command" */
    uint64_t number;   /* from 0 */
    uint64_t time_ns;  /* from the run's start */
};

/*
 * Order: begin; for each run begin_run, any of interval, dump, samples, records, raw and end_round,
 * then end_run; end. Callbacks are optional. After one has failed, only close is called.
 */
struct perfrig_sink {
    uint32_t size;
    uint32_t flags;           /* enum perfrig_sink_flag */
    const char *default_path; /* NULL for standard output */

    /* Returns enum perfrig_need bits. Called once, before planning. */
    uint32_t (*needs)(void *self);
    /* The results have their origin, job and workloads, but no runs yet. */
    struct perfrig_error *(*begin)(void *self, const struct perfrig_results *results);
    /* The run has only its workload, hostname, repeat and rank. recording may be NULL. */
    struct perfrig_error *(*begin_run)(void *self, const struct perfrig_run *run,
                                       const struct perfrig_recording *recording);
    struct perfrig_error *(*interval)(void *self, const struct perfrig_interval *interval);
    struct perfrig_error *(*dump)(void *self, const struct perfrig_dump *dump);
    struct perfrig_error *(*samples)(void *self, const struct perfrig_sample *const *samples,
                                     size_t count);
    struct perfrig_error *(*records)(void *self, const struct perfrig_record *const *records,
                                     size_t count);
    struct perfrig_error *(*end_run)(void *self, const struct perfrig_run *run);
    struct perfrig_error *(*end)(void *self, const struct perfrig_results *results);

    /*
     * With PERFRIG_NEED_RAW, the host may send a run through these in place of samples and records;
     * the sink must have both `raw` and `samples`. The bytes are whole records as the kernel writes
     * them, aligned to 8, with PERFRIG_FIELD_IDENTIFIER and sample_id_all, and not in time order.
     */
    struct perfrig_error *(*raw)(void *self, const void *bytes, size_t size);
    /* Every ring has been read once more: no later record is older than the round before. */
    struct perfrig_error *(*end_round)(void *self);
};

struct perfrig_output_info {
    uint32_t is_terminal;
    uint32_t use_colour;  /* a terminal, and the user has not turned colour off */
    uint32_t columns;     /* 0 if unknown */
    uint32_t is_seekable; /* write_at works */
    uint32_t has_content; /* appending to a file that is not empty */
    uint32_t is_absent;   /* PERFRIG_SINK_PATH_OPTIONAL with no path: writes are dropped */
};

/*
 * The sink's output, from begin to end. Writes are buffered. The host remembers the first one that
 * fails, and reports it when the callback returns, so a sink need not check.
 */
struct perfrig_output_api {
    size_t size;
    const struct perfrig_output_info *(*info)(const struct perfrig_host *host);
    void (*write)(const struct perfrig_host *host, const void *bytes, size_t size);
    /* Formats in the C locale. */
    void (*print)(const struct perfrig_host *host, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Overwrites bytes that were written before. */
    void (*write_at)(const struct perfrig_host *host, uint64_t offset, const void *bytes,
                     size_t size);
    void (*flush)(const struct perfrig_host *host);
    /* Puts what was written in place of the file, atomically, and starts an empty one. */
    void (*publish)(const struct perfrig_host *host);
};

struct perfrig_metric_api {
    size_t size;
    /*
     * Evaluates the job's metrics over counts of the sink's own, such as one function's.
     * count_size is sizeof(struct perfrig_count). Pass NaN for seconds where they would mislead.
     * The metrics last until the next call. Any thread may call it, one at a time.
     */
    struct perfrig_error *(*evaluate)(const struct perfrig_host *host,
                                      const struct perfrig_count *const *counts, size_t count_count,
                                      size_t count_size, double seconds,
                                      const struct perfrig_metric *const **metrics,
                                      size_t *metric_count);
};

#ifdef __cplusplus
}
#endif

#endif
