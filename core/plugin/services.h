/* What the host's services draw on. All of it outlives the plugins. */
#ifndef CORE_PLUGIN_SERVICES_H
#define CORE_PLUGIN_SERVICES_H

#include "base/control.h"
#include "job/job.h"
#include "machine/machine.h"

struct services {
    const struct job *job;
    struct machine *machine;
    struct notices *notices;
    const struct control *control; /* NULL unless the run is live */
};

#endif
