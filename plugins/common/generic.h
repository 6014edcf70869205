/* The names that perf gives to the kernel's generic hardware and cache events. */
#ifndef COMMON_GENERIC_H
#define COMMON_GENERIC_H

#include <stdbool.h>

#include <perfrig/pmu.h>

/* Sets the attr's type and config; false if the name is not one of them. */
bool generic_event_parse(const char *name, struct perfrig_attr *attr);
/* Lists them all, with that reason for being unavailable, which may be NULL. */
struct perfrig_error *generic_event_list(const char *unavailable, perfrig_listing_fn visit,
                                         void *context);

#endif
