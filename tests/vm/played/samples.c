// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What PEBS and IBS say about a sampled instruction: four kinds of load, in turn. */
#include <linux/smp.h>
#include <linux/string.h>

#include <asm/intel_ds.h>

#include "played.h"

#define IBS_LOAD BIT_ULL(0)
#define IBS_L1_MISS BIT_ULL(7)
#define IBS_ADDRESS_VALID BIT_ULL(17)
#define IBS_L2_MISS BIT_ULL(20)
#define IBS_FROM_DRAM 3

#define GROUP_MEMORY BIT_ULL(0)
#define GROUP_REGISTERS BIT_ULL(1)
#define GROUP_XMM BIT_ULL(2)
#define GROUP_BRANCHES BIT_ULL(3)

enum level {
    L1,
    L2,
    L3,
    DRAM,
    LEVELS
};

/* harness/rates.py has the same latencies. */
static const u64 latencies[LEVELS] = {40, 60, 100, 300};
static const u64 pebs_sources[LEVELS] = {0x1, 0x3, 0x4, 0xa};

static unsigned int turns[NR_CPUS];

/* Each level has a line of its own, on the stack. */
static u64 address_of(enum level level, const struct pt_regs *regs)
{
    return (regs->sp & PAGE_MASK) + 64 * level;
}

static u64 *put(u64 *at, const u64 *words, size_t size)
{
    return memcpy(at, words, size) + size;
}

#define PUT(at, ...) put(at, (u64[]){__VA_ARGS__}, sizeof((u64[]){__VA_ARGS__}))

static u64 *skylake_record(u64 *at, int counter, const struct pt_regs *r, enum level level)
{
    at = PUT(at, r->flags, r->ip, r->ax, r->bx, r->cx, r->dx, r->si, r->di, r->bp, r->sp);
    at = PUT(at, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15);
    at = PUT(at, BIT_ULL(counter), address_of(level, r), pebs_sources[level], latencies[level]);
    return PUT(at, r->ip, 0, rdtsc());
}

static u64 *adaptive_record(u64 *start, u64 groups, int counter, const struct pt_regs *r,
                            enum level level)
{
    u64 *at = PUT(start, groups, r->ip, BIT_ULL(counter), rdtsc());
    u64 latency = latencies[level];
    size_t zeros = (groups & GROUP_XMM ? 32 : 0) +
                   (groups & GROUP_BRANCHES ? 3 * ((groups >> 24 & 0xff) + 1) : 0);

    /* The whole instruction takes five cycles more than its load. */
    if (played_cpus[smp_processor_id()].split_latency)
        latency = latency << 32 | (latency + 5);
    if (groups & GROUP_MEMORY)
        at = PUT(at, address_of(level, r), pebs_sources[level], latency, 0);
    if (groups & GROUP_REGISTERS) {
        at = PUT(at, r->flags, r->ip, r->ax, r->cx, r->dx, r->bx, r->sp, r->bp, r->si, r->di);
        at = PUT(at, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15);
    }
    at = (u64 *)memset(at, 0, 8 * zeros) + zeros;
    *start |= (u64)(8 * (at - start)) << 48;
    return at;
}

u64 played_pebs_record(u64 area, u64 groups, int counter, struct pt_regs *regs, bool *full)
{
    struct debug_store *store = (struct debug_store *)area;
    enum level level = turns[smp_processor_id()]++ % LEVELS;
    u64 capabilities = 0, format, record[160], *end;
    size_t size;

    played_read(SPACE_MSR | MSR_IA32_PERF_CAPABILITIES, &capabilities);
    format = capabilities >> 8 & 0xf;
    end = format < 4 ? skylake_record(record, counter, regs, level)
                     : adaptive_record(record, groups, counter, regs, level);
    size = 8 * (end - record);
    if (store->pebs_index + size <= store->pebs_absolute_maximum) {
        memcpy((void *)store->pebs_index, record, size);
        store->pebs_index += size;
    }
    *full = store->pebs_index >= store->pebs_interrupt_threshold;
    /* The fixed counters' values follow those of 8 general ones, or of 32 from format 5 on. */
    return store->pebs_event_reset[counter >= 32 && format < 5 ? counter - 24 : counter];
}

/* IBS tags operations of any kind, so every fifth is no load. It times only misses of level 1. */
void played_ibs_record(u64 registers[IBS_REGISTERS], struct pt_regs *regs)
{
    enum level level = turns[smp_processor_id()]++ % (LEVELS + 1);
    u64 source = 0, access = IBS_LOAD | IBS_ADDRESS_VALID;

    if (level == LEVELS)
        access = 0;
    else if (level > L1)
        access |= IBS_L1_MISS | (level > L2 ? IBS_L2_MISS : 0) | latencies[level] << 32;
    if (level == L3)
        source = played_cpus[smp_processor_id()].ibs_l3_source;
    if (level == DRAM)
        source = IBS_FROM_DRAM;
    PUT(registers + 1, regs->ip, 0, source, access, address_of(level, regs), 0);
}
