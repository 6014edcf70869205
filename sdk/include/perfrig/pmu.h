/* Backends: plugins named pmu-NAME.so, which turn event specs into counters. */
#ifndef PERFRIG_PMU_H
#define PERFRIG_PMU_H

#include <perfrig/attr.h>
#include <perfrig/machine.h>
#include <perfrig/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An event as a job names it. The host applies modifiers (:u, :p) to the attrs itself. */
struct perfrig_spec {
    const char *pmu;  /* "msr" in msr/tsc/; NULL for a bare name */
    const char *body; /* "tsc" there; or "cycles", "r01c2", "sched:sched_switch" */
};

enum perfrig_event_kind {
    PERFRIG_EVENT_PERF = 1,    /* the host opens the sources' attrs */
    PERFRIG_EVENT_POLLED = 2,  /* the backend reads raw values */
    PERFRIG_EVENT_WRAPPED = 3, /* the backend rewrites the command, in a pass of its own */
};

enum perfrig_event_flag {
    PERFRIG_EVENT_GAUGE = 1 << 0,       /* a level, read as signed: never subtracted or summed */
    PERFRIG_EVENT_NO_SAMPLING = 1 << 1, /* cannot take samples, though it may be read in them */
    PERFRIG_EVENT_NO_TASK = 1 << 2,     /* counts for CPUs, whatever runs there */
    PERFRIG_EVENT_NO_EXCLUDE = 1 << 3,  /* cannot tell user from kernel mode */
    PERFRIG_EVENT_KERNEL_ONLY = 1 << 4, /* happens only in kernel mode, so :u would read 0 */
    PERFRIG_EVENT_ANY_GROUP = 1 << 5,   /* needs no hardware counter: joins any PMU's group */
    PERFRIG_EVENT_PER_SOCKET = 1 << 6,  /* the CPUs of a socket all read the same counter */
    PERFRIG_EVENT_EXACT = 1 << 7,       /* the same on every run, so one run decides a check */
    PERFRIG_EVENT_COUNTS_ALL_MODES = 1 << 8, /* :u and :k select samples, but not what it counts */
    /* Since ABI minor 1. */
    PERFRIG_EVENT_NO_GROUP = 1 << 9, /* its PMU takes no groups, so each source is opened alone */
    /* Its sources are kinds of core that count unlike things, or not all kinds: no sum is given. */
    PERFRIG_EVENT_PER_KIND = 1 << 10,
    PERFRIG_EVENT_HOOKED = 1 << 11, /* it needs before_open, after_open or after_close */
};

/* What one polled counter stands for. */
enum perfrig_domain {
    PERFRIG_DOMAIN_MACHINE = 0,
    PERFRIG_DOMAIN_SOCKET = 1,
    PERFRIG_DOMAIN_CPU = 2,
    PERFRIG_DOMAIN_TASK = 3,    /* one thread */
    PERFRIG_DOMAIN_PROCESS = 4, /* all of a process. Since ABI minor 1. */
};

/* value = scale * the sum over sources of weight * raw count. */
struct perfrig_event {
    uint32_t size;
    uint32_t kind;   /* enum perfrig_event_kind */
    uint32_t flags;  /* enum perfrig_event_flag */
    uint32_t domain; /* enum perfrig_domain, for polled events */
    const char *unit;
    const char *how; /* for `perfrig plan`: "through /dev/cpu/N/msr" */
    double scale;    /* 0 means 1 */
    /* Raw counts a second that one source cannot exceed; 0 if unknown. More is implausible. */
    double max_rate;
    /* The longest safe time between reads. 0: half the wrap time, or 1 s without max_rate. */
    uint64_t read_every_ns;
    /* Bits after which a counter wraps, or that a valid gauge stays within; 0 means 64. */
    uint32_t width;
    uint32_t reserved;
};

/* One of the counters that an event adds up. */
struct perfrig_source {
    uint32_t size;
    uint32_t reserved;
    const char *instance;     /* the PMU or device: "uncore_imc_3"; NULL for the backend's name */
    const char *cpus;         /* a CPU list of where it can be opened; NULL for anywhere */
    double weight;            /* 0 means 1 */
    uint64_t cookie;          /* handed back to the backend */
    struct perfrig_attr attr; /* perf events: type and config words */
};

struct perfrig_resolution;

struct perfrig_resolve_api {
    size_t size;
    struct perfrig_error *(*set_event)(struct perfrig_resolution *resolution,
                                       const struct perfrig_event *event);
    struct perfrig_error *(*add_source)(struct perfrig_resolution *resolution,
                                        const struct perfrig_source *source);
};

struct perfrig_listing {
    uint32_t size;
    uint32_t reserved;
    const char *spec; /* as a job would write it */
    const char *description;
    const char *unavailable; /* why this machine lacks it; NULL if it has it */
};

typedef struct perfrig_error *(*perfrig_listing_fn)(void *context,
                                                    const struct perfrig_listing *listing);

enum perfrig_formula_flag {
    PERFRIG_FORMULA_SHARE = 1 << 0, /* in %, so that it lies between 0 and 100 */
    PERFRIG_FORMULA_HIGHER_IS_BETTER = 1 << 1,
    PERFRIG_FORMULA_NO_GROUP = 1 << 2,      /* its own events must not share a group */
    PERFRIG_FORMULA_WHOLE_MACHINE = 1 << 3, /* it holds for no part, such as one socket */
    PERFRIG_FORMULA_QUIET = 1 << 4,         /* not shown to people unless they ask for it by name */
};

