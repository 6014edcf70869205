/* Whole-file reads and writes. */
#ifndef LIB_FILE_H
#define LIB_FILE_H

#include "lib/buffer.h"

/* These return 0 or an errno, so that the caller can word the error. */

/* Appends a file's bytes; EFBIG past limit. */
int file_read(const char *path, size_t limit, struct buffer *contents);
int file_read_fd(int fd, size_t limit, struct buffer *contents);
int file_write_all(int fd, const void *bytes, size_t size);
/* Removes a folder and all in it, following no links. */
int file_remove_tree(const char *path);

#endif
