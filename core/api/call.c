#include "api/call.h"

#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

locale_t c_locale_enter(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);

    return plain ? uselocale(plain) : NULL;
}

void c_locale_leave(locale_t *callers)
{
    if (*callers)
        freelocale(uselocale(*callers));
}

/* The thread that held it does not exist in the child. */
static void release_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, release_in_child);
}

void plugins_lock(void)
{
    pthread_mutex_lock(&lock);
}

void plugins_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void keep_worst(void *context, const struct perfrig_error *notice)
{
    struct perfrig_error **worst = context;

    if (notice->status == PERFRIG_OK)
        return;

    struct perfrig_error *copy =
        error_at(error_new(notice->status, "%s", notice->cause), notice->place);
    if (notice->remedy)
        error_remedy(copy, "%s", notice->remedy);
    *worst = error_worst(*worst, copy);
}

struct perfrig_error *without_results(struct perfrig_error *error)
{
    static const char promise[] = "the results hold ";

    if (!error || !error->remedy || !starts_with(error->remedy, promise))
        return error;
    return error_remedy(error, "`perfrig report FILE -o perfdata:NEW` keeps %s",
                        error->remedy + strlen(promise));
}

struct perfrig_error *copy_strings(struct arena *arena, const char *const *words,
                                   string_list *copies)
{
    for (; words && *words; words++) {
        const char *copy = arena_strdup(arena, *words);

        TRY_ALLOC(copy && VEC_PUSH(arena, copies, copy));
    }
    return NULL;
}
