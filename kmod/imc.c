// SPDX-License-Identifier: GPL-2.0
/* perfrig_imc: one PMU for each memory controller of an Intel client CPU. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpuhotplug.h>
#include <linux/device.h>
#include <linux/io.h>
#include <linux/sizes.h>

#include "counter.h"
#include "events.h"
#include "imc_bridge.h"
#include "pmus.h"

#define MIB_PER_LINE "6.103515625e-5"

struct imc_controller {
	struct pmu pmu;
	char name[24];
	void __iomem *registers;
};

static const struct imc_layout *layout;
static struct imc_controller controllers[IMC_CONTROLLERS_MAX];
static unsigned int registered;
static int hotplug_state;

/* Client machines have one package, so one CPU reads for all controllers. */
static int reader_cpu = -1;

static bool imc_read_32(const struct perf_event *event, u64 *raw)
{
	*raw = readl((void __iomem *)event->hw.event_base);
	return true;
}

static bool imc_read_64(const struct perf_event *event, u64 *raw)
{
	*raw = readq((void __iomem *)event->hw.event_base);
	return true;
}

static int imc_event_init(struct perf_event *event)
{
	const struct imc_controller *controller;
	const struct imc_counter *counter;
	u64 config;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->cpu < 0 || (event->attach_state & PERF_ATTACH_TASK) ||
	    !perfrig_counter_attr_valid(event))
		return -EINVAL;

	/*
	 * Only the standard encoding says which counter, and so which width, is
	 * meant. attr.config stays as the user wrote it, for tools to read
	 * back.
	 */
	config = perfrig_imc_standard_config(layout, event->attr.config);
	counter = perfrig_imc_counter(layout, config);
	if (!counter)
		return -EINVAL;

	controller = container_of(event->pmu, struct imc_controller, pmu);
	event->hw.config = config;
	event->hw.event_base =
		(unsigned long)(controller->registers + counter->offset);
	event->cpu = READ_ONCE(reader_cpu);

	return perfrig_counter_attach(
		event, counter->width == 32 ? imc_read_32 : imc_read_64,
		counter->width);
}

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr,
			    char *page)
{
	return sysfs_emit(page, "%d\n", READ_ONCE(reader_cpu));
}
static DEVICE_ATTR_RO(cpumask);

PMU_FORMAT_ATTR(event, "config:0-7");
PMU_FORMAT_ATTR(umask, "config:8-15");

static struct attribute *imc_files[] = { &dev_attr_cpumask.attr, NULL };
static struct attribute *imc_terms[] = { &format_attr_event.attr,
					 &format_attr_umask.attr, NULL };

static const struct attribute_group imc_root = { .attrs = imc_files };
static const struct attribute_group imc_format = { .name = "format",
						   .attrs = imc_terms };
static struct perfrig_events imc_events = PERFRIG_EVENTS_INIT(imc_events);

static const struct attribute_group *imc_groups[] = { &imc_root, &imc_format,
						      &imc_events.group, NULL };

static int imc_name_events(void)
{
	const struct imc_counter *counter;
	char terms[32];
	int err = 0;

	for (counter = layout->counters; counter->name && !err; counter++) {
		const struct perfrig_event_info info = {
			.name = counter->name,
			.terms = terms,
			.scale = MIB_PER_LINE,
			.unit = "MiB",
		};

		snprintf(terms, sizeof(terms), "event=0x%02x,umask=0x%02x",
			 counter->config & 0xff, counter->config >> 8);
		err = perfrig_events_add(&imc_events, &info);
	}
	return err;
}

static int imc_cpu_online(unsigned int cpu)
{
	if (reader_cpu < 0)
		WRITE_ONCE(reader_cpu, cpu);
	return 0;
}

static int imc_cpu_offline(unsigned int cpu)
{
	unsigned int successor = cpumask_any_but(cpu_online_mask, cpu);
	unsigned int i;

	if (cpu != reader_cpu || successor >= nr_cpu_ids)
		return 0;

	WRITE_ONCE(reader_cpu, successor);
	for (i = 0; i < registered; i++)
		perfrig_counter_migrate(&controllers[i].pmu, cpu, successor);
	return 0;
}

static int imc_register_next(u64 mchbar)
{
	struct imc_controller *controller = &controllers[registered];
	u64 page = mchbar + layout->page + registered * IMC_CONTROLLER_STRIDE;
	int err;

	controller->registers = ioremap(page, SZ_4K);
	if (!controller->registers) {
		pr_err("cannot map the memory controller at %#llx\n", page);
		return -ENOMEM;
	}

	if (layout->controllers == 1)
		strscpy(controller->name, "perfrig_imc",
			sizeof(controller->name));
	else
		snprintf(controller->name, sizeof(controller->name),
			 "perfrig_imc_%u", registered);

	perfrig_counter_fill_pmu(&controller->pmu);
	controller->pmu.task_ctx_nr = perf_invalid_context;
	controller->pmu.event_init = imc_event_init;
	controller->pmu.attr_groups = imc_groups;

	err = perf_pmu_register(&controller->pmu, controller->name, -1);
	if (err) {
		iounmap(controller->registers);
		return err;
	}
	registered++;
	return 0;
}

int perfrig_imc_init(void)
{
	u64 mchbar;
	int err = perfrig_imc_discover(&layout, &mchbar);

	if (err || !layout)
		return err;

	/* First, so that there is a reader before an event can be opened. */
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN,
					  "perf/perfrig_imc:online",
					  imc_cpu_online, imc_cpu_offline);
	if (hotplug_state < 0)
		return hotplug_state;

	err = imc_name_events();
	while (!err && registered < layout->controllers)
		err = imc_register_next(mchbar);
	if (err)
		perfrig_imc_exit();
	return err;
}

void perfrig_imc_exit(void)
{
	if (!layout)
		return;

	cpuhp_remove_state_nocalls(hotplug_state);
	while (registered) {
		struct imc_controller *controller = &controllers[--registered];

		perf_pmu_unregister(&controller->pmu);
		iounmap(controller->registers);
	}
	perfrig_events_free(&imc_events);
}
