#include "process/control_input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/clock.h"

#define BLANKS " \t\r\n"

static struct perfrig_error *open_fifo(struct orders *orders, const char *path)
{
    struct stat status;

    if (!mkfifo(path, 0600))
        orders->made_fifo = path;
    else if (errno != EEXIST)
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot make the control FIFO %s", path);
    if (stat(path, &status) || !S_ISFIFO(status.st_mode))
        return error_remedy(
            error_new(PERFRIG_BAD_INPUT, "`control` names %s, which is not a FIFO", path),
            "name a FIFO, or a path where perfrig can make one");
    /* Also for writing, so that it does not report an end each time that a writer leaves. */
    orders->fifo_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (orders->fifo_fd < 0)
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot open the control FIFO %s", path);
    return NULL;
}

struct perfrig_error *orders_open(struct orders *orders, const struct job_run *run,
                                  const struct control *control, struct notices *notices)
{
    *orders = (struct orders){.control = control, .notices = notices, .fifo_fd = -1};
    return run->control ? error_at(open_fifo(orders, run->control), run->place) : NULL;
}

void orders_close(struct orders *orders)
{
    if (orders->control)
        close_fd(&orders->fifo_fd);
    if (orders->made_fifo)
        unlink(orders->made_fifo);
    orders->made_fifo = NULL;
}

void orders_fill_poll(const struct orders *orders, struct pollfd fds[static ORDERS_POLL_COUNT])
{
    fds[0] = (struct pollfd){orders->control->read_fd, POLLIN, 0};
    fds[1] = (struct pollfd){orders->fifo_fd, POLLIN, 0};
}

/* A word ends at a blank, or where the writer stopped: `printf enable` sends no newline. */
static size_t next_word(struct orders *orders)
{
    for (;;) {
        size_t room = sizeof(orders->text) - 1 - orders->length;
        ssize_t size = read(orders->fifo_fd, orders->text + orders->length, room);

        orders->length += (size_t)MAX(size, 0);
        orders->text[orders->length] = '\0';

        size_t blanks = orders->length && !orders->text[0] ? 1 : strspn(orders->text, BLANKS);
        if (!blanks)
            return strcspn(orders->text, BLANKS);
        orders->length -= blanks;
        memmove(orders->text, orders->text + blanks, orders->length);
    }
}

static bool next_from_fifo(struct orders *orders, struct control_message *order)
{
    static const struct {
        const char *word;
        enum perfrig_command command;
    } words[] = {
        {"enable", PERFRIG_COMMAND_RESUME},
        {"disable", PERFRIG_COMMAND_PAUSE},
        {"snapshot", PERFRIG_COMMAND_SNAPSHOT},
    };

    *order = (struct control_message){0};
    for (size_t length; !order->command && (length = next_word(orders));) {
        for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
            if (length == strlen(words[i].word) &&
                !strncasecmp(orders->text, words[i].word, length))
                order->command = words[i].command;
        if (!order->command)
            notices_warn(orders->notices,
                         "the control FIFO takes enable, disable and snapshot, not '%.*s'",
                         (int)length, orders->text);
        orders->length -= length;
        memmove(orders->text, orders->text + length, orders->length);
    }
    return order->command;
}

static bool next_from_channel(struct orders *orders, struct control_message *order)
{
    if (!control_receive(orders->control, order))
        return false;
    if (order->command == PERFRIG_COMMAND_STOP) {
        orders->is_stopped = true;
        orders->stop_signal = orders->stop_signal ?: order->signal;
    }
    return true;
}

bool orders_next(struct orders *orders, struct control_message *order)
{
    return next_from_channel(orders, order) ||
           (orders->fifo_fd >= 0 && next_from_fifo(orders, order));
}

bool orders_say_stop(struct orders *orders)
{
    struct control_message order;

    while (next_from_channel(orders, &order))
        ;
    return orders->is_stopped;
}

struct perfrig_error *poll_until(struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
    uint64_t left_ns = deadline_ns - MIN(clock_now_ns(), deadline_ns);
    struct timespec left = {(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)};

    for (size_t i = 0; i < count; i++)
        fds[i].revents = 0;
    if (ppoll(fds, count, deadline_ns == NO_DEADLINE ? NULL : &left, NULL) < 0 && errno != EINTR)
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot wait for the run");
    return NULL;
}

struct perfrig_error *orders_wait(struct orders *orders, int fd, uint64_t deadline_ns,
                                  bool *is_ready)
{
    struct pollfd fds[] = {{fd, POLLIN, 0}, {orders->control->read_fd, POLLIN, 0}};

    do {
        TRY(poll_until(fds, ARRAY_LENGTH(fds), deadline_ns));
        *is_ready = fds[0].revents;
    } while (!orders_say_stop(orders) && !*is_ready && clock_now_ns() < deadline_ns);
    return NULL;
}
