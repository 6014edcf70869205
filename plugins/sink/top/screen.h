/* The terminal. */
#ifndef SINK_TOP_SCREEN_H
#define SINK_TOP_SCREEN_H

#include <signal.h>

#include "view.h"

/* Takes over the terminal, with a thread for keys and drawing. */
struct perfrig_error *screen_open(struct top *top, struct screen **screen);
/* Waits, with that signal mask, until the user has quit or a signal has been handled. */
void screen_wait(const struct screen *screen, const sigset_t *mask);
/* Gives the terminal back. Returns what failed on that thread. */
struct perfrig_error *screen_close(struct screen *screen);

#endif
