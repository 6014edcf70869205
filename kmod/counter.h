/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A perf event on a free-running register: one that cannot be stopped or reset,
 * and wraps without an interrupt. Both PMUs count through this.
 */
#ifndef PERFRIG_COUNTER_H
#define PERFRIG_COUNTER_H

#include <linux/perf_event.h>

/* Reads the event's register on this CPU, in any context. False if it faults.
 */
typedef bool (*perfrig_read_fn)(const struct perf_event *event, u64 *raw);

/* Supplies all of @pmu but event_init, task_ctx_nr and attr_groups. */
void perfrig_counter_fill_pmu(struct pmu *pmu);

/* Whether @event asks for plain counting, the only thing that a register does.
 */
bool perfrig_counter_attr_valid(const struct perf_event *event);

/* The last step of event_init; what it allocates is freed with the event. */
int perfrig_counter_attach(struct perf_event *event, perfrig_read_fn read,
			   unsigned int width);

/*
 * Moves @pmu's events between two CPUs that see the same registers, losing no
 * count on the way. Call it from a CPU hotplug callback.
 */
void perfrig_counter_migrate(struct pmu *pmu, int from, int to);

#endif
