#include "lib/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

int file_read_fd(int fd, size_t limit, struct buffer *contents)
{
    char chunk[4096];

    for (size_t total = 0;;) {
        ssize_t size = read(fd, chunk, sizeof(chunk));

        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return errno;
        total += (size_t)size;
        if (total > limit)
            return EFBIG;
        buffer_append(contents, chunk, (size_t)size);
        if (contents->failed)
            return ENOMEM;
        if (size == 0)
            return 0;
    }
}

int file_read(const char *path, size_t limit, struct buffer *contents)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? errno : file_read_fd(fd, limit, contents);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int file_remove_tree(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) ? errno : 0;
}
