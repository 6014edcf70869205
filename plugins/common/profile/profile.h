/*
 * Adds up samples for the sinks that show profiles. Such a sink needs PROFILE_NEEDS, and passes
 * its begin_run, samples and end_run callbacks on.
 */
#ifndef COMMON_PROFILE_PROFILE_H
#define COMMON_PROFILE_PROFILE_H

#include "common/profile/filter.h"
#include "common/profile/histogram.h"
#include "common/render/write.h"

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
};

struct profile_settings {
    unsigned parts;       /* enum profile_part */
    enum profile_by by;   /* what a row stands for */
    bool joins_unnamed;   /* a library's nameless code is one row or node, not one an address */
    bool joins_workloads; /* a series holds an event's samples from all workloads */
};

/* Of these, a row has what `by` tells apart. Weights are sums of periods. */
struct profile_row {
    struct pair_key key;
    const struct perfrig_symbol *symbol;
    uint64_t address; /* in the library, where the symbol has no name; else 0 */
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
    uint64_t address;                    /* as in a row */
    uint64_t samples;                    /* those whose stack ends here, like the weight */
    uint64_t weight;
    uint32_t index;
    uint32_t parent;
};

/* The owners of a series' histograms, all in cycles. A zero means "not measured": it is left out.
 */
enum profile_latency {
    PROFILE_LOAD_LATENCY,
    PROFILE_INSTRUCTION_LATENCY,
    PROFILE_RETIRE_LATENCY,
    PROFILE_LATENCY_KINDS
};

/* An event whose deltas the samples carry, under leader sampling. */
struct profile_member {
    const struct perfrig_sampled_event *event; /* in this run, once it has been met */
    char *name;                                /* NULL while no sample has said which event it is */
    char *unit;
    double scale;
    uint64_t total; /* raw */
};

/* The samples of one event in one workload's runs. Those of two series must never be added. */
struct profile_series {
    struct profile_series *next;
    char *name;
    char *group;
    char *workload;
    char *unit; /* of the weights, once multiplied by the scale */
    double scale;
    unsigned ordinal; /* from 0, among events of the same name */
    unsigned index;
    uint64_t samples;
    uint64_t weight;
    uint64_t filtered_out;
    uint64_t truncated_weight; /* of the samples whose stack was cut short */
    uint64_t without_deltas;
    bool has_namesakes;
    bool has_stacks;
    bool has_deltas_per_cpu;
    struct profile_member *members;
    size_t member_count;
    struct pair_map rows;  /* struct profile_row */
    struct pair_map nodes; /* struct profile_node */
    struct histograms latencies;
};

/* Code that has no name, and the number of samples with it in their stack. */
struct profile_gap {
    struct pair_key key;
    const struct perfrig_symbol *symbol;
    uint64_t samples;
    uint64_t last_sample;
};

struct profile {
    const struct perfrig_host *host;
    struct profile_settings settings;
    struct profile_series *series;       /* in the order of the events; some may have no samples */
    struct perfrig_sample_totals totals; /* of the runs that have ended, without `events` */
    struct pair_map gaps;                /* struct profile_gap */

    struct profile_filter filter;
    struct profile_series *last_series;
    void *series_tree;
    bool has_several_workloads;
    struct profile_event *events; /* by their index in this run's recording */
    size_t event_count;
    struct pair_map lines;
    struct buffer shortcuts; /* by symbol index: where its row was last found */
    uint64_t sample_number;
    bool is_for_terminal;
};

/* It reads the sink's PROFILE_FILTER_OPTIONS, if it has them. Free it even after an error. */
struct perfrig_error *profile_init(struct profile *profile, const struct perfrig_host *host,
                                   struct profile_settings settings);
void profile_free(struct profile *profile);

struct perfrig_error *profile_begin_run(struct profile *profile, const struct perfrig_run *run,
                                        const struct perfrig_recording *recording);
struct perfrig_error *profile_add(struct profile *profile,
                                  const struct perfrig_sample *const *samples, size_t count);
/* Adds one sample, and tells where it went: *series is NULL if it was left out. */
struct perfrig_error *profile_add_one(struct profile *profile, const struct perfrig_sample *sample,
                                      struct profile_series **series, struct perfrig_frame *leaf);
void profile_end_run(struct profile *profile, const struct perfrig_run *run);
/* Forgets the samples, but keeps the series. */
void profile_clear(struct profile *profile);

/* Indexed by enum profile_latency; 0 where the sample has none. */
void profile_latencies(const struct perfrig_sample *sample,
                       uint64_t latencies[static PROFILE_LATENCY_KINDS]);

/* An event of this run's recording. */
struct profile_event {
    struct profile_series *series; /* NULL if it is filtered out */
    unsigned ordinal;
};

/* Learns the series' members from a sample's readings. False without memory. */
bool profile_meet_members(struct profile_series *series, const struct perfrig_sample *sample);

#endif
