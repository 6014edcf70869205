/* The channel that runs back to a live measurement. */
#ifndef CORE_BASE_CONTROL_H
#define CORE_BASE_CONTROL_H

#include <perfrig/plugin.h>

#include "base/error.h"

struct control {
    int read_fd; /* readable while a message waits */
    int write_fd;
};

struct control_message {
    uint8_t command; /* enum perfrig_command, or 0 to pass a signal on to the workload */
    uint8_t signal;  /* the one that caused it, or 0 */
};

struct perfrig_error *control_open(struct control *control);
/* Safe in a signal handler and on any thread. */
void control_send(const struct control *control, int command, int signal);
/* False if no message waits. */
bool control_receive(const struct control *control, struct control_message *message);
void control_close(struct control *control);

#endif
