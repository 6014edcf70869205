#include "base/notices.h"

#include <string.h>

#include "lib/buffer.h"

/* An endless run must not grow without bound. */
#define MOST_KEPT 1000

/* False for a text that was told before, or a warning past the limit. */
static bool keep(struct notices *notices, const struct perfrig_error *notice)
{
    LOCAL_BUFFER(text);

    if (notice->place)
        buffer_printf(&text, "%s: ", notice->place);
    buffer_puts(&text, notice->cause);
    VEC_FOREACH (earlier, &notices->texts)
        if (!strcmp(*earlier, buffer_text(&text)))
            return false;
    if (notices->texts.count >= MOST_KEPT)
        return notice->status != PERFRIG_OK;

    const char *copy = text.failed ? NULL : arena_strdup(&notices->arena, text.data);
    if (!copy || !VEC_PUSH(&notices->arena, &notices->texts, copy)) {
        notices->status = PERFRIG_SYSTEM_ERROR;
        if (notices->show)
            notices->show(notices->context, error_no_memory());
    }
    return true;
}

void notices_fail(struct notices *notices, struct perfrig_error *error)
{
    if (!error)
        return;
    pthread_mutex_lock(&notices->lock);
    notices->status = MAX(notices->status, error->status);
    if (keep(notices, error) && notices->show)
        notices->show(notices->context, error);
    pthread_mutex_unlock(&notices->lock);
    error_free(error);
}

void notices_warn(struct notices *notices, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    notices_fail(notices, error_newv(PERFRIG_OK, format, args));
    va_end(args);
}

enum perfrig_status notices_status(struct notices *notices)
{
    pthread_mutex_lock(&notices->lock);
    enum perfrig_status status = notices->status;
    pthread_mutex_unlock(&notices->lock);
    return status;
}

void notices_free(struct notices *notices)
{
    arena_free(&notices->arena);
    notices->texts = (string_list){0};
}
