/*
 * Adds up samples for the sinks that show profiles. Such a sink needs PROFILE_NEEDS, and passes
 * its begin, begin_run, samples and end_run callbacks on.
 */
#ifndef COMMON_PROFILE_PROFILE_H
#define COMMON_PROFILE_PROFILE_H

#include "common/profile/filter.h"
#include "common/profile/histogram.h"
#include "common/profile/members.h"
#include "common/render/write.h"
#include "lib/names.h"

#define PROFILE_NEEDS (PERFRIG_NEED_SAMPLES | PERFRIG_NEED_SYMBOLS)

enum profile_part {
    PROFILE_ROWS = 1 << 0,
    PROFILE_TREE = 1 << 1,
    PROFILE_LATENCIES = 1 << 2,
};

#define PROFILE_BY_CHOICES "symbol|library|thread|process|line"
enum profile_by {
    PROFILE_BY_SYMBOL,
    PROFILE_BY_LIBRARY,
    PROFILE_BY_THREAD,
    PROFILE_BY_PROCESS,
    PROFILE_BY_LINE,
    PROFILE_BY_ADDRESS, /* inlined functions are left for the sink to look up */
};

/* What is one row or node, of code that has no name. */
enum profile_unnamed {
    UNNAMED_BY_ADDRESS,  /* a function where its bounds are known, else an address */
    UNNAMED_BY_FUNCTION, /* the same, else the rest of the library */
    UNNAMED_BY_LIBRARY,
};

/* What a sample adds to the weights, of which shares are taken. */
#define PROFILE_WEIGHT_CHOICES "period|samples"
enum profile_weight {
    WEIGH_BY_PERIOD,
    WEIGH_BY_SAMPLES,
};

struct profile;
struct profile_stack;
struct profile_series;
struct named_sample;

struct profile_settings {
    /* Gets each stack that is counted; or NULL. */
    struct perfrig_error *(*visit)(struct profile *profile, const struct profile_series *series,
                                   const struct named_sample *named);
    unsigned parts;     /* enum profile_part */
    enum profile_by by; /* what a row stands for, and by line or address a node too */
    enum profile_weight weight;
    enum profile_unnamed unnamed;
    bool keeps_other_symbols; /* the sink has a use of its own for the option `symbol` */
    bool waits_for_names;     /* stacks with pending frames are added when the run ends */
    /* With PROFILE_TREE, is told of each stack that was added; may be NULL. */
    struct perfrig_error *(*on_stack)(struct profile *profile, const struct profile_stack *stack);
};

/* Of these, a row has what `by` tells apart. */
struct profile_row {
    struct pair_key key; /* of code: its index in row_names, and its address */
    const struct perfrig_symbol *symbol;
    uint64_t address; /* in the library, by address or where the symbol has no name; else 0 */
    const char *file; /* or NULL */
    const char *comm; /* or NULL */
    uint32_t line;
    int32_t pid;
    int32_t tid;
    uint64_t samples;
    uint64_t weight;
    uint64_t total_weight; /* of the samples with it anywhere in their stack */
    uint64_t last_sample;  /* so that recursion counts once */
    uint64_t deltas[];     /* raw, for each member of the series */
};

#define PROFILE_NO_NODE UINT32_MAX

/* A place in the call tree. Its roots are threads' names. A node comes after its parent. */
struct profile_node {
    struct pair_key key;
    const struct perfrig_symbol *symbol; /* NULL in a root */
    const char *comm;                    /* NULL but in a root with a name */
    uint64_t address;                    /* as in a row, like the next two */
    const char *file;
    uint32_t line;
    uint64_t samples; /* those whose stack ends here, like the next two */
    uint64_t period;
    uint64_t weight;
    uint32_t index;
    uint32_t parent;
};

/* The owners of a series' histograms, all in cycles. A zero, for "not measured", is left out. */
enum profile_latency {
    PROFILE_LOAD_LATENCY,
    PROFILE_INSTRUCTION_LATENCY,
    PROFILE_RETIRE_LATENCY,
    PROFILE_LATENCY_KINDS
};

