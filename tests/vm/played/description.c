// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The described part of the machine: CPUID, rates, and every register outside the core's counters.
 * A description has one line for each thing: a word and hexadecimal numbers, in the order of the
 * fields of its struct.
 */
#include <linux/hashtable.h>
#include <linux/kernel.h>
#include <linux/smp.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "played.h"

struct cpuid_bits {
    u64 cpu, leaf, bits[4]; /* the leaf's upper half is the subleaf */
};

struct rate {
    u64 unit, code, extra, per_second;
};

struct extra_msr {
    u64 unit, code, msr, same_as;
};

/* With only an address and a value, a constant. With a rate, a free-running counter. */
struct described_register {
    u64 address, value, width, per_second;
    /* A programmable counter runs at `factor` times the rate of the code in its control. */
    u64 control, enable, code_mask, unit, factor;

    u64 control_value;
    struct ramp ramp;
    struct hlist_node by_address, by_control;
};

struct cpu_description played_cpus[NR_CPUS];
static struct cpuid_bits cpuids[256];
static struct rate rates[4096];
static struct extra_msr extras[32];
static struct described_register registers[4096];
static size_t cpu_count, leaf_count, rate_count, extra_count, register_count;

static DEFINE_HASHTABLE(by_address, 10);
static DEFINE_HASHTABLE(by_control, 10);
static DEFINE_RAW_SPINLOCK(lock);

#define NEXT(table, count) (count < ARRAY_SIZE(table) ? (u64 *)&table[count++] : NULL)

static u64 *__init new_entry(const char *word)
{
    if (!strcmp(word, "cpu"))
        return NEXT(played_cpus, cpu_count);
    if (!strcmp(word, "cpuid"))
        return NEXT(cpuids, leaf_count);
    if (!strcmp(word, "rate"))
        return NEXT(rates, rate_count);
    if (!strcmp(word, "extra"))
        return NEXT(extras, extra_count);
    if (!strcmp(word, "register"))
        return NEXT(registers, register_count);
    return NULL;
}

void __init played_describe(char *text)
{
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        u64 *field = new_entry(strsep(&line, " "));

        BUG_ON(!field);
        while (line)
            BUG_ON(kstrtou64(strsep(&line, " "), 16, field++));
    }
    for (struct described_register *r = registers; r < registers + register_count; r++) {
        r->ramp = (struct ramp){r->value, 0, r->per_second};
        hash_add(by_address, &r->by_address, r->address);
        if (r->control)
            hash_add(by_control, &r->by_control, r->control);
    }
}

void played_add_cpuid(u64 leaf, u32 *values[4])
{
    for (struct cpuid_bits *c = cpuids; c < cpuids + leaf_count; c++)
        if (c->leaf == leaf && c->cpu == raw_smp_processor_id())
            for (int i = 0; i < 4; i++)
                *values[i] |= c->bits[i];
}

/* harness/rates.py has the same formula. */
u64 played_rate(u64 unit, u64 code, u64 extra)
{
    const u64 words[] = {unit, code, extra};
    u64 hash = 0;

    for (struct rate *r = rates; r < rates + rate_count; r++)
        if (r->code == code && r->unit == unit && r->extra == extra)
            return r->per_second;
    for (int i = 0; i < ARRAY_SIZE(words); i++) {
        hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 29;
    }
    return 10000000 + hash % 490000000;
}

u32 played_extra_msr(u64 unit, u64 *code)
{
    for (struct extra_msr *e = extras; e < extras + extra_count; e++) {
        if (e->unit == unit && e->code == (*code & 0xffff)) {
            *code ^= e->code ^ e->same_as;
            return e->msr;
        }
    }
    return 0;
}

static struct described_register *find(u64 address)
{
    struct described_register *r;

    hash_for_each_possible(by_address, r, by_address, address)
    {
        if (r->address == address)
            return r;
    }
    hash_for_each_possible(by_control, r, by_control, address)
    {
        if (r->control == address)
            return r;
    }
    return NULL;
}

bool played_read(u64 address, u64 *value)
{
    struct described_register *r = find(address);
    unsigned long flags;

    if (!r)
        return false;
    raw_spin_lock_irqsave(&lock, flags);
    if (address == r->control)
        *value = r->control_value;
    else if (r->width)
        *value = ramp_value(&r->ramp, rdtsc()) & GENMASK_ULL(r->width - 1, 0);
    else
        *value = r->value;
    raw_spin_unlock_irqrestore(&lock, flags);
    return true;
}

bool played_write(u64 address, u64 value)
{
    struct described_register *r = find(address);
    unsigned long flags;

    if (!r)
        return false;
    raw_spin_lock_irqsave(&lock, flags);
    if (address == r->control) {
        bool on = value && (value & r->enable) == r->enable;

        r->control_value = value;
        ramp_set_rate(&r->ramp, rdtsc(),
                      on ? r->factor * played_rate(r->unit, value & r->code_mask, 0) : 0);
    } else {
        ramp_set_value(&r->ramp, rdtsc(), value);
    }
    raw_spin_unlock_irqrestore(&lock, flags);
    return true;
}
