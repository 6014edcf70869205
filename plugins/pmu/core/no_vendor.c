/* Takes vendor.c's place in a build without libpfm4. */
#include "core.h"

#define REASON "vendor event names need libpfm4, and this perfrig was built without it"

struct perfrig_error *vendor_encode(const struct core *core, struct core_event *event)
{
    return vendor_refuse(core, event->name, REASON, "install libpfm4-dev and build it again");
}

struct perfrig_error *vendor_list(const struct core *core, perfrig_listing_fn visit, void *context)
{
    (void)core;
    return vendor_list_missing(REASON " (libpfm4-dev)", visit, context);
}
