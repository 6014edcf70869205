// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each CPU's own counters, Intel's and AMD's, with their overflows, PEBS and IBS. */
#include <linux/sched/task_stack.h>
#include <linux/smp.h>

#include <asm/irq_regs.h>

#include "played.h"

#define WRAP (1ULL << 48)

/* Counters are numbered by their bit in the global registers. */
#define GENERAL 8
#define FIXED 32
#define FIXED_COUNT 4
#define ALL_COUNTERS (GENMASK(GENERAL - 1, 0) | GENMASK(FIXED + FIXED_COUNT - 1, FIXED))
#define PEBS_BUFFER_FULL BIT_ULL(62)

#define SELECT_USER BIT_ULL(16)
#define SELECT_KERNEL BIT_ULL(17)
#define SELECT_INTERRUPT BIT_ULL(20)
#define SELECT_ANY_THREAD BIT_ULL(21)
#define SELECT_ENABLE BIT_ULL(22)
#define SELECT_ADAPTIVE BIT_ULL(34)
#define INTEL_CODE 0x3ffa4ffffULL
#define AMD_CODE 0xfff84ffffULL

#define IBS_ENABLE BIT_ULL(17)
#define IBS_VALID BIT_ULL(18)
#define IBS_COUNT_OPS BIT_ULL(19)
#define IBS_COUNT GENMASK_ULL(58, 32)

/* Registers that only hold what is written, for the counters to look at. */
static const u32 held_msrs[] = {
    MSR_CORE_PERF_FIXED_CTR_CTRL,
    MSR_IA32_PEBS_ENABLE,
    MSR_PEBS_DATA_CFG,
    MSR_IA32_DS_AREA,
    MSR_OFFCORE_RSP_0,
    MSR_OFFCORE_RSP_1,
    MSR_PEBS_LD_LAT_THRESHOLD,
    MSR_PEBS_FRONTEND,
};

struct counter {
    u64 select;
    u64 per_second; /* while it is enabled globally */
    struct ramp ramp;
};

struct core {
    struct counter counters[FIXED + FIXED_COUNT];
    unsigned long selected, running;
    u64 disabled, status;
    u64 held[ARRAY_SIZE(held_msrs)];
    u64 ibs[IBS_REGISTERS];
    struct ramp ibs_count;
    bool interrupt;
    struct hrtimer timer;
    u64 timer_due;
};

static struct core cores[NR_CPUS];

static u64 *held(struct core *core, u32 msr)
{
    for (int i = 0; i < ARRAY_SIZE(held_msrs); i++)
        if (held_msrs[i] == msr)
            return &core->held[i];
    return NULL;
}

static u64 unit_of(const struct core *core)
{
    return played_cpus[core - cores].unit;
}

/* Three quarters of every event happen in user mode, whatever really runs. */
static u64 selected_rate(struct core *core, u64 select)
{
    u64 code = select & (boot_cpu_data.x86_vendor == X86_VENDOR_AMD ? AMD_CODE : INTEL_CODE);
    u32 extra = played_extra_msr(unit_of(core), &code);
    int quarters = (select & SELECT_USER ? 3 : 0) + (select & SELECT_KERNEL ? 1 : 0);

    return played_rate(unit_of(core), code, extra ? *held(core, extra) : 0) * quarters / 4;
}

static void select_event(struct core *core, int index, u64 select)
{
    struct counter *counter = &core->counters[index];

    if (select == counter->select)
        return;
    counter->select = select;
    counter->per_second = select & SELECT_ENABLE ? selected_rate(core, select) : 0;
    __assign_bit(index, &core->selected, counter->per_second);
    /* An NMI would have been handled by now. The timer that plays it waits for interrupts. */
    if (!counter->per_second)
        core->status &= ~BIT_ULL(index);
}

/* A fixed counter counts as a general one would with the architectural code of its event. */
static void select_fixed_events(struct core *core, u64 control)
{
    static const u64 codes[FIXED_COUNT] = {0xc0, 0x3c, 0x300, 0x400};

    for (int i = 0; i < FIXED_COUNT; i++, control >>= 4)
        select_event(core, FIXED + i,
                     codes[i] | (control & 3 ? SELECT_ENABLE : 0) |
                         (control & 1 ? SELECT_KERNEL : 0) | (control & 2 ? SELECT_USER : 0) |
                         (control & 4 ? SELECT_ANY_THREAD : 0) |
                         (control & 8 ? SELECT_INTERRUPT : 0) |
                         (control & BIT_ULL(32) ? SELECT_ADAPTIVE : 0));
}

