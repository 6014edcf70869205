#ifndef CORE_STREAM_THREADS_SYSCALL_NAMES_H
#define CORE_STREAM_THREADS_SYSCALL_NAMES_H

#include <stddef.h>
#include <stdint.h>

/* The start of the name, for an arch as uname -m; NULL if it is not known. */
const char *syscall_name(const char *arch, int64_t number, size_t *length);

#endif
