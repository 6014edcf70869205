/* The regions that a workload marks: what perfrig offers its threads, and what they leave behind.
 */
#ifndef CORE_MEASURE_REGIONS_REGION_H
#define CORE_MEASURE_REGIONS_REGION_H

#include <region/layout.h>

#include "lib/map.h"
#include "measure/counters/scope_table.h"
#include "process/launch.h"

/* A setting of the workloads' environment. The supervisor shares its memory, and so sees it change.
 */
struct region_link {
    char *setting;
};

struct perfrig_error *region_link_open(struct region_link *link);
void region_link_close(struct region_link *link);

/*
 * A thread's copy of a group needs counters of its own. Where the job may be run again, those
 * groups get a pass in which perfrig's copy is not open.
 */
enum region_share {
    SHARE_ALL,
    SHARE_WITHOUT_COUNTERS,
    SHARE_WITH_COUNTERS
};

struct region_group {
    const struct plan_group *plan;
    size_t first_member;
    size_t word; /* where it starts in a reading */
    bool is_on_some_cpus;
};

/* The segment of one pass. The workload can write to all of it. A zeroed segment is closed. */
struct region_segment {
    const struct plan *plan;
    struct region_link *link;
    struct segment_header *shared;
    int complaint_fd;             /* for processes that cannot reach it; or -1 */
    struct segment_header header; /* as it was offered */
    struct segment_sizes sizes;
    VEC(struct region_group) groups;
    bool has_left_groups; /* for a pass of their own */
};

/* Call it once the plan is settled. Where the kernel gives no segment, it stays closed. */
struct perfrig_error *region_segment_open(struct region_segment *segment, struct region_link *link,
                                          const struct launch *launch, const struct plan *plan,
                                          size_t pass, enum region_share share,
                                          struct arena *arena);
void region_segment_close(struct region_segment *segment);

/* Why no region can have a count of the event; or NULL. */
const char *region_why_not(const struct plan *plan, const struct plan_event *event);

/* What the passes of one run have found. */
struct region_findings {
    struct map known;
    VEC(const struct perfrig_region *) regions;
    count_list counts;
    bool is_incomplete; /* so none of it may be reported */
};

/* The sums of one region, on all threads or on one. */
struct region_sum {
    struct perfrig_region region;
    const char *scope;
    bool is_one_thread;
    uint64_t unended;
    uint64_t stray_ends;
    struct segment_outcome *outcomes; /* for each group, like the two below */
    uint64_t *enabled_ns;
    uint64_t *running_ns;
    struct counter_totals *totals; /* for each member */
};

/* Whether the workload has marked a region, or tried to. */
bool region_segment_was_used(const struct region_segment *segment);
/* Adds what the segment holds to the findings, and warns of what is wrong with it. */
struct perfrig_error *region_collect(const struct region_segment *segment, struct arena *arena,
                                     struct region_findings *findings);
/* Appends the counts of the segment's events; for a new region, also of those that it cannot have.
 */
struct perfrig_error *region_counts(const struct region_segment *segment,
                                    const struct region_sum *sum, bool is_new, struct arena *arena,
                                    count_list *counts);

#endif
