/* Where the wall time went: waits, system calls and running code, for each workload. */
#ifndef COMMON_WAITS_REPORT_H
#define COMMON_WAITS_REPORT_H

#include "common/profile/profile.h"
#include "common/render/page.h"

#define WAITS_NEEDS (PROFILE_NEEDS | PERFRIG_NEED_WAITS | PERFRIG_NEED_RECORDS)
#define SITE_DEPTH 3
/* A few periods of a usual sampling timer, which each task starts afresh. */
#define SHORT_TASK_MS 20

/* The waits of one reason in one place. Those of idle threads have a site of their own. */
struct wait_site {
    struct pair_key key;
    const char *reason; /* "lock"; "" if unknown; NULL for lack of a CPU */
    const char *call;   /* the system call, or NULL */
    const struct perfrig_symbol *callers[SITE_DEPTH]; /* outside the C library, innermost first */
    const char *thread;                               /* the name of the one that waited longest */
    const char *waker;                                /* of the longest wait; NULL if unknown */
    uint64_t count;
    uint64_t threads; /* the most in any run */
    uint64_t threads_in_run;
    uint64_t ns; /* blocked; or with no reason, runnable */
    uint64_t longest_ns;
    bool is_idle;
    bool is_for_others; /* of a kind that another thread ends: a child, condition or pipe */
};

enum running_kind {
    IN_PROGRAM,
    IN_SYSTEM_CALL,
    IN_PAGE_FAULT,
    IN_KERNEL
};

/* Time on the CPU: in a function, or in the kernel on its behalf. */
struct running_site {
    struct pair_key key; /* the symbol's index, and an enum running_kind */
    const struct perfrig_symbol *symbol;
    uint64_t ns;
    uint64_t samples;
};

/* The system calls of one name, or of one thread. */
struct call_sum {
    struct pair_key key;
    const char *name;
    uint64_t calls;
    uint64_t errors;
    uint64_t total_ns;
    uint64_t longest_ns;
    uint64_t result_sum; /* of those that succeeded */
};

struct call_sums {
    struct pair_map sums;        /* by the number of the name and 0, or by tid and 1 */
    struct histograms latencies; /* by a sum's index */
    struct histograms errors;
    struct names names;
    struct pair_map numbers; /* of this run's names */
    uint64_t lost;
};

struct workload_time {
    const char *label;
    struct perfrig_time time; /* summed over the runs, like the rest */
    uint64_t thread_count;
    uint64_t idle_threads;
    uint64_t idle_ns;
    uint64_t short_tasks; /* that each lived for under SHORT_TASK_MS */
    uint64_t short_tasks_ns;
    uint64_t span_ns; /* from the first thread's start to the last one's end */
    uint64_t wall_ns, user_ns, system_ns;
    bool has_time, lacks_time, lacks_usage, traces_calls;
    struct listed_child {
        const char *name;
        uint64_t ns;
    } longest_child;
    struct pair_map waits;
    struct pair_map running;
    uint64_t sampled_ns;
    uint64_t lost;
    struct call_sums calls;
};

/* It starts with a profile, for that one's options and callbacks. */
struct waits_report {
    struct profile profile;
    VEC(struct workload_time *) workloads;
    struct workload_time *current;
    struct pair_map thread_waits; /* of this run, by site and thread */
    struct pair_map signs;        /* what each symbol tells */
    struct pair_map threads;
};

/* The report must be zeroed. Free it even after an error. These are a sink's callbacks. */
struct perfrig_error *waits_report_init(struct waits_report *report,
                                        const struct perfrig_host *host);
void waits_report_free(struct waits_report *report);
struct perfrig_error *waits_report_open(const struct perfrig_host *host, void **self);
void waits_report_close(void *self);
uint32_t waits_report_needs(void *self);
struct perfrig_error *waits_report_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording);
struct perfrig_error *waits_report_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count);
struct perfrig_error *waits_report_records(void *self, const struct perfrig_record *const *records,
                                           size_t count);
struct perfrig_error *waits_report_end_run(void *self, const struct perfrig_run *run);

/* syscalls.c */
bool call_sums_add(struct call_sums *calls, const struct perfrig_sample *sample, const char *comm);
void call_sums_free(struct call_sums *calls);
/* The longest first; to be freed. NULL without memory. */
const struct call_sum **call_sums_sorted(const struct call_sums *calls);
/* Each adds nothing where there is nothing to show. A limit of 0 is none. */
void draw_syscalls(struct page *page, struct call_sums *calls, bool by_thread, size_t limit);

/* tables.c */
/* What shares are taken of: the threads' time, less that of idle ones and of waiting for others
 * whose time is counted in its place. */
uint64_t busy_ns(const struct workload_time *workload);
/* The time of that reason's waits, in threads that are not idle. */
uint64_t reason_ns(const struct workload_time *workload, const char *reason);
/* Whether the site's waits are for other measured threads. */
bool waits_for_others(const struct workload_time *workload, const struct wait_site *site);
/* The least time in which all threads did nothing but wait for others, so that none explains it. */
uint64_t stalled_ns(const struct workload_time *workload);
const struct wait_site **wait_sites_sorted(const struct workload_time *workload);
const struct running_site **running_sites_sorted(const struct workload_time *workload);
void draw_time_split(struct page *page, const struct workload_time *workload);
void draw_waits(struct page *page, const struct workload_time *workload, size_t limit);
void draw_running(struct page *page, const struct workload_time *workload, size_t limit);

/* findings.c: up to three, each with the command that digs deeper; and what could not be seen. */
void draw_findings(struct page *page, const struct workload_time *workload,
                   const struct perfrig_results *results);

#endif
