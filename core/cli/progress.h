/* The progress bar, on standard error. */
#ifndef CORE_CLI_PROGRESS_H
#define CORE_CLI_PROGRESS_H

#include "measure/session.h"

/* A zeroed one has not been drawn. */
struct progress_bar {
    uint64_t drawn_at_ns;
    unsigned row; /* the terminal's last, once it is set aside */
};

/* For session_options, with a bar as its context. NULL takes the bar away. */
void progress_draw(void *context, const struct progress *progress);

#endif
