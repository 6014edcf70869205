/* Vendor names where libpfm4 is missing. */
#include <ctype.h>
#include <string.h>

#include "pmus.h"

struct perfrig_error *vendor_refuse(const struct core *core, const char *name, const char *reason,
                                    const char *remedy)
{
    /* Anything else is more likely a misspelling, which the host has a better answer to. */
    if (!strchr(name, '.') && !(isupper((unsigned char)name[0]) && strpbrk(name, "_:")))
        return NULL;
    return core->host->error(core->host, PERFRIG_UNAVAILABLE, remedy, "%s", reason);
}

struct perfrig_error *vendor_list_missing(const char *reason, perfrig_listing_fn visit,
                                          void *context)
{
    const struct perfrig_listing example = {
        .size = sizeof(example),
        .spec = "inst_retired.any_p",
        .description = "An example of a vendor's event name",
        .unavailable = reason,
    };

    return visit(context, &example);
}

#ifndef HAVE_LIBPFM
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
#endif
