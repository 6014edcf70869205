#include "plugin/output/output_io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "lib/clock.h"

#define READER_POLL_MS 10
#define POLLS_BEFORE_NOTICE 200
#define TEMPORARY_TRIES 100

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

static int copy_permissions(int fd, const struct stat *old)
{
    mode_t mode = old->st_mode & ACCESSPERMS;

    /* What the old group could do must not pass to another one. */
    if (fchown(fd, old->st_uid, old->st_gid) && errno == EPERM)
        mode &= ~S_IRWXG | (mode << 3);
    /* Some file systems have no modes. */
    return fchmod(fd, mode) && errno != EPERM && errno != ENOTSUP ? errno : 0;
}

int io_open_temporary(const struct destination *destination, char path[static PATH_MAX], int *fd)
{
    int folder_length = (int)(basename(destination->path) - destination->path);
    int code = destination_make_folders(destination);
    struct stat old;
    bool exists = !stat(destination->path, &old);

    *fd = -1;
    for (int tries = 0; !code && *fd < 0; tries++) {
        if (snprintf(path, PATH_MAX, "%.*s.perfrig-%d-%" PRIx64, folder_length, destination->path,
                     getpid(), clock_now_ns()) >= PATH_MAX)
            return ENAMETOOLONG;
        *fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
        if (*fd < 0 && (errno != EEXIST || tries == TEMPORARY_TRIES))
            code = errno;
    }
    return !code && exists ? copy_permissions(*fd, &old) : code;
}

bool io_can_replace(const struct destination *destination)
{
    struct statx status;

    if (!destination->exists)
        return true;
    if (geteuid() != 0 && geteuid() != destination->status.st_uid)
        return false;
    /* Containers are often given single files as mounts. */
    return statx(AT_FDCWD, destination->path, 0, 0, &status) ||
           !(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

bool io_ends_in_newline(const struct destination *destination)
{
    AUTO_CLOSE int fd = open(destination->path, O_RDONLY | O_CLOEXEC);
    char last;

    return fd < 0 || pread(fd, &last, 1, destination->status.st_size - 1) != 1 || last == '\n';
}