static bool is_precise(struct core *core, int index)
{
    return *held(core, MSR_IA32_PEBS_ENABLE) & BIT_ULL(index);
}

/* Gives the counter's value after the overflow. */
static u64 overflow(struct core *core, int index)
{
    u64 select = core->counters[index].select;
    struct pt_regs *regs = select & SELECT_KERNEL ? get_irq_regs() : NULL;
    bool full = false;
    u64 reset;

    /* Before Ice Lake, the bits of the fixed counters turn on load latency instead. */
    if (select & SELECT_INTERRUPT || !is_precise(core, index) ||
        (index >= FIXED && !(select & SELECT_ADAPTIVE))) {
        core->status |= BIT_ULL(index);
        core->interrupt |= !!(select & SELECT_INTERRUPT);
        return 0;
    }
    reset = played_pebs_record(*held(core, MSR_IA32_DS_AREA),
                               select & SELECT_ADAPTIVE ? *held(core, MSR_PEBS_DATA_CFG) : 0, index,
                               regs ? regs : task_pt_regs(current), &full);
    if (full) {
        core->status |= PEBS_BUFFER_FULL;
        core->interrupt = true;
    }
    return reset % WRAP;
}

static u64 ibs_period(const struct core *core)
{
    return (core->ibs[0] & 0xffff) << 4 | (core->ibs[0] & GENMASK_ULL(26, 20));
}

/* Does what has come due since the last look. */
static void catch_up(struct core *core, u64 now)
{
    int index;

    for_each_set_bit(index, &core->running, BITS_PER_LONG)
    {
        struct ramp *ramp = &core->counters[index].ramp;

        for (u64 value; (value = ramp_value(ramp, now)) >= WRAP;)
            ramp_set_value(ramp, now, value - WRAP + overflow(core, index));
    }
    if (core->ibs_count.per_second && ramp_value(&core->ibs_count, now) >= ibs_period(core)) {
        core->ibs_count = (struct ramp){};
        core->ibs[0] |= IBS_VALID;
        played_ibs_record(core->ibs, get_irq_regs() ? get_irq_regs() : task_pt_regs(current));
        core->interrupt = true;
    }
}

/* At most a minute, so that the arithmetic cannot overflow. */
static u64 time_to_reach(const struct ramp *ramp, u64 now, u64 goal)
{
    u64 left = min(goal - ramp_value(ramp, now), 60 * ramp->per_second);

    return mul_u64_u64_div_u64(left, NSEC_PER_SEC, ramp->per_second) + 1;
}

static enum hrtimer_restart on_timer(struct hrtimer *timer);

