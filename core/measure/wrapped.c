#include "measure/wrapped.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "lib/file.h"
#include "lib/profile/tally.h"

/* Exact counts hardly vary, so more of their profiles would only fill the results. */
#define PROFILED_REPEATS 3
/* A simulator may miscount a few instructions around a fork; more means that functions are missing.
 */
#define MOST_MISMATCH 0.01

struct wrapping {
    struct runner *runner;
    struct run *run;
    const struct backend *backend;
    VEC(const struct plan_event *) events;
    VEC(uint64_t) cookies;
    struct perfrig_pass pass;
    struct tally *tallies; /* one for each cookie, or NULL */
};

static void free_tallies(struct wrapping *wrapping)
{
    for (size_t i = 0; wrapping->tallies && i < wrapping->cookies.count; i++)
        tally_free(&wrapping->tallies[i]);
    wrapping->tallies = NULL;
}

static void add_function(void *context, size_t index, const char *symbol, const char *library,
                         uint64_t value)
{
    struct wrapping *wrapping = context;

    if (index < wrapping->cookies.count)
        tally_add_count(&wrapping->tallies[index], symbol, library ?: "", value);
}

static struct perfrig_error *start_tallies(struct wrapping *wrapping)
{
    free_tallies(wrapping);
    if (!wrapping->pass.add_function)
        return NULL;
    TRY_ALLOC(wrapping->tallies =
                  ARENA_ARRAY(&wrapping->run->arena, struct tally, wrapping->cookies.count));
    for (size_t i = 0; i < wrapping->cookies.count; i++)
        tally_init(&wrapping->tallies[i], "", "", 1);
    return NULL;
}

static struct perfrig_error *add_profile(struct run *run, const struct perfrig_count *count,
                                         struct tally *tally, uint64_t value)
{
    profile_list all = {0};

    TRY_ALLOC(!tally->failed);
    if (count->reason ||
        fabs((double)tally->profile.period - (double)value) > MOST_MISMATCH * (double)value)
        return NULL;
    tally->profile.event = count->name;
    tally->profile.unit = count->unit;
    tally->profile.scale = value ? count->value / (double)value : 1;
    tally->profile.flags = PERFRIG_PROFILE_EXACT;
    for (size_t i = 0; i < run->result.profile_count; i++) {
        if (!strcmp(run->result.profiles[i]->event, count->name))
            return NULL;
        TRY_ALLOC(VEC_PUSH(&run->arena, &all, run->result.profiles[i]));
    }

    const struct perfrig_profile *profile = tally_finish(tally, &run->arena);
    TRY_ALLOC(profile && VEC_PUSH(&run->arena, &all, profile));
    run->result.profiles = all.items;
    run->result.profile_count = all.count;
    return NULL;
}

static struct perfrig_error *gather(struct wrapping *wrapping)
{
    struct arena *arena = &wrapping->run->arena;

    VEC_FOREACH (event, &wrapping->run->plan->events) {
        if (!plan_event_is(*event, PERFRIG_EVENT_WRAPPED) ||
            (*event)->resolution.backend != wrapping->backend)
            continue;
        TRY_ALLOC(VEC_PUSH(arena, &wrapping->events, *event));
        VEC_FOREACH (source, &(*event)->resolution.sources)
            TRY_ALLOC(VEC_PUSH(arena, &wrapping->cookies, source->cookie));
    }
    wrapping->pass.cookies = wrapping->cookies.items;
    wrapping->pass.cookie_count = wrapping->cookies.count;
    return NULL;
}

