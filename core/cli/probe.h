/* Finds out whether an event works by opening it. */
#ifndef CORE_CLI_PROBE_H
#define CORE_CLI_PROBE_H

#include "cli/inventory.h"

/* Gives the kernel's refusal, explained, or NULL. */
struct perfrig_error *probe_access(struct machine *machine, enum machine_access access);
/* Gives why it does not work, or NULL. *is_narrowed is set if it works in user mode only. */
struct perfrig_error *probe_event(struct machine *machine, const struct listed_event *event,
                                  bool *is_narrowed);

#endif
