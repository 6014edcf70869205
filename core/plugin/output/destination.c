#include "plugin/output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define MOST_LINKS 40

struct perfrig_error *destination_error(const struct destination *destination, int code)
{
    return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot write %s", destination->shown);
}

/* Opening such a name anew would lose the descriptor's position, and truncate its file. */
int descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};

    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr"))
        return STDERR_FILENO;
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
        size_t length = strlen(folders[i]);
        char *end;

        if (strncmp(path, folders[i], length) != 0)
            continue;

        unsigned long number = strtoul(path + length, &end, 10);
        if (end > path + length && !*end && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

/* Follows the links at the path's end, also to a file that is not there yet. */
static int follow_links(char path[static PATH_MAX])
{
    for (int links = 0; descriptor_named(path) < 0; links++) {
        char target[PATH_MAX];
        ssize_t length = readlink(path, target, sizeof(target));

        if (length <= 0)
            break;

        size_t kept = target[0] == '/' ? 0 : (size_t)(basename(path) - path);
        if (links == MOST_LINKS)
            return ELOOP;
        if (kept + (size_t)length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(path + kept, target, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    return 0;
}

static int append_name(char path[static PATH_MAX], const char *name)
{
    size_t length = strcmp(path, "/") ? strlen(path) : 0;

    if (!strcmp(name, "..")) {
        char *slash = strrchr(path, '/');

        slash[slash == path] = '\0';
        return 0;
    }
    if (!strcmp(name, "."))
        return 0;

    int added = snprintf(path + length, PATH_MAX - length, "/%s", name);
    return length + (size_t)added < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* As realpath, for a path whose last parts may be missing. It overwrites `path`. */
static int make_absolute(char *path, char real[static PATH_MAX])
{
    char *missing = strchr(path, '\0');
    char *name, *rest;

    for (;;) {
        char first = *missing;

        *missing = '\0';
        bool found = realpath(*path ? path : ".", real);
        *missing = first;
        if (found)
            break;
        if (errno != ENOENT || missing == path)
            return errno;
        do
            missing--;
        while (missing > path && missing[-1] != '/');
    }
    for (; (name = strtok_r(missing, "/", &rest)); missing = NULL)
        if (append_name(real, name))
            return ENAMETOOLONG;
    return 0;
}

static int take_descriptor(struct destination *destination)
{
    int descriptor = destination->descriptor;
    int flags = fcntl(descriptor, F_GETFD);

    destination->kind = DESTINATION_DESCRIPTOR;
    destination->exists = true;
    if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO)
        snprintf(destination->shown, sizeof(destination->shown), "standard %s",
                 descriptor == STDOUT_FILENO ? "output" : "error");
    /* One that closes on exec was not handed to us: it is one of our own, in a free number. */
    if (flags < 0 || (flags & FD_CLOEXEC))
        return EBADF;
    return fstat(descriptor, &destination->status) ? errno : 0;
}

static int find(const char *given, struct destination *destination)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s", given) >= PATH_MAX)
        return ENAMETOOLONG;
    /* The kernel goes first, so that its rules on following others' links hold. */
    if (descriptor_named(path) < 0) {
        destination->exists = !stat(path, &destination->status);
        if (!destination->exists && errno != ENOENT)
            return errno;
    }

    int code = follow_links(path);
    if (code)
        return code;
    if ((destination->descriptor = descriptor_named(path)) >= 0)
        return take_descriptor(destination);
    if (!*basename(path) || S_ISDIR(destination->status.st_mode))
        return EISDIR;
    if (destination->exists && !S_ISREG(destination->status.st_mode)) {
        destination->kind = DESTINATION_SPECIAL;
        return 0;
    }
    destination->kind = DESTINATION_FILE;
    return make_absolute(path, destination->path);
}

struct perfrig_error *destination_find(const char *path, struct destination *destination)
{
    *destination = (struct destination){0};
    snprintf(destination->shown, sizeof(destination->shown), "%s", path);

    int code = find(path, destination);
    return code ? destination_error(destination, code) : NULL;
}

bool destination_is_file(const struct destination *destination, const struct stat *file)
{
    return destination->exists && destination->status.st_dev == file->st_dev &&
           destination->status.st_ino == file->st_ino;
}

bool destination_is_same(const struct destination *a, const struct destination *b)
{
    if (a->kind == DESTINATION_DESCRIPTOR && b->kind == DESTINATION_DESCRIPTOR)
        return a->descriptor == b->descriptor;
    if (a->kind == DESTINATION_FILE && b->kind == DESTINATION_FILE && !strcmp(a->path, b->path))
        return true;
    return b->exists && destination_is_file(a, &b->status);
}

int destination_make_folders(const struct destination *destination)
{
    char path[PATH_MAX];

    memcpy(path, destination->path, sizeof(path));
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (access(path, F_OK) && mkdir(path, 0777) && errno != EEXIST)
            return errno;
    }
    return 0;
}
