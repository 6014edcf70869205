/* Small macros and functions that every folder uses. */
#ifndef LIB_MACROS_H
#define LIB_MACROS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Returns from the calling function if the call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct perfrig_error *try_error = (call);                                                  \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)

static inline bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_fd)

#endif
