/* Reads a group without entering the kernel, through its events' control pages. */
#ifndef SDK_REGION_USER_READ_H
#define SDK_REGION_USER_READ_H

#include "internal.h"

#if defined(__x86_64__)

#define HAS_USER_READ 1
#define USER_READ_CONFIG1 0
/* This register holds top-down shares, which only the kernel turns into counts. */
#define METRICS_REGISTER (1u << 29)

static inline bool read_register(uint32_t number, uint64_t *value)
{
    uint32_t low, high;

    if (number & METRICS_REGISTER)
        return false;
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    *value = (uint64_t)high << 32 | low;
    return true;
}

static inline uint64_t read_timer(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define HAS_USER_READ 1
#define USER_READ_CONFIG1 2 /* the PMU's `rdpmc` term */

#define READ_CASE(number, name)                                                                    \
    case number:                                                                                   \
        __asm__ volatile("isb; mrs %0, " name : "=r"(*value) : : "memory");                        \
        return true;
#define EVENT_CASE(n) READ_CASE(n, "pmevcntr" #n "_el0")
#define FIVE_CASES(a, b, c, d, e)                                                                  \
    EVENT_CASE(a) EVENT_CASE(b) EVENT_CASE(c) EVENT_CASE(d) EVENT_CASE(e)

static inline bool read_register(uint32_t number, uint64_t *value)
{
    switch (number) {
        FIVE_CASES(0, 1, 2, 3, 4)
        FIVE_CASES(5, 6, 7, 8, 9)
        FIVE_CASES(10, 11, 12, 13, 14)
        FIVE_CASES(15, 16, 17, 18, 19)
        FIVE_CASES(20, 21, 22, 23, 24)
        FIVE_CASES(25, 26, 27, 28, 29)
        EVENT_CASE(30)
        READ_CASE(31, "pmccntr_el0")
    default:
        return false;
    }
}

static inline uint64_t read_timer(void)
{
    uint64_t ticks;

    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

#else

#define HAS_USER_READ 0
#define USER_READ_CONFIG1 0
#define read_register(number, value) (*(value) = 0, false)
#define read_timer() UINT64_C(0)

#endif

/* The times on the page are as old as its last update. */
static inline uint64_t page_age_ns(const volatile struct perf_event_mmap_page *page, uint64_t ticks)
{
    unsigned shift = page->time_shift;
    uint64_t factor = page->time_mult;

    if (page->cap_user_time_short)
        ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
    return page->time_offset + (ticks >> shift) * factor +
           ((ticks & ((UINT64_C(1) << shift) - 1)) * factor >> shift);
}

static inline uint64_t page_count(const volatile struct perf_event_mmap_page *page, uint64_t raw)
{
    unsigned unused_bits = 64 - page->pmc_width;

    return (uint64_t)page->offset + (uint64_t)((int64_t)(raw << unused_bits) >> unused_bits);
}

/* The kernel only ever raises a page's lock, so the sum stays the same only if all do. */
static inline uint32_t group_locks(const struct group *group)
{
    uint32_t sum = 0;

    for (uint32_t i = 0; i < group->member_count; i++)
        sum += group->members[i].page->lock;
    return sum;
}

/* False if the group is not on the PMU just now, or the kernel has withdrawn its leave. */
static inline bool user_read(const struct group *group, uint64_t *words)
{
    const volatile struct perf_event_mmap_page *leader = group->members[0].page;
    uint32_t locks;

    do {
        locks = group_locks(group);
        if (!leader->cap_user_time)
            return false;
        words[GROUP_WAITED] = leader->time_enabled - leader->time_running;
        words[GROUP_ENABLED] = leader->time_enabled + page_age_ns(leader, read_timer());
        for (uint32_t i = 0; i < group->member_count; i++) {
            const volatile struct perf_event_mmap_page *page = group->members[i].page;
            uint32_t index = page->index;
            uint64_t raw;

            if (!index || !page->cap_user_rdpmc || !read_register(index - 1, &raw))
                return false;
            words[GROUP_VALUES + i] = page_count(page, raw);
        }
    } while (group_locks(group) != locks);
    return true;
}

#endif
