/* Stored results, for a program. */
#include <perfrig/perfrig.h>

#include "api/call.h"
#include "replay/replay.h"

struct loaded {
    struct perfrig_results results;
    struct arena arena;
    struct notices notices;
    struct perfrig_error *worst;
    struct replay *replay;
};

/* These two are what was found, and the results tell of them. */
static void keep_failures_to_load(void *context, const struct perfrig_error *notice)
{
    if (notice->status != PERFRIG_CHECK_FAILED && notice->status != PERFRIG_WORKLOAD_FAILED)
        keep_worst(context, notice);
}

static struct perfrig_error *load(struct loaded *loaded, const char *path,
                                  const char *const *settings)
{
    struct replay_request request = {.kind = REPLAY_REPORT, .notices = &loaded->notices};

    if (!path)
        return error_new(PERFRIG_BAD_INPUT, "the path of the results is NULL");
    TRY(copy_strings(&loaded->arena, (const char *[]){path, NULL}, &request.paths));
    TRY(copy_strings(&loaded->arena, settings, &request.job.settings));
    TRY(replay_open(&request, &loaded->replay));
    TRY(replay_run(loaded->replay));
    loaded->results = *replay_results(loaded->replay);
    return NULL;
}

struct perfrig_error *perfrig_results_load(const char *path, const char *const *settings,
                                           const struct perfrig_results **results)
{
    CLEANUP(c_locale_leave) locale_t callers = c_locale_enter();
    struct loaded *loaded;

    *results = NULL;
    TRY_ALLOC(callers && (loaded = malloc(sizeof(*loaded))));
    *loaded = (struct loaded){.notices = NOTICES_INIT};
    loaded->notices.show = keep_failures_to_load;
    loaded->notices.context = &loaded->worst;

    struct perfrig_error *error = load(loaded, path, settings);
    error = without_results(error_worst(error, loaded->worst));
    loaded->worst = NULL;
    if (error)
        perfrig_results_free(&loaded->results);
    else
        *results = &loaded->results;
    return error;
}

void perfrig_results_free(const struct perfrig_results *results)
{
    if (!results)
        return;

    struct loaded *loaded = CONTAINER_OF(results, struct loaded, results);
    replay_close(loaded->replay);
    error_free(loaded->worst);
    notices_free(&loaded->notices);
    arena_free(&loaded->arena);
    free(loaded);
}
