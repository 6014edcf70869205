/* The kernel's perf_event_attr, independent of the installed kernel headers. */
#ifndef PERFRIG_ATTR_H
#define PERFRIG_ATTR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fields have the kernel's names, offsets and meanings; see perf_event_open(2). It never grows. */
struct perfrig_attr {
    uint32_t type;
    uint32_t size; /* set by the host */
    uint64_t config;
    uint64_t sample_period; /* a frequency, with PERFRIG_ATTR_FREQ */
    uint64_t sample_type;   /* PERFRIG_FIELD_* */
    uint64_t read_format;
    uint64_t flags; /* PERFRIG_ATTR_*, the same bits in either byte order */
    uint32_t wakeup_events;
    uint32_t bp_type;
    uint64_t config1;
    uint64_t config2;
    uint64_t branch_sample_type;
    uint64_t sample_regs_user;
    uint32_t sample_stack_user;
    int32_t clockid;
    uint64_t sample_regs_intr;
    uint32_t aux_watermark;
    uint16_t sample_max_stack;
    uint16_t reserved_2;
    uint32_t aux_sample_size;
    uint32_t aux_action;
    uint64_t sig_data;
    uint64_t config3;
    uint64_t config4;
    uint64_t reserved[6]; /* zero: room for the fields of later kernels */
};

#define PERFRIG_ATTR_DISABLED (UINT64_C(1) << 0)
#define PERFRIG_ATTR_INHERIT (UINT64_C(1) << 1)
#define PERFRIG_ATTR_PINNED (UINT64_C(1) << 2)
#define PERFRIG_ATTR_EXCLUSIVE (UINT64_C(1) << 3)
#define PERFRIG_ATTR_EXCLUDE_USER (UINT64_C(1) << 4)
#define PERFRIG_ATTR_EXCLUDE_KERNEL (UINT64_C(1) << 5)
#define PERFRIG_ATTR_EXCLUDE_HV (UINT64_C(1) << 6)
#define PERFRIG_ATTR_EXCLUDE_IDLE (UINT64_C(1) << 7)
#define PERFRIG_ATTR_MMAP (UINT64_C(1) << 8)
#define PERFRIG_ATTR_COMM (UINT64_C(1) << 9)
#define PERFRIG_ATTR_FREQ (UINT64_C(1) << 10)
#define PERFRIG_ATTR_INHERIT_STAT (UINT64_C(1) << 11)
#define PERFRIG_ATTR_ENABLE_ON_EXEC (UINT64_C(1) << 12)
#define PERFRIG_ATTR_TASK (UINT64_C(1) << 13)
#define PERFRIG_ATTR_WATERMARK (UINT64_C(1) << 14)
#define PERFRIG_ATTR_PRECISE_SHIFT 15 /* precise_ip, two bits */
#define PERFRIG_ATTR_PRECISE_MASK (UINT64_C(3) << PERFRIG_ATTR_PRECISE_SHIFT)
#define PERFRIG_ATTR_MMAP_DATA (UINT64_C(1) << 17)
#define PERFRIG_ATTR_SAMPLE_ID_ALL (UINT64_C(1) << 18)
#define PERFRIG_ATTR_EXCLUDE_HOST (UINT64_C(1) << 19)
#define PERFRIG_ATTR_EXCLUDE_GUEST (UINT64_C(1) << 20)
#define PERFRIG_ATTR_EXCLUDE_CALLCHAIN_KERNEL (UINT64_C(1) << 21)
#define PERFRIG_ATTR_EXCLUDE_CALLCHAIN_USER (UINT64_C(1) << 22)
#define PERFRIG_ATTR_MMAP2 (UINT64_C(1) << 23)
#define PERFRIG_ATTR_COMM_EXEC (UINT64_C(1) << 24)
#define PERFRIG_ATTR_USE_CLOCKID (UINT64_C(1) << 25)
#define PERFRIG_ATTR_CONTEXT_SWITCH (UINT64_C(1) << 26)
#define PERFRIG_ATTR_WRITE_BACKWARD (UINT64_C(1) << 27)
#define PERFRIG_ATTR_NAMESPACES (UINT64_C(1) << 28)
#define PERFRIG_ATTR_KSYMBOL (UINT64_C(1) << 29)
#define PERFRIG_ATTR_BPF_EVENT (UINT64_C(1) << 30)
#define PERFRIG_ATTR_AUX_OUTPUT (UINT64_C(1) << 31)
#define PERFRIG_ATTR_CGROUP (UINT64_C(1) << 32)
#define PERFRIG_ATTR_TEXT_POKE (UINT64_C(1) << 33)
#define PERFRIG_ATTR_BUILD_ID (UINT64_C(1) << 34)
#define PERFRIG_ATTR_DEFER_CALLCHAIN (UINT64_C(1) << 38)
#define PERFRIG_ATTR_DEFER_OUTPUT (UINT64_C(1) << 39)

/* The bits of read_format. */
#define PERFRIG_READ_TIME_ENABLED (UINT64_C(1) << 0)
#define PERFRIG_READ_TIME_RUNNING (UINT64_C(1) << 1)
#define PERFRIG_READ_ID (UINT64_C(1) << 2)
#define PERFRIG_READ_GROUP (UINT64_C(1) << 3)
#define PERFRIG_READ_LOST (UINT64_C(1) << 4)

#ifdef __cplusplus
}
#endif

#endif
