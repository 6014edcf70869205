/* What reaches a running job from outside: the control channel and the job's FIFO. */
#ifndef CORE_PROCESS_CONTROL_INPUT_H
#define CORE_PROCESS_CONTROL_INPUT_H

#include <poll.h>

#include "base/control.h"
#include "job/job.h"

struct control_input {
    const struct control *control;
    struct notices *notices;
    int fifo_fd;
    const char *made_fifo; /* to be removed again */
    char text[256];        /* what has been read from it, and not yet taken */
    size_t length;
    bool is_stopped;
    int stop_signal;
};

#define CONTROL_INPUT_POLL_COUNT 2

/* Close them even after an error. */
struct perfrig_error *control_input_open(struct control_input *input, const struct job_run *run,
                                         const struct control *control, struct notices *notices);
void control_input_close(struct control_input *input);
void control_input_fill_poll(const struct control_input *input,
                             struct pollfd fds[static CONTROL_INPUT_POLL_COUNT]);
/* False if none waits. A stop is also noted in is_stopped. */
bool control_input_next(struct control_input *input, struct control_message *message);
/* Between runs, where only a stop matters. The FIFO's words stay there for the next run. */
bool control_input_has_stop(struct control_input *input);

#define NO_DEADLINE UINT64_MAX

/* A span of 0 is no limit. */
static inline uint64_t deadline_after(uint64_t start_ns, uint64_t span_ns)
{
    return span_ns && span_ns < NO_DEADLINE - start_ns ? start_ns + span_ns : NO_DEADLINE;
}

/* Without waiting. False for -1. */
static inline bool is_readable(int fd)
{
    return fd >= 0 && poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0;
}

/* poll() with an absolute deadline; a signal just ends the wait. */
struct perfrig_error *poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns);
/* Until fd is readable (*is_ready), the deadline, or a stop. */
struct perfrig_error *control_input_wait(struct control_input *input, int fd, uint64_t deadline_ns,
                                         bool *is_ready);

#endif
