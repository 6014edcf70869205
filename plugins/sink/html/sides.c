#include "sides.h"

#include "common/try.h"

typedef VEC(const struct perfrig_run *) run_list;

static struct perfrig_error *locate(void *sides, const struct perfrig_frame *frame,
                                    const struct perfrig_location **locations, size_t *count)
{
    const struct perfrig_host *host = ((struct sides *)sides)->filter.host;

    return host->symbols->locations(host, frame, locations, count);
}

struct perfrig_error *sides_begin(struct sides *sides, const struct perfrig_host *host,
                                  const struct perfrig_results *results)
{
    if (!results->compares_recordings)
        return NULL;
    sides->is_open = true;
    TRY(profile_init(&sides->filter, host, (struct profile_settings){0}));
    /* It chooses among the new workloads, and must not hide their baselines. */
    sides->filter.filter.workload = NULL;
    sides->tallies.locate = sides->filter.shows_inlined ? locate : NULL;
    sides->tallies.context = sides;
    return NULL;
}

struct perfrig_error *sides_begin_run(struct sides *sides, const struct perfrig_run *run,
                                      const struct perfrig_recording *recording)
{
    if (!sides->is_open)
        return NULL;
    tallies_begin(&sides->tallies, recording);
    return profile_begin_run(&sides->filter, run, recording);
}

struct perfrig_error *sides_add(struct sides *sides, const struct perfrig_sample *const *samples,
                                size_t count)
{
    const struct perfrig_host *host = sides->filter.host;

    for (size_t i = 0; sides->is_open && i < count; i++) {
        const struct perfrig_frame *frames;
        struct profile_series *series;
        struct perfrig_frame leaf;
        size_t depth;

        TRY(profile_add_one(&sides->filter, samples[i], &series, &leaf));
        if (series)
            TRY(host->symbols->stack(host, samples[i], &frames, &depth)
                    ?: tallies_add(&sides->tallies, samples[i], frames, depth));
    }
    return NULL;
}

struct perfrig_error *sides_end_run(struct sides *sides, const struct perfrig_run *run)
{
    if (!sides->is_open)
        return NULL;

    const struct perfrig_host *host = sides->filter.host;
    struct perfrig_run *kept = ARENA_NEW(&sides->arena, struct perfrig_run);
    void **slot = map_slot(&sides->runs, run->workload, strlen(run->workload));
    profile_list profiles = {0};

    TRY_ALLOC(host, kept && slot && (*slot = *slot ?: ARENA_NEW(&sides->arena, run_list)));
    TRY_ALLOC(host, tallies_finish(&sides->tallies, &sides->arena, &profiles));
    *kept = (struct perfrig_run){.repeat = run->repeat,
                                 .flags = run->flags,
                                 .profiles = profiles.items,
                                 .profile_count = profiles.count};
    if (run->samples)
        TRY_ALLOC(host,
                  kept->samples = arena_copy(&sides->arena, run->samples, sizeof(*run->samples)));
    TRY_ALLOC(host, VEC_PUSH(&sides->arena, (run_list *)*slot, kept));
    return profile_end_run(&sides->filter, run);
}

void sides_free(struct sides *sides)
{
    if (sides->is_open)
        profile_free(&sides->filter);
    tallies_free(&sides->tallies);
    map_free(&sides->runs);
    arena_free(&sides->arena);
}

struct perfrig_workload sides_workload(const struct sides *sides,
                                       const struct perfrig_workload *workload)
{
    const run_list *runs = map_get(&sides->runs, workload->label, strlen(workload->label));

    if (!runs)
        return *workload;
    return (struct perfrig_workload){
        .label = workload->label, .runs = runs->items, .run_count = runs->count};
}
