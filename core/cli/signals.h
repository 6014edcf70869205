/* The signals that ask a command to stop. */
#ifndef CORE_CLI_SIGNALS_H
#define CORE_CLI_SIGNALS_H

#include <signal.h>

#include "base/control.h"

/* The first of them that came, or 0. */
extern volatile sig_atomic_t signals_stop;

/*
 * From here on they let the command finish its files, but the third ends it at once, wherever it is
 * stuck. They go to the control channel, which must stay open; without one they interrupt reading.
 */
void signals_catch(const struct control *control);

#endif
