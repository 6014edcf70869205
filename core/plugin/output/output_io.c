#include "plugin/output/output_io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "lib/clock.h"

#define READER_POLL_MS 10
#define POLLS_BEFORE_NOTICE 200

static int write_fully(int fd, const char *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = offset == AT_POSITION
                              ? write(fd, bytes + done, size - done)
                              : pwrite(fd, bytes + done, size - done, offset + (off_t)done);

        if (written > 0)
            done += (size_t)written;
        else if (written == 0)
            return EIO;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

/* Blocking the signals leaves their dispositions alone, which workloads inherit. */
int io_write(int fd, const void *bytes, size_t size, off_t offset)
{
    sigset_t fatal, before;

    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);

    int code = write_fully(fd, bytes, size, offset);
    if (code == EPIPE || code == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

int io_close(int *fd)
{
    int code = *fd >= 0 && close(*fd) && errno != EINTR ? errno : 0;

    *fd = -1;
    return code;
}

int io_open_special(const struct destination *destination, const struct services *services, int *fd)
{
    struct pollfd control = {services->control ? services->control->read_fd : -1, POLLIN, 0};

    for (uint64_t polls = 0;; polls++) {
        *fd = open(destination->shown, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (*fd >= 0)
            return 0;
        if (errno != ENXIO || !S_ISFIFO(destination->status.st_mode))
            return errno;
        if (polls == POLLS_BEFORE_NOTICE)
            notices_warn(services->notices, "waiting for a reader of %s", destination->shown);
        if (poll(&control, 1, READER_POLL_MS) > 0)
            return EINTR;
    }
}

/*
 * These locks leave flock(1) to the user, and go when their holder does. A descriptor for writing
 * cannot take a shared one, so those who share a file each lock a byte of their own.
 */
int io_lock(int fd, bool is_shared)
{
    struct flock lock = {.l_type = F_WRLCK};

    if (is_shared)
        lock = (struct flock){F_WRLCK, .l_start = (off_t)clock_now_ns(), .l_len = 1};
    /* Some file systems have no locks. */
    return fcntl(fd, F_OFD_SETLK, &lock) && errno == EAGAIN ? IO_IN_USE : 0;
}

enum io_lock_state io_lock_state(int folder, const char *path)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct flock lock = {.l_type = F_RDLCK};

    if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock))
        return IO_LOCK_UNKNOWN;
    return lock.l_type == F_UNLCK ? IO_UNLOCKED : IO_LOCKED;
}

bool io_is_removed(int fd)
{
    struct stat status;

    return !fstat(fd, &status) && !status.st_nlink;
}

bool io_ends_in_newline(const struct destination *destination)
{
    AUTO_CLOSE int fd = open(destination->path, O_RDONLY | O_CLOEXEC);
    char last;

    return fd < 0 || pread(fd, &last, 1, destination->status.st_size - 1) != 1 || last == '\n';
}
