/* SPDX-License-Identifier: GPL-2.0 */
/* The MSRs that may be read: known counters that work here, and root's own. */
#ifndef PERFRIG_MSR_LIST_H
#define PERFRIG_MSR_LIST_H

#include "events.h"

/* Builds the list, which never changes afterwards, and names it in @events. */
int perfrig_msr_list_init(struct perfrig_events *events);

/* The counter's width in bits, or 0 if the MSR is not listed. */
unsigned int perfrig_msr_list_width(u32 address);

/* Writes the list to a sysfs page. */
ssize_t perfrig_msr_list_show(char *page);

#endif
