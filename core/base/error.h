/* Error objects: a status, a place, a cause and a remedy. */
#ifndef CORE_BASE_ERROR_H
#define CORE_BASE_ERROR_H

#include <errno.h>
#include <stdarg.h>

#include <perfrig/status.h>

#include "lib/macros.h"

struct perfrig_error {
    enum perfrig_status status;
    int code;    /* errno, or 0 */
    char *place; /* "job.ini:12", or NULL */
    char *cause;
    char *remedy;   /* or NULL */
    char topic[64]; /* for `perfrig help`; or "" */
};

/* None of these returns NULL: without memory they give the static error_no_memory(). */
struct perfrig_error *error_new(enum perfrig_status status, const char *format, ...)
    PRINTF(2, 3) NEVER_NULL;
struct perfrig_error *error_newv(enum perfrig_status status, const char *format, va_list args)
    PRINTF(2, 0) NEVER_NULL;
/* Appends ": " and the text of code. ENOMEM is always a PERFRIG_SYSTEM_ERROR. */
struct perfrig_error *error_errno(enum perfrig_status status, int code, const char *format, ...)
    PRINTF(3, 4) NEVER_NULL;
struct perfrig_error *error_no_memory(void) NEVER_NULL;
/* Whether an errno tells of the system's state, and not of whether a thing is there or allowed. */
static inline bool is_system_trouble(int code)
{
    return code == ENOMEM || code == EIO || code == EMFILE || code == ENFILE;
}

/* These take an error, which may be NULL, and return it. The first place given stays. */
struct perfrig_error *error_at(struct perfrig_error *error, const char *place);
struct perfrig_error *error_remedy(struct perfrig_error *error, const char *format, ...)
    PRINTF(2, 3);
/* Names the help on a mistake in the input: "run" and "repeat", or "run" and NULL. */
struct perfrig_error *error_topic(struct perfrig_error *error, const char *owner,
                                  const char *member);
/* Puts "CONTEXT: " before the cause. */
struct perfrig_error *error_context(struct perfrig_error *error, const char *format, ...)
    PRINTF(2, 3);

/* Returns the error with the higher status, the first if equal, and frees the other. */
struct perfrig_error *error_worst(struct perfrig_error *first, struct perfrig_error *second);
void error_free(struct perfrig_error *error);

/* Says for static analysers what returns_nonnull says for compilers. */
static inline struct perfrig_error *error_never_null(struct perfrig_error *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

/* Returns from the calling function if an allocation gave NULL or false. */
#define TRY_ALLOC(allocation)                                                                      \
    do {                                                                                           \
        if (!(allocation))                                                                         \
            return error_never_null(error_no_memory());                                            \
    } while (0)

#endif
