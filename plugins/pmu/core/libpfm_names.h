/* libpfm4's names of events, which serve where the vendors' tables have no such name. */
#ifndef PMU_CORE_LIBPFM_NAMES_H
#define PMU_CORE_LIBPFM_NAMES_H

#include "pmus.h"

/* Marks nothing as found if libpfm4 has no event of that name for this CPU. */
struct perfrig_error *libpfm_names_encode(const struct core *core, struct core_event *event);
/* Says why, unless the name means nothing to libpfm4. */
struct perfrig_error *libpfm_names_explain(const struct core *core, const char *name);
struct perfrig_error *libpfm_names_list(const struct core *core, perfrig_listing_fn visit,
                                        void *context);

#endif
