/* The figures about a machine that expressions can use, under the names of the vendors' metrics. */
#ifndef CORE_MACHINE_CONSTANTS_H
#define CORE_MACHINE_CONSTANTS_H

#include "machine/machine.h"

struct machine_constant {
    const char *name; /* NULL ends the table */
    /* Leaves the value alone if the machine does not tell. */
    struct perfrig_error *(*read)(struct machine *machine, double *value);
};

extern const struct machine_constant machine_constants[];

#endif
