// SPDX-License-Identifier: GPL-2.0
#include <linux/device.h>
#include <linux/slab.h>

#include "events.h"

struct event_file {
	struct device_attribute attr;
	char name[32];
	char text[32];
};

static ssize_t event_file_show(struct device *dev,
			       struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%s\n",
			  container_of(attr, struct event_file, attr)->text);
}

static int add_file(struct perfrig_events *events, const char *name,
		    const char *suffix, const char *text)
{
	struct event_file *file;

	if (!text)
		return 0;
	if (events->count == PERFRIG_EVENT_FILES_MAX)
		return -ENOSPC;

	file = kzalloc(sizeof(*file), GFP_KERNEL);
	if (!file)
		return -ENOMEM;

	snprintf(file->name, sizeof(file->name), "%s%s", name, suffix);
	strscpy(file->text, text, sizeof(file->text));
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = file->name;
	file->attr.attr.mode = 0444;
	file->attr.show = event_file_show;
	events->files[events->count++] = &file->attr.attr;
	return 0;
}

int perfrig_events_add(struct perfrig_events *events,
		       const struct perfrig_event_info *info)
{
	int err = add_file(events, info->name, "", info->terms);

	if (!err)
		err = add_file(events, info->name, ".scale", info->scale);
	if (!err)
		err = add_file(events, info->name, ".unit", info->unit);
	if (!err && info->per_package)
		err = add_file(events, info->name, ".per-pkg", "1");
	return err;
}

void perfrig_events_free(struct perfrig_events *events)
{
	while (events->count) {
		struct attribute **slot = &events->files[--events->count];

		kfree(container_of(*slot, struct event_file, attr.attr));
		*slot = NULL;
	}
}