/* The samples of one event in one workload's runs. Those of two series must never be added. */
struct profile_series {
    struct profile_series *next;
    const char *name;
    const char *group;
    const char *workload;
    struct event_unit unit; /* of the periods */
    unsigned ordinal;       /* from 0, among events of the same name */
    unsigned index;
    uint64_t samples;
    uint64_t period;
    uint64_t weight;
    uint64_t filtered_out;
    uint64_t truncated_weight; /* of the samples whose stack was cut short */
    bool has_namesakes;
    bool lacks_periods; /* it was sampled at a frequency, without that field */
    bool has_stacks;
    bool has_inlined;
    bool has_waits; /* whose number says nothing of their length, so it is weighed by period */
    struct profile_members members;
    struct pair_map rows;  /* struct profile_row */
    struct pair_map nodes; /* struct profile_node */
    struct histograms latencies;
};

/* Samples of one thread that have just been added to a node. */
struct profile_stack {
    const struct profile_series *series;
    const struct profile_node *node;
    const struct perfrig_frame *leaf;
    const struct perfrig_location *location; /* of the leaf; NULL if it was not looked up */
    const char *comm;
    int32_t tid; /* -1 if unknown */
    uint64_t samples;
    uint64_t weight;
    uint64_t label; /* the profile's, when they came */
};

/* Code that has no name, and the number of samples with it in their stack. */
struct profile_gap {
    struct pair_key key;
    const struct perfrig_symbol *symbol;
    uint64_t samples;
    uint64_t last_sample;
};

struct pending_stacks {
    struct arena arena;
    struct map by_frames;
    VEC(struct pending_stack *) all;
    size_t bytes;
    uint64_t samples;
};

struct profile {
    const struct perfrig_host *host;
    struct profile_settings settings;
    struct profile_series *series;       /* in the order of the events; some may have no samples */
    struct perfrig_sample_totals totals; /* of the runs that have ended, without `events` */
    struct pair_map gaps;                /* struct profile_gap */
    uint64_t label; /* the sink may set it before profile_add, to get it back in on_stack */

    /* What the rows stand for, in words: in another profile, the same words are the same row. */
    struct names row_names;

    struct arena arena;
    struct profile_filter filter;
    struct profile_series *last_series;
    struct map series_by_name;
    bool has_several_workloads;
    /* By the index of this run's events; NULL for one that is filtered out. */
    VEC(struct profile_series *) series_of_event;
    struct pair_map places;
    struct buffer shortcuts; /* by symbol index: where its row was last found */
    uint64_t sample_number;
    bool is_for_terminal;
    bool shows_inlined;
    const struct perfrig_recording *recording; /* of this run */
    uint64_t start_ns;                         /* of this run; 0 until it is needed */
    VEC(struct perfrig_frame) frames;          /* of one stack, with inlined ones */
    VEC(struct perfrig_location) locations;
    struct pending_stacks pending;
};

/* It reads the sink's PROFILE_OPTIONS, if it has them. Free it even after an error. */
struct perfrig_error *profile_init(struct profile *profile, const struct perfrig_host *host,
                                   struct profile_settings settings);
void profile_free(struct profile *profile);

struct perfrig_error *profile_begin(struct profile *profile, const struct perfrig_results *results);
struct perfrig_error *profile_begin_run(struct profile *profile, const struct perfrig_run *run,
                                        const struct perfrig_recording *recording);
struct perfrig_error *profile_add(struct profile *profile,
                                  const struct perfrig_sample *const *samples, size_t count);
/* For a profile with no parts: counts one sample, and tells where it went: *series is NULL if it
 * was left out. */
struct perfrig_error *profile_add_one(struct profile *profile, const struct perfrig_sample *sample,
                                      struct profile_series **series, struct perfrig_frame *leaf);
struct perfrig_error *profile_end_run(struct profile *profile, const struct perfrig_run *run);
/* Forgets the samples, but keeps the series. */
void profile_clear(struct profile *profile);

/* Indexed by enum profile_latency; 0 where the sample has none. */
void profile_latencies(const struct perfrig_sample *sample,
                       uint64_t latencies[static PROFILE_LATENCY_KINDS]);

#endif
