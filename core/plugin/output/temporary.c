#include "plugin/output/temporary.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/clock.h"
#include "plugin/output/output_io.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

bool temporary_can_replace(const struct destination *destination)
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

static int copy_permissions(int fd, const struct stat *old)
{
    mode_t mode = old->st_mode & ACCESSPERMS;

    /* What the old group could do must not pass to another one. */
    if (fchown(fd, old->st_uid, old->st_gid) && errno == EPERM)
        mode &= ~S_IRWXG | (mode << 3);
    /* Some file systems have no modes. */
    return fchmod(fd, mode) && errno != EPERM && errno != ENOTSUP ? errno : 0;
}

static int folder_length(const struct destination *destination)
{
    return (int)(basename(destination->path) - destination->path);
}

static bool choose_name(const struct destination *destination, char name[static PATH_MAX])
{
    return snprintf(name, PATH_MAX, "%.*s.perfrig-%d-%" PRIx64 ".tmp", folder_length(destination),
                    destination->path, getpid(), clock_now_ns()) < PATH_MAX;
}

/* A writer locks its file before the first byte, and may be on another host. */
static void remove_abandoned(const char *path)
{
    DIR *folder = opendir(path);
    struct stat status;

    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (!fnmatch(".perfrig-*-*.tmp", entry->d_name, 0) &&
            !fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
            status.st_size && status.st_uid == geteuid() &&
            io_lock_state(dirfd(folder), entry->d_name) == IO_UNLOCKED)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

/* NFS and FUSE have no unnamed files, so there the next run removes what a killed one left. */
static int open_named(const struct destination *destination, const char *folder, mode_t mode,
                      char name[static PATH_MAX], int *fd)
{
    remove_abandoned(folder);
    if (!choose_name(destination, name))
        return ENAMETOOLONG;
    *fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return *fd < 0 ? errno : io_lock(*fd, false);
}

int temporary_open(const struct destination *destination, char name[static PATH_MAX], int *fd)
{
    char folder[PATH_MAX];
    int code = destination_make_folders(destination);
    struct stat old;
    bool exists = !stat(destination->path, &old);
    mode_t mode = exists ? 0600 : 0666;

    if (code)
        return code;
    *name = '\0';
    snprintf(folder, sizeof(folder), "%.*s", folder_length(destination), destination->path);
    *fd = access(OWN_DESCRIPTORS, F_OK) ? -1 : open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (*fd < 0)
        code = open_named(destination, folder, mode, name, fd);
    return !code && exists ? copy_permissions(*fd, &old) : code;
}

static int give_name(const struct destination *destination, char name[static PATH_MAX], int fd)
{
    char own[sizeof(OWN_DESCRIPTORS) + 16];
    /* The workload may have removed the folder, which looked empty. */
    int code = destination_make_folders(destination);

    snprintf(own, sizeof(own), OWN_DESCRIPTORS "/%d", fd);
    if (!code && !choose_name(destination, name))
        code = ENAMETOOLONG;
    if (!code && linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW))
        code = errno;
    if (code)
        *name = '\0';
    return code;
}

int temporary_publish(const struct destination *destination, char name[static PATH_MAX], int fd)
{
    /* A close tells of writes that failed late. That of a copy keeps the lock. */
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    int code = copy < 0 ? errno : io_close(&copy);

    if (!code && !*name)
        code = give_name(destination, name, fd);
    if (code || rename(name, destination->path))
        return code ?: errno;
    *name = '\0';
    return 0;
}

void temporary_close(char name[static PATH_MAX], int *fd)
{
    if (*fd >= 0 && *name)
        unlink(name);
    close_fd(fd);
}
