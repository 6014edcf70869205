/* What a sink's path leads to. Looking changes nothing. */
#ifndef CORE_PLUGIN_DESTINATION_H
#define CORE_PLUGIN_DESTINATION_H

#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

enum destination_kind {
    DESTINATION_NONE,
    DESTINATION_DESCRIPTOR, /* one that we were started with, such as standard output */
    DESTINATION_SPECIAL,    /* a device or a FIFO */
    DESTINATION_FILE,       /* a regular file, which need not exist yet */
};

struct destination {
    enum destination_kind kind;
    int descriptor;
    bool exists;
    struct stat status;   /* if it exists */
    char shown[PATH_MAX]; /* for messages */
    char path[PATH_MAX];  /* of a file: absolute, and without links */
};

/* The descriptor that a path such as "-" or /dev/fd/3 stands for; else -1. */
int descriptor_named(const char *path);
/* "-" is standard output. */
struct perfrig_error *destination_find(const char *path, struct destination *destination);
bool destination_is_same(const struct destination *a, const struct destination *b);
bool destination_is_file(const struct destination *destination, const struct stat *file);
/* Makes the folders above a file. Returns 0 or an errno. */
int destination_make_folders(const struct destination *destination);
struct perfrig_error *destination_error(const struct destination *destination, int code);

#endif
