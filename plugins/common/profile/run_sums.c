#include "common/profile/run_sums.h"

#include "common/try.h"

typedef VEC(const struct perfrig_run *) run_list;

static struct perfrig_error *locate(void *sums, const struct perfrig_frame *frame,
                                    const struct perfrig_location **locations, size_t *count)
{
    const struct perfrig_host *host = ((struct run_sums *)sums)->filter->host;

    return host->symbols->locations(host, frame, locations, count);
}

void run_sums_init(struct run_sums *sums, struct profile *filter)
{
    sums->filter = filter;
    sums->tallies.locate = filter->shows_inlined ? locate : NULL;
    sums->tallies.context = sums;
}

struct perfrig_error *run_sums_begin_run(struct run_sums *sums, const struct perfrig_run *run,
                                         const struct perfrig_recording *recording)
{
    tallies_begin(&sums->tallies, recording);
    return profile_begin_run(sums->filter, run, recording);
}

struct perfrig_error *run_sums_add(struct run_sums *sums,
                                   const struct perfrig_sample *const *samples, size_t count)
{
    const struct perfrig_host *host = sums->filter->host;

    for (size_t i = 0; i < count; i++) {
        const struct perfrig_frame *frames;
        struct profile_series *series;
        struct perfrig_frame leaf;
        size_t depth;

        TRY(profile_add_one(sums->filter, samples[i], &series, &leaf));
        if (series)
            TRY(host->symbols->stack(host, samples[i], &frames, &depth)
                    ?: tallies_add(&sums->tallies, samples[i], frames, depth));
    }
    return NULL;
}

struct perfrig_error *run_sums_end_run(struct run_sums *sums, const struct perfrig_run *run)
{
    const struct perfrig_host *host = sums->filter->host;
    struct perfrig_run *kept = ARENA_NEW(&sums->arena, struct perfrig_run);
    void **slot = map_slot(&sums->runs, run->workload, strlen(run->workload));
    profile_list profiles = {0};

    TRY_ALLOC(host, kept && slot && (*slot = *slot ?: ARENA_NEW(&sums->arena, run_list)));
    TRY_ALLOC(host, tallies_finish(&sums->tallies, &sums->arena, &profiles));
    *kept = (struct perfrig_run){.repeat = run->repeat,
                                 .flags = run->flags,
                                 .profiles = profiles.items,
                                 .profile_count = profiles.count};
    if (run->samples)
        TRY_ALLOC(host,
                  kept->samples = arena_copy(&sums->arena, run->samples, sizeof(*run->samples)));
    TRY_ALLOC(host, VEC_PUSH(&sums->arena, (run_list *)*slot, kept));
    return profile_end_run(sums->filter, run);
}

void run_sums_free(struct run_sums *sums)
{
    tallies_free(&sums->tallies);
    map_free(&sums->runs);
    arena_free(&sums->arena);
}

struct perfrig_workload run_sums_workload(const struct run_sums *sums,
                                          const struct perfrig_workload *workload)
{
    const run_list *runs = map_get(&sums->runs, workload->label, strlen(workload->label));

    if (!runs)
        return *workload;
    return (struct perfrig_workload){
        .label = workload->label, .runs = runs->items, .run_count = runs->count};
}
