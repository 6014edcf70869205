/* The numbers and frames of perf.data, for its reader in core/ and its writer among the sinks. */
#ifndef LIB_PERF_FORMAT_H
#define LIB_PERF_FORMAT_H

#include <perfrig/attr.h>
#include <stdbool.h>
#include <stdint.h>

#include <perfrig/attr.h>

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" from a little-endian writer */
#define PIPE_HEADER_SIZE 16
#define MISC_BUILD_ID_HAS_LENGTH (1 << 15)
#define UNNAMED_GROUP "{anon_group}"
/* The sink starts with the first. It overwrites that in a file, and ends a pipe with the other. */
#define UNFINISHED_MARK "perfrig: unfinished"
#define FINISHED_MARK "perfrig: finished"

struct file_section {
    uint64_t offset;
    uint64_t size;
};

/*
 * The kernel ignores the config1 of software events and tracepoints. So these say, also in a
 * recording, what an event has to do with time off the CPU.
 */
#define MARK_TAKES_WAITS UINT64_C(0x7761697473)  /* each becomes one of its samples */
#define MARK_SERVES_WAITS (MARK_TAKES_WAITS + 1) /* its samples give them stacks or wakers */
#define MARK_HAS_SWITCHES (MARK_TAKES_WAITS + 2)

static inline bool attr_has_mark(const struct perfrig_attr *attr, uint64_t mark)
{
    return (attr->type == 1 || attr->type == 2) && attr->config1 == mark;
}

/* Time off the CPU, in the recordings of perf and in ours. */
#define OFF_CPU_EVENT "offcpu-time"

/*
 * The table of runs is this mark and an entry for each. It is no feature section, since some of
 * perf's commands look up every feature bit in a table of their own.
 */
#define RUNS_MARK "perfrig runs 1\0"
struct run_entry {
    uint64_t offset;   /* of its first record; it ends where the next starts */
    uint64_t start_ns; /* on the samples' clock; 0 if unknown */
    uint64_t end_ns;
    uint32_t repeat;
    uint16_t has_failed;
    uint16_t position; /* of its workload in the job, since runs are shuffled; at most UINT16_MAX */
    uint64_t label_size; /* its workload's label follows, padded with NULs */
};

struct file_header {
    uint64_t magic;
    uint64_t size;
    uint64_t attr_entry_size;
    struct file_section attrs;
    struct file_section data;
    struct file_section event_types; /* long obsolete, so it can hold perfrig's table of runs */
    unsigned long features[32 / sizeof(unsigned long)];
};

struct record_header {
    uint32_t type;
    uint16_t misc;
    uint16_t size;
};

/* perf's own records, beside the kernel's. */
enum perf_record_type {
    RECORD_FIRST_OF_PERF = 64,
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65, /* obsolete, but every perf still steps over it */
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_THREAD_MAP = 73,
    RECORD_CPU_MAP = 74,
    RECORD_STAT_CONFIG = 75,
    RECORD_STAT = 76,
    RECORD_STAT_ROUND = 77,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    RECORD_LAST_OF_PERF = 86,
    /* No writer has come near this type, while damage nearly always gives one above it. */
    RECORD_TYPE_LIMIT = 0x10000,
};

enum event_update {
    UPDATE_UNIT,
    UPDATE_SCALE,
    UPDATE_NAME,
    UPDATE_CPUS,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_GROUP_DESC = 17,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_LIMIT,
};

/* Generic hardware and cache events have their PMU's type in the config: 0 unless it is hybrid. */
static inline uint32_t attr_pmu_type(const struct perfrig_attr *attr)
{
    return attr->type == 0 || attr->type == 3 ? (uint32_t)(attr->config >> 32) : attr->type;
}

#endif
