#include "process/input_replay.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/file.h"

#define MOST_KEPT_GIB 1
#define USUAL_PIPE_SIZE 65536
#define REMEDY "save the input to a file, and name that with `stdin` or <"

struct perfrig_error *input_replay_open(struct input_replay *replay)
{
    struct stat status;

    *replay = (struct input_replay){0};
    if (fcntl(STDIN_FILENO, F_GETFD) || fstat(STDIN_FILENO, &status))
        return NULL;
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        if ((replay->kept_fd = memfd_create("input", MFD_CLOEXEC)) < 0)
            return input_feed_explain(errno);
        replay->kind = S_ISFIFO(status.st_mode) ? INPUT_PIPE : INPUT_SOCKET;
    } else if (!S_ISCHR(status.st_mode) &&
               (replay->start = lseek(STDIN_FILENO, 0, SEEK_CUR)) >= 0) {
        replay->kind = INPUT_FILE;
    }
    return NULL;
}

void input_replay_close(struct input_replay *replay)
{
    if (replay->kind >= INPUT_PIPE)
        close(replay->kept_fd);
    replay->kind = INPUT_SHARED;
}

struct perfrig_error *input_replay_check_path(const char *path)
{
    struct statfs where;
    struct stat file, ours;

    if (!path || statfs(path, &where) || where.f_type != PIPEFS_MAGIC || stat(path, &file) ||
        (!fstat(STDIN_FILENO, &ours) && ours.st_dev == file.st_dev && ours.st_ino == file.st_ino))
        return NULL;
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "%s is a pipe, which only the first run could read", path),
        REMEDY);
}

struct perfrig_error *input_replay_check_word(const char *word)
{
    const char *path = strstr(word, "/dev/fd/") ?: strstr(word, "/proc/self/fd/");
    int fd = path ? (int)strtol(strrchr(path, '/') + 1, NULL, 10) : -1;

    /* The shell's >(command) is a pipe too, which every run can write to. */
    if (fd <= STDERR_FILENO || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return NULL;
    return input_replay_check_path(path);
}

struct perfrig_error *input_feed_explain(int code)
{
    return error_remedy(
        code == EFBIG
            ? error_new(PERFRIG_BAD_INPUT,
                        "standard input is a pipe, and too long to keep for the next run (at most "
                        "%d GiB)",
                        MOST_KEPT_GIB)
            : error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot give each run the same input"),
        REMEDY);
}

int input_feed_start(struct input_feed *feed, const struct input_replay *replay, int *input_fd)
{
    int ends[2];

    *feed = (struct input_feed){.replay = replay, .pipe_fd = *input_fd = -1};
    if (replay->kind == INPUT_FILE && lseek(STDIN_FILENO, replay->start, SEEK_SET) < 0)
        return errno;
    if (replay->kind < INPUT_PIPE)
        return 0;
    if ((feed->kept = lseek(replay->kept_fd, 0, SEEK_END)) < 0 || pipe2(ends, O_CLOEXEC))
        return errno;
    *input_fd = ends[0];
    feed->pipe_fd = ends[1];
    feed->is_offering = !feed->kept;
    /* A pipe of one page has room again only when the command has read all that is in it. */
    return feed->is_offering && fcntl(feed->pipe_fd, F_SETPIPE_SZ, 1) < 0 ? errno : 0;
}

static bool needs_input(const struct input_feed *feed)
{
    return feed->is_offering ? !feed->sent : feed->sent >= feed->kept;
}

struct pollfd input_feed_wait(const struct input_feed *feed)
{
    if (feed->pipe_fd >= 0 && needs_input(feed))
        return (struct pollfd){STDIN_FILENO, POLLIN, 0};
    return (struct pollfd){feed->pipe_fd, POLLOUT, 0};
}

/* Takes nothing away: the input may be meant for another, as in `... | while read; do perfrig`. */
static ssize_t offer(struct input_feed *feed)
{
    char bytes[PIPE_BUF];
    ssize_t size = feed->replay->kind == INPUT_PIPE
                       ? tee(STDIN_FILENO, feed->pipe_fd, sizeof(bytes), SPLICE_F_NONBLOCK)
                       : recv(STDIN_FILENO, bytes, sizeof(bytes), MSG_PEEK | MSG_DONTWAIT);

    if (size > 0 && feed->replay->kind == INPUT_SOCKET)
        size = write(feed->pipe_fd, bytes, (size_t)size);
    feed->sent = MAX(size, 0);
    return size;
}

static ssize_t keep_more(struct input_feed *feed)
{
    static char bytes[USUAL_PIPE_SIZE];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));

    if (size <= 0)
        return size;
    feed->kept += size;
    errno = feed->kept > (off_t)MOST_KEPT_GIB << 30
                ? EFBIG
                : file_write_all(feed->replay->kept_fd, bytes, (size_t)size);
    return errno ? -1 : size;
}

int input_feed_serve(struct input_feed *feed, short events)
{
    ssize_t size = 1;

    if (needs_input(feed)) {
        size = feed->is_offering ? offer(feed) : keep_more(feed);
    } else if (events & POLLERR) {
        size = 0;
    } else if (feed->is_offering) {
        feed->is_offering = false;
        fcntl(feed->pipe_fd, F_SETPIPE_SZ, USUAL_PIPE_SIZE);
    } else {
        size = splice(feed->replay->kept_fd, &feed->sent, feed->pipe_fd, NULL,
                      (size_t)(feed->kept - feed->sent), SPLICE_F_NONBLOCK);
    }

    int code = size < 0 ? errno : 0;
    if (!size || (code && code != EAGAIN))
        close_fd(&feed->pipe_fd);
    return code == EAGAIN || code == EPIPE ? 0 : code;
}
