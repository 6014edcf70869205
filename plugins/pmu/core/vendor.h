/* Vendors' event names. */
#ifndef PMU_CORE_VENDOR_H
#define PMU_CORE_VENDOR_H

#include "pmus.h"

/* Marks nothing as found if no CPU has an event of that name. */
struct perfrig_error *vendor_encode(const struct core *core, struct core_event *event);
struct perfrig_error *vendor_list(const struct core *core, perfrig_listing_fn visit, void *context);

#endif
