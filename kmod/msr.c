// SPDX-License-Identifier: GPL-2.0
/* perfrig_msr: allow-listed counter MSRs, as events that can join any group. */
#include <linux/bitfield.h>
#include <linux/capability.h>
#include <linux/device.h>

#include "compat.h"
#include "counter.h"
#include "msr_list.h"
#include "pmus.h"

#define TERM_ADDR  GENMASK_ULL(31, 0)
#define TERM_WIDTH GENMASK_ULL(38, 32)

static bool msr_counter_read(const struct perf_event *event, u64 *raw)
{
	return !rdmsrq_safe(event->hw.event_base, raw);
}

/* RDTSC is cheaper than RDMSR, and works under any hypervisor. */
static bool tsc_counter_read(const struct perf_event *event, u64 *raw)
{
	*raw = rdtsc_ordered();
	return true;
}

/* The cores of a hybrid CPU differ, so ask each one that the event may run on.
 */
static bool msr_faults(u32 address, int event_cpu)
{
	u64 value;
	int cpu;

	for_each_online_cpu(cpu)
		if ((event_cpu < 0 || cpu == event_cpu) &&
		    rdmsrq_safe_on_cpu(cpu, address, &value) == -EIO)
			return true;
	return false;
}

static int msr_event_init(struct perf_event *event)
{
	u64 config = event->attr.config;
	u32 address = FIELD_GET(TERM_ADDR, config);
	unsigned int width = FIELD_GET(TERM_WIDTH, config);
	unsigned int listed_width = perfrig_msr_list_width(address);
	/*
	 * An inherited event was vetted when its parent was opened. Refusing it
	 * would fail the fork() of a workload that has dropped its privileges.
	 */
	bool inherited = event->parent;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (!inherited && !perfmon_capable())
		return -EACCES;
	if ((config & ~(TERM_ADDR | TERM_WIDTH)) || !listed_width ||
	    width > listed_width || !perfrig_counter_attr_valid(event))
		return -EINVAL;
	if (!inherited && msr_faults(address, event->cpu))
		return -EIO;

	event->hw.event_base = address;
	return perfrig_counter_attach(
		event,
		address == MSR_IA32_TSC ? tsc_counter_read : msr_counter_read,
		width ?: listed_width);
}

static ssize_t allowed_show(struct device *dev, struct device_attribute *attr,
			    char *page)
{
	return perfrig_msr_list_show(page);
}
static DEVICE_ATTR_RO(allowed);

PMU_FORMAT_ATTR(addr, "config:0-31");
PMU_FORMAT_ATTR(width, "config:32-38");

static struct attribute *msr_files[] = { &dev_attr_allowed.attr, NULL };
static struct attribute *msr_terms[] = { &format_attr_addr.attr,
					 &format_attr_width.attr, NULL };

static const struct attribute_group msr_root = { .attrs = msr_files };
static const struct attribute_group msr_format = { .name = "format",
						   .attrs = msr_terms };
static struct perfrig_events msr_events = PERFRIG_EVENTS_INIT(msr_events);

static const struct attribute_group *msr_groups[] = { &msr_root, &msr_format,
						      &msr_events.group, NULL };

static struct pmu msr_pmu = {
	/* Software context is what lets an event join another PMU's group. */
	.task_ctx_nr = perf_sw_context,
	.event_init = msr_event_init,
	.attr_groups = msr_groups,
};

int perfrig_msr_init(void)
{
	int err = perfrig_msr_list_init(&msr_events);

	if (!err) {
		perfrig_counter_fill_pmu(&msr_pmu);
		err = perf_pmu_register(&msr_pmu, "perfrig_msr", -1);
	}
	if (err)
		perfrig_events_free(&msr_events);
	return err;
}

void perfrig_msr_exit(void)
{
	perf_pmu_unregister(&msr_pmu);
	perfrig_events_free(&msr_events);
}