/* Sets the timer for the moment of the next interrupt. One that is too early does no harm. */
static void arm(struct core *core, u64 now)
{
    u64 wait = core->interrupt ? 0 : U64_MAX;
    int index;

    for_each_set_bit(index, &core->running, BITS_PER_LONG)
    {
        if (core->counters[index].select & SELECT_INTERRUPT || is_precise(core, index))
            wait = min(wait, time_to_reach(&core->counters[index].ramp, now, WRAP));
    }
    if (core->ibs_count.per_second)
        wait = min(wait, time_to_reach(&core->ibs_count, now, ibs_period(core)));
    if (wait == U64_MAX || (core->timer_due && core->timer_due <= now + wait))
        return;
    if (!core->timer.function) {
        hrtimer_init(&core->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
        core->timer.function = on_timer;
    }
    core->timer_due = now + wait;
    hrtimer_start(&core->timer, wait, HRTIMER_MODE_REL_PINNED_HARD);
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
    struct core *core = container_of(timer, struct core, timer);
    u64 now = rdtsc();

    core->timer_due = 0;
    /* The timers of a CPU that goes offline move to another. */
    if (core != &cores[smp_processor_id()])
        return HRTIMER_NORESTART;
    catch_up(core, now);
    if (core->interrupt) {
        core->interrupt = false;
        played_nmi(get_irq_regs());
        now = rdtsc();
        catch_up(core, now);
    }
    arm(core, now);
    return HRTIMER_NORESTART;
}

static void start_and_stop(struct core *core, u64 now)
{
    unsigned long running = core->selected & ~core->disabled, touched = running | core->running;
    int index;

    for_each_set_bit(index, &touched, BITS_PER_LONG)
    {
        struct counter *counter = &core->counters[index];

        ramp_set_rate(&counter->ramp, now, running & BIT(index) ? counter->per_second : 0);
    }
    core->running = running;
}

enum role {
    NONE,
    SELECT,
    COUNT,
    SHORT_COUNT,
    ENABLE,
    STATUS,
    ACKNOWLEDGE,
    HELD,
    IBS
};

static enum role role_of(struct core *core, u32 msr, int *index)
{
    static const struct {
        u32 first, count, stride, first_index;
        enum role role;
    } ranges[] = {
        {MSR_CORE_PERF_GLOBAL_CTRL, 1, 1, 0, ENABLE},
        {MSR_CORE_PERF_GLOBAL_STATUS, 1, 1, 0, STATUS},
        {MSR_CORE_PERF_GLOBAL_OVF_CTRL, 1, 1, 0, ACKNOWLEDGE},
        {MSR_P6_EVNTSEL0, GENERAL, 1, 0, SELECT},
        {MSR_IA32_PMC0, GENERAL, 1, 0, COUNT},
        {MSR_IA32_PERFCTR0, GENERAL, 1, 0, SHORT_COUNT},
        {MSR_CORE_PERF_FIXED_CTR0, FIXED_COUNT, 1, FIXED, COUNT},
        {MSR_F15H_PERF_CTL, 6, 2, 0, SELECT},
        {MSR_F15H_PERF_CTR, 6, 2, 0, COUNT},
        {MSR_AMD64_PERF_CNTR_GLOBAL_CTL, 1, 1, 0, ENABLE},
        {MSR_AMD64_PERF_CNTR_GLOBAL_STATUS, 1, 1, 0, STATUS},
        {MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR, 1, 1, 0, ACKNOWLEDGE},
        {MSR_AMD64_IBSOPCTL, IBS_REGISTERS, 1, 0, IBS},
    };

    for (int i = 0; i < ARRAY_SIZE(ranges); i++) {
        u32 offset = msr - ranges[i].first;

        if (offset < ranges[i].count * ranges[i].stride && offset % ranges[i].stride == 0) {
            *index = ranges[i].first_index + offset / ranges[i].stride;
            return ranges[i].role;
        }
    }
    return held(core, msr) ? HELD : NONE;
}

bool played_core_read(u32 msr, u64 *value)
{
    struct core *core = &cores[smp_processor_id()];
    int index;
    enum role role = role_of(core, msr, &index);
    u64 now;

    if (role == NONE)
        return false;
    now = rdtsc();
    catch_up(core, now);
    if (role == SELECT)
        *value = core->counters[index].select;
    else if (role == COUNT || role == SHORT_COUNT)
        *value = ramp_value(&core->counters[index].ramp, now);
    else if (role == ENABLE)
        *value = ~core->disabled & ALL_COUNTERS;
    else if (role == HELD)
        *value = *held(core, msr);
    else if (role == IBS)
        *value = core->ibs[index] | (index ? 0 : ramp_value(&core->ibs_count, now) << 32);
    else
        *value = core->status;
    return true;
}

static void control_ibs(struct core *core, u64 now, u64 value)
{
    bool counts = (value & (IBS_ENABLE | IBS_VALID)) == IBS_ENABLE;
    u64 rate = played_rate(unit_of(core), value & IBS_COUNT_OPS ? 0xc1 : 0x76, 0);

    core->ibs[0] = value & ~IBS_COUNT;
    core->ibs_count = (struct ramp){(value & IBS_COUNT) >> 32, now, counts ? rate : 0};
    catch_up(core, now);
}

bool played_core_write(u32 msr, u64 value)
{
    struct core *core = &cores[smp_processor_id()];
    int index;
    enum role role = role_of(core, msr, &index);
    u64 now;

    if (role == NONE)
        return false;
    now = rdtsc();
    catch_up(core, now);
    if (role == SELECT)
        select_event(core, index, value);
    else if (role == COUNT || role == SHORT_COUNT)
        ramp_set_value(&core->counters[index].ramp, now,
                       (role == COUNT ? value : (u64)(s32)value) % WRAP);
    else if (role == ENABLE)
        core->disabled = ~value;
    else if (role == ACKNOWLEDGE)
        core->status &= ~value;
    else if (role == HELD)
        *held(core, msr) = value;
    else if (role == IBS && index == 0)
        control_ibs(core, now, value);
    if (msr == MSR_CORE_PERF_FIXED_CTR_CTRL)
        select_fixed_events(core, value);
    start_and_stop(core, now);
    arm(core, now);
    return true;
}