static struct perfrig_error *add_counts(struct wrapping *wrapping, const uint64_t *values,
                                        const char *failure)
{
    struct run *run = wrapping->run;
    size_t next = 0;

    VEC_FOREACH (event, &wrapping->events) {
        struct perfrig_count *count = count_for_event(*event, "total", &run->arena);
        VEC(const struct counter_totals *) parts = {0};

        TRY_ALLOC(count && VEC_PUSH(&run->arena, &run->counts[(*event)->index], count));
        VEC_FOREACH (source, &(*event)->resolution.sources) {
            struct counter_totals *totals = ARENA_NEW(&run->arena, struct counter_totals);

            TRY_ALLOC(totals && VEC_PUSH(&run->arena, &parts, totals));
            *totals = (struct counter_totals){.event = *event,
                                              .source = source,
                                              .failure = failure,
                                              .open.value = values[next++]};
            counter_totals_end_interval(totals);
        }
        counter_totals_sum(parts.items, parts.count, SPAN_RUN, count);
        if (!count->reason)
            count->status = PERFRIG_SIMULATED;
        if (wrapping->tallies && parts.count == 1 && plan_event_has(*event, PERFRIG_EVENT_EXACT))
            TRY(add_profile(run, count, &wrapping->tallies[next - 1], values[next - 1]));
    }
    return NULL;
}

/* The workload has had its say in the first pass; only a failure is worth hearing of again. */
static struct perfrig_error *run_wrapped(struct wrapping *wrapping, uint64_t *values)
{
    const struct backend *backend = wrapping->backend;
    struct run *run = wrapping->run;
    CLEANUP(child_close) struct child child = {0};
    struct launch launch = run->workload->main;

    TRY_ALLOC(launch.title =
                  arena_printf(&run->arena, "%s, under %s,", launch.title, backend->name));
    if (launch.account && chown(wrapping->pass.folder, launch.account->uid, launch.account->gid))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot hand over %s",
                           wrapping->pass.folder);
    TRY(backend->calls.wrap(backend->self, &wrapping->pass, &launch.argv));
    launch.is_quiet = true;
    TRY(child_run(&child, &launch, &wrapping->runner->input));
    if (wrapping->runner->input.is_stopped)
        return NULL;
    return backend->calls.unwrap(backend->self, &wrapping->pass, values);
}

static struct perfrig_error *run_in_new_folder(struct wrapping *wrapping, uint64_t *values)
{
    char *folder = arena_printf(&wrapping->run->arena, "%s/perfrig-XXXXXX",
                                secure_getenv("TMPDIR") ?: P_tmpdir);

    TRY(start_tallies(wrapping));
    TRY(runner_prepare(wrapping->runner, wrapping->run->workload));
    if (wrapping->runner->input.is_stopped)
        return NULL;
    TRY_ALLOC(folder);
    if (!mkdtemp(folder))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot make a folder like %s", folder);
    wrapping->pass.folder = folder;

    struct perfrig_error *error = run_wrapped(wrapping, values);
    file_remove_tree(folder);
    return error;
}

struct perfrig_error *wrapped_measure(struct runner *runner, struct run *run,
                                      const struct backend *backend, bool wants_profiles)
{
    uint32_t wants_retry = 0;
    CLEANUP(free_tallies)
    struct wrapping wrapping = {
        .runner = runner,
        .run = run,
        .backend = backend,
        .pass = {.argv = run->workload->main.argv, .wants_retry = &wants_retry}};
    const char *failure = NULL;

    if (wants_profiles && run->result.repeat < PROFILED_REPEATS) {
        wrapping.pass.add_function = add_function;
        wrapping.pass.context = &wrapping;
    }
    TRY(gather(&wrapping));
    uint64_t *values = ARENA_ARRAY(&run->arena, uint64_t, wrapping.cookies.count);
    TRY_ALLOC(values);

    struct perfrig_error *error = run_in_new_folder(&wrapping, values);
    if (!error && wants_retry) {
        wrapping.pass.wants_retry = NULL;
        wrapping.pass.is_retry = 1;
        error = run_in_new_folder(&wrapping, values);
    }
    if (runner->input.is_stopped) {
        run->result.flags |= PERFRIG_RUN_INTERRUPTED;
        failure = "its pass was interrupted";
    }
    if (error) {
        failure = arena_strdup(&run->arena, error->cause);
        if (error->status == PERFRIG_WORKLOAD_FAILED)
            run_fail(run, error);
        else if (error->status == PERFRIG_SYSTEM_ERROR)
            return error;
        else
            error_free(error);
        TRY_ALLOC(failure);
    }
    return add_counts(&wrapping, values, failure);
}
