#include "process/control_input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/clock.h"

#define BLANKS " \t\r\n"

static struct perfrig_error *open_fifo(struct control_input *input, const char *path)
{
    struct stat status;

    if (!mkfifo(path, 0600))
        input->made_fifo = path;
    else if (errno != EEXIST)
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot make the control FIFO %s", path);
    if (stat(path, &status) || !S_ISFIFO(status.st_mode))
        return error_remedy(
            error_new(PERFRIG_BAD_INPUT, "`control` names %s, which is not a FIFO", path),
            "name a FIFO, or a path where perfrig can make one");
    /* Also for writing, so that it does not report an end each time that a writer leaves. */
    input->fifo_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (input->fifo_fd < 0)
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot open the control FIFO %s", path);
    return NULL;
}

struct perfrig_error *control_input_open(struct control_input *input, const struct job_run *run,
                                         const struct control *control, struct notices *notices)
{
    *input = (struct control_input){.control = control, .notices = notices, .fifo_fd = -1};
    return run->control ? error_at(open_fifo(input, run->control), run->place) : NULL;
}

void control_input_close(struct control_input *input)
{
    if (input->control)
        close_fd(&input->fifo_fd);
    if (input->made_fifo)
        unlink(input->made_fifo);
    input->made_fifo = NULL;
}

void control_input_fill_poll(const struct control_input *input,
                             struct pollfd fds[static CONTROL_INPUT_POLL_COUNT])
{
    fds[0] = (struct pollfd){input->control->read_fd, POLLIN, 0};
    fds[1] = (struct pollfd){input->fifo_fd, POLLIN, 0};
}

/* A word ends at a blank, or where the writer stopped: `printf enable` sends no newline. */
static size_t next_word(struct control_input *input)
{
    for (;;) {
        size_t room = sizeof(input->text) - 1 - input->length;
        ssize_t size = read(input->fifo_fd, input->text + input->length, room);

        input->length += (size_t)MAX(size, 0);
        input->text[input->length] = '\0';

        size_t blanks = input->length && !input->text[0] ? 1 : strspn(input->text, BLANKS);
        if (!blanks)
            return strcspn(input->text, BLANKS);
        input->length -= blanks;
        memmove(input->text, input->text + blanks, input->length);
    }
}

static bool next_from_fifo(struct control_input *input, struct control_message *message)
{
    static const struct {
        const char *word;
        enum perfrig_command command;
    } words[] = {
        {"enable", PERFRIG_COMMAND_RESUME},
        {"disable", PERFRIG_COMMAND_PAUSE},
        {"snapshot", PERFRIG_COMMAND_SNAPSHOT},
    };

    *message = (struct control_message){0};
    for (size_t length; !message->command && (length = next_word(input));) {
        for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
            if (length == strlen(words[i].word) && !strncasecmp(input->text, words[i].word, length))
                message->command = words[i].command;
        if (!message->command)
            notices_warn(input->notices,
                         "the control FIFO takes enable, disable and snapshot, not '%.*s'",
                         (int)length, input->text);
        input->length -= length;
        memmove(input->text, input->text + length, input->length);
    }
    return message->command;
}

static bool next_from_channel(struct control_input *input, struct control_message *message)
{
    if (!control_receive(input->control, message))
        return false;
    if (message->command == PERFRIG_COMMAND_STOP) {
        input->is_stopped = true;
        input->stop_signal = input->stop_signal ?: message->signal;
    }
    return true;
}

bool control_input_next(struct control_input *input, struct control_message *message)
{
    return next_from_channel(input, message) ||
           (input->fifo_fd >= 0 && next_from_fifo(input, message));
}

bool control_input_has_stop(struct control_input *input)
{
    struct control_message message;

    while (next_from_channel(input, &message))
        ;
    return input->is_stopped;
}

struct perfrig_error *poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
    uint64_t now_ns = clock_now_ns(); /* not inside MIN, which would read the clock twice */
    uint64_t left_ns = deadline_ns - MIN(now_ns, deadline_ns);
    struct timespec left = {(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)};

    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;
    if (ppoll(fds, count, deadline_ns == NO_DEADLINE ? NULL : &left, NULL) < 0 && errno != EINTR)
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot wait for the run");
    return NULL;
}

struct perfrig_error *control_input_wait(struct control_input *input, int fd, uint64_t deadline_ns,
                                         bool *is_ready)
{
    struct pollfd fds[] = {{fd, POLLIN, 0}, {input->control->read_fd, POLLIN, 0}};

    do {
        TRY(poll_until(fds, ARRAY_LENGTH(fds), deadline_ns));
        *is_ready = fds[0].revents;
    } while (!control_input_has_stop(input) && !*is_ready && clock_now_ns() < deadline_ns);
    return NULL;
}
