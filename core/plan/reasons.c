#include "plan/reasons.h"

static bool has_name(const struct buffer *names, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = buffer_text(names); (at = strstr(at, name)); at++)
        if ((at == names->data || at[-1] == ' ') && (!at[length] || starts_with(at + length, ", ")))
            return true;
    return false;
}

struct perfrig_error *shared_reasons_add(struct shared_reasons *reasons,
                                         const struct plan_event *event, const char *reason)
{
    size_t index = 0;

    while (index < reasons->count && strcmp(reasons->items[index].reason, reason) != 0)
        index++;
    if (index == reasons->count)
        TRY_ALLOC(
            VEC_PUSH(NULL, reasons, (struct shared_reason){.reason = reason, .first = event}));

    /* An event can be in several groups. */
    struct shared_reason *shared = &reasons->items[index];
    if (!has_name(&shared->names, event->name))
        buffer_printf(&shared->names, "%s%s", shared->count++ ? ", " : "", event->name);
    TRY_ALLOC(!shared->names.failed);
    return NULL;
}

void shared_reasons_free(struct shared_reasons *reasons)
{
    VEC_FOREACH (shared, reasons)
        buffer_free(&shared->names);
    VEC_FREE(reasons);
}
