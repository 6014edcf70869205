/* A decoded sample. */
#ifndef PERFRIG_SAMPLE_H
#define PERFRIG_SAMPLE_H

#include <perfrig/attr.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The kernel's PERF_SAMPLE_* bits. */
#define PERFRIG_FIELD_IP (UINT64_C(1) << 0)
#define PERFRIG_FIELD_TID (UINT64_C(1) << 1)
#define PERFRIG_FIELD_TIME (UINT64_C(1) << 2)
#define PERFRIG_FIELD_ADDR (UINT64_C(1) << 3)
#define PERFRIG_FIELD_READ (UINT64_C(1) << 4)
#define PERFRIG_FIELD_CALLCHAIN (UINT64_C(1) << 5)
#define PERFRIG_FIELD_ID (UINT64_C(1) << 6)
#define PERFRIG_FIELD_CPU (UINT64_C(1) << 7)
#define PERFRIG_FIELD_PERIOD (UINT64_C(1) << 8)
#define PERFRIG_FIELD_STREAM_ID (UINT64_C(1) << 9)
#define PERFRIG_FIELD_RAW (UINT64_C(1) << 10)
#define PERFRIG_FIELD_BRANCH_STACK (UINT64_C(1) << 11)
#define PERFRIG_FIELD_REGS_USER (UINT64_C(1) << 12)
#define PERFRIG_FIELD_STACK_USER (UINT64_C(1) << 13)
#define PERFRIG_FIELD_WEIGHT (UINT64_C(1) << 14)
#define PERFRIG_FIELD_DATA_SRC (UINT64_C(1) << 15)
#define PERFRIG_FIELD_IDENTIFIER (UINT64_C(1) << 16)
#define PERFRIG_FIELD_TRANSACTION (UINT64_C(1) << 17)
#define PERFRIG_FIELD_REGS_INTR (UINT64_C(1) << 18)
#define PERFRIG_FIELD_PHYS_ADDR (UINT64_C(1) << 19)
#define PERFRIG_FIELD_AUX (UINT64_C(1) << 20)
#define PERFRIG_FIELD_CGROUP (UINT64_C(1) << 21)
#define PERFRIG_FIELD_DATA_PAGE_SIZE (UINT64_C(1) << 22)
#define PERFRIG_FIELD_CODE_PAGE_SIZE (UINT64_C(1) << 23)
#define PERFRIG_FIELD_WEIGHT_STRUCT (UINT64_C(1) << 24)

/* Callchain entries from this value up are the kernel's context markers, not addresses. */
#define PERFRIG_CALLCHAIN_MARKER_MIN ((uint64_t)-4095)

enum perfrig_cpu_mode {
    PERFRIG_MODE_UNKNOWN = 0,
    PERFRIG_MODE_KERNEL = 1,
    PERFRIG_MODE_USER = 2,
    PERFRIG_MODE_HYPERVISOR = 3,
    PERFRIG_MODE_GUEST_KERNEL = 4,
    PERFRIG_MODE_GUEST_USER = 5,
};
#define PERFRIG_MISC_MODE_MASK 7

/* An attr of a recording. It lasts until the run has ended. */
struct perfrig_sampled_event {
    const char *name;
    const char *group; /* "" if unnamed */
    const char *unit;
    const char *pmu; /* "" if unknown */
    double scale;
    const struct perfrig_attr *attr;
    const uint64_t *ids; /* more may be added between callbacks, and the array may then move */
    size_t id_count;
    uint32_t index;        /* in perfrig_recording.events */
    uint32_t leader_index; /* of its group's leader; its own if it has none */
};

/* A group member's reading in a sample. */
struct perfrig_value {
    const struct perfrig_sampled_event *event; /* NULL for an id that the recording lacks */
    uint64_t id;
    uint64_t total; /* the raw running total, as recorded */
    uint64_t lost;
    uint64_t delta; /* raw, since the sample before; valid with PERFRIG_SAMPLE_HAS_DELTAS */
};

/* As the kernel's perf_branch_entry, with flags in the little-endian bit order. It never grows. */
struct perfrig_branch {
    uint64_t from;
    uint64_t to;
    uint64_t flags;
};

/* This struct never grows. */
struct perfrig_registers {
    uint64_t abi;  /* 0 none, 1 for 32 bits, 2 for 64 */
    uint64_t mask; /* one value for each set bit, lowest first */
    const uint64_t *values;
};

enum perfrig_sample_flag {
    PERFRIG_SAMPLE_HAS_DELTAS = 1 << 0,     /* clear where the sample before it is missing */
    PERFRIG_SAMPLE_DELTAS_PER_CPU = 1 << 1, /* they may include other tasks' share of the CPU */
    PERFRIG_SAMPLE_HAS_HW_INDEX = 1 << 2,
};

/* A thread's time off the CPU, which is its sample's period, and ends at its sample's time. */
struct perfrig_wait {
    uint64_t ran_ns;      /* how long it had run before that */
    uint64_t runnable_ns; /* the last part, in which it only lacked a CPU */
    int32_t waker;        /* a thread; 0 for an interrupt, such as a timer's; -1 if unknown */
    uint32_t is_blocked;  /* it began by blocking, and not by losing its CPU */
};

/* A system call, which has returned at its sample's time. */
struct perfrig_call {
    const char *name; /* has the same address all through the run */
    int64_t result;
    uint64_t duration_ns;
    uint32_t error;    /* an errno, or 0 */
    uint32_t is_timed; /* its entry was seen */
};

/* A SAMPLE record, in the host's byte order. Only members named in `fields` mean anything. */
struct perfrig_sample {
    const struct perfrig_sampled_event *event;
    uint64_t fields; /* PERFRIG_FIELD_* */
    uint32_t flags;  /* enum perfrig_sample_flag */
    uint32_t misc;   /* of the record's header */
    uint64_t ip;
    int32_t pid;
    int32_t tid;
    uint64_t time_ns;
    uint64_t addr;
    uint64_t id;
    uint64_t stream_id;
    uint32_t cpu;
    uint32_t reserved;
    uint64_t period; /* always set: the attr's fixed period where the record has none */

    uint64_t enabled_ns;
    uint64_t running_ns;
    const struct perfrig_value *values; /* leader first; that struct never grows */
    size_t value_count;

    const uint64_t *callchain; /* leaf first, with markers */
    size_t callchain_length;
    const void *raw;
    size_t raw_size;
    const struct perfrig_branch *branches;
    const uint64_t *branch_counters; /* one for each branch, or NULL */
    size_t branch_count;
    uint64_t branch_hw_index;
    struct perfrig_registers regs_user;
    struct perfrig_registers regs_intr;
    const void *stack_user;
    size_t stack_user_size;  /* as recorded */
    size_t stack_user_valid; /* the leading bytes that were filled in */

    uint64_t weight;
    uint16_t ins_lat;
    uint16_t retire_lat;  /* x86 */
    uint16_t p_stage_cyc; /* powerpc */
    uint16_t reserved_2;
    uint64_t data_src;
    uint64_t transaction;
    uint64_t phys_addr;
    uint64_t cgroup;
    uint64_t data_page_size;
    uint64_t code_page_size;
    const void *aux;
    size_t aux_size;
    /* Since ABI minor 1. What the host has worked out; NULL in all other samples. */
    const struct perfrig_wait *wait;
    const struct perfrig_call *call;
};

#ifdef __cplusplus
}
#endif

#endif
