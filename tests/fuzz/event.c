/* The argument of -e: the text of each spec in it must parse again, to the same event. */
#include <string.h>

#include "job/job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_spec(struct arena *arena, const struct spec *spec)
{
    struct spec again;

    if (spec_parse(arena, spec->text, &again) || strcmp(again.body, spec->body) != 0 ||
        again.modifiers != spec->modifiers || again.precise != spec->precise)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    const char *events = text;
    struct job_request request = {.events = {&events, 1, 1}};
    struct job *job = NULL;

    if (text)
        error_free(job_load(&request, NULL, &job));
    if (!job)
        return 0;
    VEC_FOREACH (group, &job->groups)
        VEC_FOREACH (event, &group->events)
            VEC_FOREACH (spec, &event->alternatives)
                check_spec(&job->arena, spec);
    job_free(job);
    return 0;
}
