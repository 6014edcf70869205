/* The system calls behind an output. Each returns 0 or an errno. */
#ifndef CORE_PLUGIN_OUTPUT_IO_H
#define CORE_PLUGIN_OUTPUT_IO_H

#include "plugin/output/destination.h"
#include "plugin/services.h"

#define AT_POSITION ((off_t)-1)

/* Failures that have no errno. */
enum {
    IO_IN_USE = -1,
    IO_REMOVED = -2,
};

enum io_lock_state {
    IO_LOCK_UNKNOWN,
    IO_UNLOCKED,
    IO_LOCKED,
};

/* Writes all of it, at an offset or AT_POSITION. It waits for a full pipe, and raises no signal. */
int io_write(int fd, const void *bytes, size_t size, off_t offset);
int io_close(int *fd);
/* Opens a device, or waits for a FIFO's reader until the run is told to stop. */
int io_open_special(const struct destination *destination, const struct services *services,
                    int *fd);
/* Marks a file as being written, for as long as it is open. It fails with IO_IN_USE. */
int io_lock(int fd, bool is_shared);
enum io_lock_state io_lock_state(int folder, const char *path);
bool io_is_removed(int fd);
bool io_ends_in_newline(const struct destination *destination);

#endif
