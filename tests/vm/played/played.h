/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Performance-monitoring hardware, played for a guest kernel's own drivers. What the machine is
 * comes from a description that the tests hand to QEMU; harness/machines.py writes it.
 */
#ifndef PLAYED_H
#define PLAYED_H

#include <linux/hrtimer.h>
#include <linux/math64.h>
#include <linux/ptrace.h>
#include <linux/types.h>

#include <asm/msr.h>

/* The top byte of a register's address. A socket's MSRs have its number in bits 32 and up. */
#define SPACE_MSR (1ULL << 56)
#define SPACE_PCI (2ULL << 56)
#define SPACE_MEMORY (3ULL << 56)

/* A number that grows with time. Under QEMU's -icount, the TSC counts nanoseconds. */
struct ramp {
    u64 base, since, per_second;
};

static inline u64 ramp_value(const struct ramp *ramp, u64 now)
{
    return ramp->base + mul_u64_u64_div_u64(now - ramp->since, ramp->per_second, NSEC_PER_SEC);
}

static inline void ramp_set_rate(struct ramp *ramp, u64 now, u64 per_second)
{
    if (per_second != ramp->per_second)
        *ramp = (struct ramp){ramp_value(ramp, now), now, per_second};
}

static inline void ramp_set_value(struct ramp *ramp, u64 now, u64 value)
{
    ramp->base = value;
    ramp->since = now;
}

/* description.c */

struct cpu_description {
    u64 socket, unit;
    u64 split_latency; /* PEBS gives the instruction's and the cache's latency apart. */
    u64 ibs_l3_source;
};

extern struct cpu_description played_cpus[NR_CPUS];

void played_describe(char *text);
void played_add_cpuid(u64 leaf, u32 *registers[4]);
u64 played_rate(u64 unit, u64 code, u64 extra);
/* The MSR that says more about the event `code`, or 0. Equivalent codes become the same one. */
u32 played_extra_msr(u64 unit, u64 *code);
/* Both are false if the description has no such register. */
bool played_read(u64 address, u64 *value);
bool played_write(u64 address, u64 value);

/* core.c */

bool played_core_read(u32 msr, u64 *value);
bool played_core_write(u32 msr, u64 value);

/* samples.c */

#define IBS_REGISTERS 7

/* Stores a record for `counter`, and gives its next value. `full` is set at the threshold. */
u64 played_pebs_record(u64 area, u64 groups, int counter, struct pt_regs *regs, bool *full);
void played_ibs_record(u64 registers[IBS_REGISTERS], struct pt_regs *regs);

/* Added to the kernel's nmi.c: runs the handlers of a local NMI. */
void played_nmi(struct pt_regs *regs);

#endif
