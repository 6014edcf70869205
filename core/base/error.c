#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static char no_memory_cause[] = "out of memory";
static struct perfrig_error no_memory = {
    .status = PERFRIG_SYSTEM_ERROR,
    .code = ENOMEM,
    .cause = no_memory_cause,
};

struct perfrig_error *error_no_memory(void)
{
    return &no_memory;
}

static bool is_changeable(const struct perfrig_error *error)
{
    return error && error != &no_memory;
}

static PRINTF(1, 0) char *format_text(const char *format, va_list args)
{
    char *text;

    return vasprintf(&text, format, args) < 0 ? NULL : text;
}

struct perfrig_error *error_newv(enum perfrig_status status, const char *format, va_list args)
{
    struct perfrig_error *error = calloc(1, sizeof(*error));

    if (!error || !(error->cause = format_text(format, args))) {
        free(error);
        return &no_memory;
    }
    error->status = status;
    return error;
}

struct perfrig_error *error_new(enum perfrig_status status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    struct perfrig_error *error = error_newv(status, format, args);
    va_end(args);
    return error;
}

struct perfrig_error *error_errno(enum perfrig_status status, int code, const char *format, ...)
{
    va_list args;
    char words[128];

    va_start(args, format);
    AUTO_FREE char *what = format_text(format, args);
    va_end(args);
    TRY_ALLOC(what);

    struct perfrig_error *error = error_new(code == ENOMEM ? PERFRIG_SYSTEM_ERROR : status,
                                            "%s: %s", what, strerror_r(code, words, sizeof(words)));
    if (is_changeable(error))
        error->code = code;
    return error;
}

struct perfrig_error *error_at(struct perfrig_error *error, const char *place)
{
    if (is_changeable(error) && place && !error->place)
        error->place = strdup(place);
    return error;
}

struct perfrig_error *error_remedy(struct perfrig_error *error, const char *format, ...)
{
    va_list args;

    if (!is_changeable(error))
        return error;
    va_start(args, format);
    char *remedy = format_text(format, args);
    va_end(args);
    free(error->remedy);
    error->remedy = remedy;
    return error;
}

struct perfrig_error *error_topic(struct perfrig_error *error, const char *owner,
                                  const char *member)
{
    if (is_changeable(error) && error->status == PERFRIG_BAD_INPUT && !*error->topic &&
        snprintf(error->topic, sizeof(error->topic), "%s%s%s", owner, member ? "." : "",
                 member ?: "") >= (int)sizeof(error->topic))
        *error->topic = '\0';
    return error;
}

struct perfrig_error *error_context(struct perfrig_error *error, const char *format, ...)
{
    va_list args;
    char *cause;

    if (!is_changeable(error))
        return error;
    va_start(args, format);
    AUTO_FREE char *context = format_text(format, args);
    va_end(args);
    if (context && asprintf(&cause, "%s: %s", context, error->cause) >= 0) {
        free(error->cause);
        error->cause = cause;
    }
    return error;
}

struct perfrig_error *error_worst(struct perfrig_error *first, struct perfrig_error *second)
{
    bool keep_first = first && (!second || first->status >= second->status);

    error_free(keep_first ? second : first);
    return keep_first ? first : second;
}

void error_free(struct perfrig_error *error)
{
    if (!is_changeable(error))
        return;
    free(error->place);
    free(error->cause);
    free(error->remedy);
    free(error);
}
