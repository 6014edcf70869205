#include "stream/run_profiles.h"

/* A job without groups replays. A flight recorder keeps only parts of a run. */
static bool may_sample_whole_runs(const struct job *job, const sink_list *sinks)
{
    bool samples = !job->groups.count;

    VEC_FOREACH (sink, sinks)
        if (sink->needs & PERFRIG_NEED_SNAPSHOTS)
            return false;
    VEC_FOREACH (group, &job->groups) {
        if (group->sampling && group->sampling->overwrite)
            return false;
        samples |= group->sampling != NULL;
    }
    return samples;
}

void run_profiles_choose(struct run_profiles *profiles, const struct job *job,
                         const sink_list *sinks)
{
    if (!may_sample_whole_runs(job, sinks))
        return;
    VEC_FOREACH (sink, sinks)
        profiles->are_wanted |= (sink->needs & PERFRIG_NEED_PROFILES) &&
                                (!job->spares_profiles || (sink->needs & PERFRIG_NEED_SYMBOLS));
    VEC_FOREACH (check, &job->checks)
        profiles->are_wanted |= !check->assertion && !job->spares_profiles;
}

static struct perfrig_error *locate(void *symbols, const struct perfrig_frame *frame,
                                    const struct perfrig_location **locations, size_t *count)
{
    return symbols_locations(symbols, frame, locations, count);
}

void run_profiles_begin(struct run_profiles *profiles, const struct perfrig_recording *recording)
{
    arena_free(&profiles->arena);
    profiles->tallies.locate = locate;
    profiles->tallies.context = profiles->symbols;
    tallies_begin(&profiles->tallies, profiles->are_wanted ? recording : NULL);
}

struct perfrig_error *run_profiles_add(struct run_profiles *profiles,
                                       const struct perfrig_sample *const *samples, size_t count)
{
    for (size_t i = 0; i < count && profiles->tallies.all.count; i++) {
        const struct perfrig_frame *frames;
        size_t depth;
        struct perfrig_error *error =
            symbols_stack(profiles->symbols, samples[i], &frames, &depth)
                ?: tallies_add(&profiles->tallies, samples[i], frames, depth);

        /* Half a profile would pass for a faster run. */
        if (error) {
            tallies_free(&profiles->tallies);
            return error;
        }
    }
    return NULL;
}

struct perfrig_error *run_profiles_end(struct run_profiles *profiles, struct perfrig_run *run)
{
    profile_list all = {0};

    TRY_ALLOC(tallies_finish(&profiles->tallies, &profiles->arena, &all));
    if (!all.count)
        return NULL;
    for (size_t i = 0; i < run->profile_count; i++)
        TRY_ALLOC(VEC_PUSH(&profiles->arena, &all, run->profiles[i]));
    run->profiles = all.items;
    run->profile_count = all.count;
    return NULL;
}

void run_profiles_free(struct run_profiles *profiles)
{
    tallies_free(&profiles->tallies);
    arena_free(&profiles->arena);
}