/*
 * A metric that a job can ask for with `metrics`. Since ABI minor 1. Texts not given are NULL.
 * One without a name tells why others are missing: in `unavailable`, with a remedy as description.
 */
struct perfrig_formula {
    uint32_t size;
    uint32_t flags; /* enum perfrig_formula_flag */
    const char *name;
    /* As in a job, over other formulas and events' specs. Counts stand in it without their scale.
     */
    const char *expression;
    const char *unit;
    const char *description;
    const char *groups;      /* names that ask for it among others, with ; between them */
    const char *unavailable; /* why this machine lacks it, beyond lacking its events */
    /* These four are the keys of a [metric]. */
    const char *threshold;
    const char *parent;
    const char *locate;
    uint32_t level;
    uint32_t reserved;
};

typedef struct perfrig_error *(*perfrig_formula_fn)(void *context,
                                                    const struct perfrig_formula *formula);

/* Where a counter is to count; -1 for what is left open. */
struct perfrig_place {
    uint64_t cookie;
    int32_t pid;
    int32_t cpu; /* for a socket, one of its online CPUs */
    int32_t socket;
    int32_t reserved;
};

/* The events of one kernel group on one PMU, leader first. */
struct perfrig_group {
    const char *instance;
    const struct perfrig_attr *const *attrs;
    size_t attr_count;
};

/* One run of a wrapped command. */
struct perfrig_pass {
    const char *const *argv; /* ends in NULL */
    const char *folder;      /* empty and writable by the workload; removed after unwrap */
    const uint64_t *cookies; /* of the sources that the job wants */
    size_t cookie_count;
    /*
     * Unless this is NULL, unwrap may set it to 1 in place of giving values. The host then wraps
     * and runs the command once more, in an empty folder, with is_retry set.
     */
    uint32_t *wants_retry;
    uint32_t is_retry;
    uint32_t reserved;
    /*
     * Since ABI minor 1. Unless this is NULL, unwrap may split the value of cookies[index] by
     * function. The symbol may be NULL, and the library "". Repeated ones are added up. Unless they
     * come within 1 % of the value, they are dropped.
     */
    void (*add_function)(void *context, size_t index, const char *symbol, const char *library,
                         uint64_t value);
    void *context;
};

struct perfrig_pmu {
    size_t size;

    /* Required. Passes on any error that visit returns. */
    struct perfrig_error *(*list)(void *self, perfrig_listing_fn visit, void *context);
    /*
     * Required. Calls set_event and add_source, or neither for "not mine". Fails with
     * PERFRIG_BAD_INPUT for a wrong spec, PERFRIG_UNAVAILABLE for one that this machine lacks.
     * It opens no counter.
     */
    struct perfrig_error *(*resolve)(void *self, const struct perfrig_spec *spec,
                                     struct perfrig_resolution *resolution);
    /*
     * Sets *spec, valid until the next call, to an event that must lead this group. The host adds
     * it, or moves it to the front.
     */
    struct perfrig_error *(*group_leader)(void *self, const struct perfrig_group *group,
                                          const char **spec);

    /* Polled events need open_counter and read_counter. Values are raw: the host handles wraps. */
    struct perfrig_error *(*open_counter)(void *self, const struct perfrig_place *place,
                                          void **counter);
    struct perfrig_error *(*read_counter)(void *self, void *counter, uint64_t *value);
    void (*close_counter)(void *self, void *counter);

    /* Wrapped events need both. *argv stays valid until the next call to the instance. */
    struct perfrig_error *(*wrap)(void *self, const struct perfrig_pass *pass,
                                  const char *const **argv);
    /* Fills in one value for each cookie. */
    struct perfrig_error *(*unwrap)(void *self, const struct perfrig_pass *pass, uint64_t *values);

    /*
     * Names an attr of a recording that has no names, by its type and config alone; NULL for "not
     * mine". The name stays valid until the next call to the instance.
     */
    const char *(*name_attr)(void *self, const struct perfrig_attr *attr);

    /*
     * Since ABI minor 1: around each descriptor of a perf event with PERFRIG_EVENT_HOOKED.
     *
     * before_open may change the attr's type, bp_type and config words. What those point to must
     * last as long as the instance. It is also called for trials, which the other two never see.
     */
    struct perfrig_error *(*before_open)(void *self, const struct perfrig_place *place,
                                         struct perfrig_attr *attr);
    /* The event is not counting yet. The descriptor stays the host's. */
    struct perfrig_error *(*after_open)(void *self, const struct perfrig_place *place, int fd);
    /* Once for each descriptor that after_open did not refuse. */
    void (*after_close)(void *self, const struct perfrig_place *place);

    /* Since ABI minor 1. Of two formulas with one name, the first counts. */
    struct perfrig_error *(*list_formulas)(void *self, perfrig_formula_fn visit, void *context);
    /*
     * Sets *fits to 0 if the PMU cannot count all of these at once. It is asked about the events
     * of this backend's formulas, whichever backend resolved them; their attrs hold only codes.
     */
    struct perfrig_error *(*group_fits)(void *self, const struct perfrig_group *group,
                                        uint32_t *fits);
    /*
     * Asked about a name that no formula or group of formulas has here. Fails with
     * PERFRIG_UNAVAILABLE if other machines have it; otherwise it is taken for a misspelling.
     */
    struct perfrig_error *(*explain_formula)(void *self, const char *name);
};

#ifdef __cplusplus
}
#endif

#endif
