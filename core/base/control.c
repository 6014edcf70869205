#include "base/control.h"

#include <errno.h>
#include <fcntl.h>

struct perfrig_error *control_open(struct control *control)
{
    int fds[2];

    *control = (struct control){-1, -1};
    if (pipe2(fds, O_CLOEXEC | O_NONBLOCK))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot make the control pipe");
    *control = (struct control){fds[0], fds[1]};
    return NULL;
}

void control_send(const struct control *control, int command, int signal)
{
    struct control_message message = {(uint8_t)command, (uint8_t)signal};
    int saved = errno;

    /* This fails only when tens of thousands of messages are already waiting. */
    (void)!write(control->write_fd, &message, sizeof(message));
    errno = saved;
}

bool control_receive(const struct control *control, struct control_message *message)
{
    return read(control->read_fd, message, sizeof(*message)) == sizeof(*message);
}

void control_close(struct control *control)
{
    close_fd(&control->read_fd);
    close_fd(&control->write_fd);
}
