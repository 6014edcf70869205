/* What the library's files share. Its symbols have a prefix because it is also linked statically.
 */
#ifndef SDK_REGION_INTERNAL_H
#define SDK_REGION_INTERNAL_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "layout.h"

#define NAME_SLOTS (2 * SEGMENT_NAMES_PER_PROCESS)
/* What read() gives for a group: these words, then a value and an id for each member. */
enum {
    KERNEL_COUNT,
    KERNEL_ENABLED,
    KERNEL_RUNNING,
    KERNEL_VALUES
};

/* The segment, as this process found it. */
struct segment {
    struct segment_header *shared;
    struct segment_header header;
    struct segment_sizes sizes;
};

struct member {
    int fd;
    uint64_t id; /* 0 while it is not open */
    const volatile struct perf_event_mmap_page *page;
};

struct group {
    struct member *members;
    uint32_t member_count;
    uint32_t word; /* where it starts in a reading */
    struct segment_outcome outcome;
    bool is_mapped;
};

/*
 * A thread's state. Its memory is touched in advance and is not copied by fork, so using it never
 * faults. A child finds it zeroed.
 */
struct thread {
    uint32_t serial; /* not 0, and unique in the process */
    uint32_t epoch;  /* changes when the counters are opened anew */
    uint32_t name_count;
    uint32_t open_count;
    volatile bool is_busy; /* so calls from a signal handler must be ignored */
    struct member *members;
    struct group *groups;
    uint64_t *from_kernel;
    uint64_t *excluded; /* what the library's set-up has cost, as a reading */
    uint64_t *readings[2];
    struct segment_entry *warm_up_entry;
    uint32_t names[NAME_SLOTS]; /* a hash table of entries' numbers, from 1 */
};

extern struct segment perfrig_region_segment;
extern __thread struct thread *perfrig_region_thread __attribute__((tls_model("initial-exec")));

/* Maps the segment, if perfrig offers one that is within reach. */
bool perfrig_region_map(void);
bool perfrig_region_has_miss(void);
/* Tells perfrig, or else the user, that the segment is out of reach. Only once. */
void perfrig_region_report_miss(void);
void perfrig_region_complain(enum segment_trouble trouble);

/* Whether perfrig measures this process, or has yet to hear that it cannot. */
bool perfrig_region_attach(void);
/* Sets up the calling thread. NULL if that fails, or is already under way. */
struct thread *perfrig_region_join(void);

void perfrig_region_open(struct thread *thread);
/* A child of fork has the descriptors, but not the mappings. */
void perfrig_region_close(struct member *members, size_t count, bool has_mappings);
/*
 * A begin takes the dearest readings first and an end takes them last. If the program has closed
 * the counters, they are opened again in a new epoch.
 */
void perfrig_region_read(struct thread *thread, uint64_t *reading, bool is_end);

#endif
