/* Vendor names where libpfm4 is missing. */
#include <ctype.h>
#include <string.h>

#include "core.h"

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
