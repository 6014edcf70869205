/* The names that perf gives to the kernel's generic hardware and cache events. */
#ifndef COMMON_PMU_GENERIC_H
#define COMMON_PMU_GENERIC_H

#include <stdbool.h>

#include <perfrig/pmu.h>

/* Sets the attr's type and config; false if the name is not one of them. */
bool generic_event_parse(const char *name, struct perfrig_attr *attr);
#define GENERIC_NAME_SIZE 32

/* The reverse, whichever PMU the attr names. The result may be in the buffer, or NULL. */
const char *generic_event_name(const struct perfrig_attr *attr, char buffer[GENERIC_NAME_SIZE]);
/* Lists them all, with that reason for being unavailable, which may be NULL. */
struct perfrig_error *generic_event_list(const char *unavailable, perfrig_listing_fn visit,
                                         void *context);

#endif
