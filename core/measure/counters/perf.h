/* perf_event_open, and reading what it opened. */
#ifndef CORE_MEASURE_COUNTERS_PERF_H
#define CORE_MEASURE_COUNTERS_PERF_H

#include <perfrig/attr.h>

#include "lib/macros.h"

struct perf_place {
    int pid; /* a task, a cgroup's descriptor, or -1 */
    int cpu;
    int group_fd;
    bool is_cgroup;
};

/* Returns a descriptor, or -1 with errno. It raises the soft limit on descriptors if it must. */
int perf_open(const struct perfrig_attr *attr, struct perf_place place);
/* An event that counts nothing. If it has sample_id_all, its records end in a task and its id. */
int perf_open_dummy(uint64_t flags, int tid, int cpu);
/* 0 if the kernel would take it, else the errno. */
int perf_try(const struct perfrig_attr *attr, struct perf_place place);

/* The attr's size as the kernel, or perf, should be told: no more than its set fields need. */
uint32_t perf_attr_size(const struct perfrig_attr *attr);
/* The same with that size, and with its flags in the kernel's order. */
struct perfrig_attr perf_attr_for_kernel(const struct perfrig_attr *attr);

struct perf_value {
    uint64_t raw;
    uint64_t id;
    uint64_t lost;
};

struct perf_reading {
    uint64_t enabled_ns;
    uint64_t running_ns;
    size_t count; /* of values; 0 for a pinned group that was pushed off its PMU */
};

/* The most events in a group: the kernel refuses one whose reading exceeds 16 KiB. */
#define PERF_READ_WORDS 2048

/* Takes apart a reading, made with both times and ids. Values past capacity are left out. */
struct perf_reading perf_parse(const uint64_t *words, size_t word_count, uint64_t read_format,
                               struct perf_value *values, size_t capacity);
/* Returns 0 or an errno. */
int perf_read(int fd, uint64_t read_format, struct perf_value *values, size_t capacity,
              struct perf_reading *reading);

#endif
