/* Names for the events of a recording that does not name them. */
#ifndef CORE_REPLAY_PERFDATA_EVENT_NAMES_H
#define CORE_REPLAY_PERFDATA_EVENT_NAMES_H

#include "plugin/registry.h"
#include "replay/perfdata/description.h"

/* Loads no backend unless a name is missing. */
struct perfrig_error *event_names_ask_backends(struct description *description,
                                               struct registry *registry);

#endif
