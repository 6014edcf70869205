/* Recordings, and their records other than samples. */
#ifndef PERFRIG_RECORD_H
#define PERFRIG_RECORD_H

#include <perfrig/plugin.h>
#include <perfrig/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perfrig_build_id {
    const char *path;
    uint8_t bytes[20];
    uint32_t length;
};

/* What is known of a run's samples before the first one. It lasts until the run has ended. */
struct perfrig_recording {
    const struct perfrig_sampled_event *const *events;
    size_t event_count;
    const struct perfrig_build_id *const *build_ids;
    size_t build_id_count;
    const void *tracing_data; /* tracepoint formats, as perf.data holds them; or NULL */
    size_t tracing_data_size;
    uint64_t written_unix_ns; /* when its file was last written, since 1970; 0 if live or piped */
    uint64_t start_ns;        /* the run's start on the samples' clock; 0 if unknown */
    const char *path;         /* of the file that it is read from; NULL if live */
    uint64_t end_ns;          /* likewise, in end_run. Since ABI minor 1. */
};

/* The kernel's PERF_RECORD_* numbers. */
enum perfrig_record_type {
    PERFRIG_RECORD_MMAP = 1,
    PERFRIG_RECORD_LOST = 2,
    PERFRIG_RECORD_COMM = 3,
    PERFRIG_RECORD_EXIT = 4,
    PERFRIG_RECORD_THROTTLE = 5,
    PERFRIG_RECORD_UNTHROTTLE = 6,
    PERFRIG_RECORD_FORK = 7,
    PERFRIG_RECORD_READ = 8,
    PERFRIG_RECORD_SAMPLE = 9,
    PERFRIG_RECORD_MMAP2 = 10,
    PERFRIG_RECORD_AUX = 11,
    PERFRIG_RECORD_ITRACE_START = 12,
    PERFRIG_RECORD_LOST_SAMPLES = 13,
    PERFRIG_RECORD_SWITCH = 14,
    PERFRIG_RECORD_SWITCH_CPU_WIDE = 15,
    PERFRIG_RECORD_NAMESPACES = 16,
    PERFRIG_RECORD_KSYMBOL = 17,
    PERFRIG_RECORD_BPF_EVENT = 18,
    PERFRIG_RECORD_CGROUP = 19,
    PERFRIG_RECORD_TEXT_POKE = 20,
    PERFRIG_RECORD_AUX_OUTPUT_HW_ID = 21,
    PERFRIG_RECORD_CALLCHAIN_DEFERRED = 22,
};

/* Bits of a record's misc, whose meaning depends on its type. */
#define PERFRIG_MISC_COMM_EXEC (1 << 13)
#define PERFRIG_MISC_MMAP_DATA (1 << 13)
#define PERFRIG_MISC_SWITCH_OUT (1 << 13)
#define PERFRIG_MISC_SWITCH_PREEMPTED (1 << 14)
#define PERFRIG_MISC_MMAP_BUILD_ID (1 << 14)

struct perfrig_mapping {
    const char *path;
    int32_t pid; /* -1 for the kernel */
    int32_t tid;
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    uint32_t major; /* from here on, MMAP2 only */
    uint32_t minor;
    uint64_t inode;
    uint64_t inode_generation;
    uint32_t protection;
    uint32_t flags;
    uint8_t build_id[20];
    uint32_t build_id_length;
};

struct perfrig_record {
    const struct perfrig_sampled_event *event;
    uint32_t type; /* enum perfrig_record_type */
    uint32_t misc;
    /* The sample_id trailer: `fields` says which of the members after it the record has. */
    uint64_t fields;
    uint64_t time_ns;
    uint64_t id;
    uint64_t stream_id;
    int32_t pid;
    int32_t tid;
    uint32_t cpu; /* UINT32_MAX, and ids of -1, for losses found at the end of a run */
    uint32_t reserved;
    union {
        struct perfrig_mapping mapping; /* MMAP, MMAP2 */
        struct {
            const char *name;
            int32_t pid, tid;
        } comm;
        struct {
            int32_t pid, parent_pid, tid, parent_tid;
            uint64_t time_ns;
        } task; /* FORK, EXIT */
        struct {
            uint64_t id, count;
        } lost; /* LOST, LOST_SAMPLES */
        struct {
            uint64_t time_ns, id, stream_id;
        } throttle; /* THROTTLE, UNTHROTTLE */
        struct {
            int32_t pid, tid;
            uint64_t enabled_ns, running_ns;
            const struct perfrig_value *values; /* without deltas */
            size_t value_count;
        } read;
        struct {
            uint64_t offset, size, flags;
        } aux;
        struct {
            int32_t pid, tid;
        } thread; /* ITRACE_START; for SWITCH_CPU_WIDE, the other side of the switch */
        struct {
            int32_t pid, tid;
            const uint64_t *links; /* a device and an inode for each namespace */
            size_t count;
        } namespaces;
        struct {
            const char *name;
            uint64_t address;
            uint32_t length;
            uint16_t type, flags;
        } ksymbol;
        struct {
            uint16_t type, flags;
            uint32_t id;
            uint8_t tag[8];
        } bpf;
        struct {
            const char *path;
            uint64_t id;
        } cgroup;
        struct {
            const void *bytes; /* the old ones, then the new */
            uint64_t address;
            uint16_t old_length, new_length;
        } text_poke;
        uint64_t hw_id; /* AUX_OUTPUT_HW_ID */
        struct {
            uint64_t cookie;
            const uint64_t *addresses;
            size_t count;
        } deferred;        /* sinks get these joined to their samples instead */
        uint64_t room[16]; /* no member ever outgrows this */
    } as;
};

/* A sample's data_src in words: "" where the hardware did not say, several joined by '|'. */
struct perfrig_data_source {
    char operation[32]; /* load, store, prefetch, exec */
    char level[128];    /* L1, LFB, L2, L3, RAM, PMEM, CXL, ...; may start with "remote " */
    char result[16];    /* at that level: hit, miss */
    char snoop[32];     /* none, hit, miss, hitm, forward, peer */
    char tlb[32];       /* L1, L2, walker, fault; then hit, miss */
    char lock[16];      /* locked */
    char blocked[16];   /* data, address */
    char hops[16];      /* how far a remote source is: core, node, socket, board */
    char region[32];    /* local shared cache, MMIO, ... */
};

/* No record is longer. */
#define PERFRIG_RECORD_MAX_SIZE 65535

/* The sizes are those of the structs as the plugin knows them, since later ones may be longer. */
struct perfrig_record_api {
    size_t size;
    void (*describe_data_source)(const struct perfrig_host *host, uint64_t data_src,
                                 struct perfrig_data_source *words, size_t words_size);
    /*
     * These write the bytes that the kernel would for that attr, in the host's byte order, and
     * return their number: 0 if they do not fit the capacity or a record.
     */
    size_t (*encode_sample)(const struct perfrig_host *host, const struct perfrig_attr *attr,
                            const struct perfrig_sample *sample, size_t sample_size, void *bytes,
                            size_t capacity);
    size_t (*encode_record)(const struct perfrig_host *host, const struct perfrig_attr *attr,
                            const struct perfrig_record *record, size_t record_size, void *bytes,
                            size_t capacity);
    size_t (*encode_attr)(const struct perfrig_host *host, const struct perfrig_attr *attr,
                          void *bytes, size_t capacity);
};

#ifdef __cplusplus
}
#endif

#endif
