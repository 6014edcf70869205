/* SPDX-License-Identifier: GPL-2.0 */
/* A PMU's events/ folder in sysfs, filled at load from what the machine has. */
#ifndef PERFRIG_EVENTS_H
#define PERFRIG_EVENTS_H

#include <linux/sysfs.h>

#define PERFRIG_EVENT_FILES_MAX 48

/* Start from PERFRIG_EVENTS_INIT, and give @group to the PMU. */
struct perfrig_events {
	struct attribute_group group;
	struct attribute *files[PERFRIG_EVENT_FILES_MAX + 1];
	unsigned int count;
};

#define PERFRIG_EVENTS_INIT(self)                                              \
	{                                                                      \
		.group = {.name = "events", .attrs = (self).files }            \
	}

struct perfrig_event_info {
	const char *name;
	const char *terms;
	const char
		*scale; /* NULL for a plain count, which has no unit either */
	const char *unit;
	bool per_package;
};

/* Copies the strings of @info. */
int perfrig_events_add(struct perfrig_events *events,
		       const struct perfrig_event_info *info);
void perfrig_events_free(struct perfrig_events *events);

#endif
