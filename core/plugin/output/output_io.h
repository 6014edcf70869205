/* The system calls behind an output. Each returns 0 or an errno. */
#ifndef CORE_PLUGIN_OUTPUT_IO_H
#define CORE_PLUGIN_OUTPUT_IO_H

#include "plugin/output/destination.h"
#include "plugin/services.h"

#define AT_POSITION ((off_t)-1)

/* Writes all of it, at an offset or AT_POSITION. It waits for a full pipe, and raises no signal. */
int io_write(int fd, const void *bytes, size_t size, off_t offset);
int io_close(int *fd);
/* Opens a device, or waits for a FIFO's reader until the run is told to stop. */
int io_open_special(const struct destination *destination, const struct services *services,
                    int *fd);
/* Makes a hidden file beside the destination, with the owner and mode of the one there. */
int io_open_temporary(const struct destination *destination, char path[static PATH_MAX], int *fd);
/* False for a file that renaming would fail on, or would take from its owner. */
bool io_can_replace(const struct destination *destination);
bool io_ends_in_newline(const struct destination *destination);

#endif
