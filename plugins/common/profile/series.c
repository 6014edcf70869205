/* A profile's life, and the series of each run's events. */
#include <linux/perf_event.h>

#include "common/profile/frames.h"
#include "common/try.h"
#include "lib/perf_format.h"

struct perfrig_error *profile_init(struct profile *profile, const struct perfrig_host *host,
                                   struct profile_settings settings)
{
    *profile = (struct profile){
        .host = host,
        .settings = settings,
        .shows_inlined = host->option_number(host, "inline"),
        .filter.keeps_other_symbols = settings.keeps_other_symbols,
        .gaps = PAIR_MAP_OF(struct profile_gap),
    };
    return profile_filter_init(&profile->filter, host);
}

void profile_clear(struct profile *profile)
{
    for (struct profile_series *series = profile->series; series; series = series->next) {
        series->samples = series->period = series->weight = series->truncated_weight = 0;
        series->filtered_out = series->members.without_deltas = 0;
        VEC_FOREACH (member, &series->members)
            member->total = 0;
        pair_map_free(&series->rows);
        pair_map_free(&series->nodes);
        histograms_free(&series->latencies);
    }
    buffer_free(&profile->shortcuts);
    pair_map_free(&profile->gaps);
    profile->totals = (struct perfrig_sample_totals){0};
}

void profile_free(struct profile *profile)
{
    profile_clear(profile);
    profile_filter_free(&profile->filter);
    names_free(&profile->row_names);
    map_free(&profile->series_by_name);
    VEC_FREE(&profile->series_of_event);
    pair_map_free(&profile->places);
    VEC_FREE(&profile->frames);
    VEC_FREE(&profile->locations);
    pending_stacks_free(&profile->pending);
    arena_free(&profile->arena);
}

/* Members that a leader's samples only read, and the event that reports mappings, take none. */
static bool takes_samples(const struct perfrig_sampled_event *event)
{
    const struct perfrig_attr *attr = event->attr;

    if (attr_has_mark(attr, MARK_TAKES_WAITS) || attr_has_mark(attr, MARK_SERVES_WAITS))
        return attr_has_mark(attr, MARK_TAKES_WAITS);
    return (attr->sample_period || event->leader_index == event->index) &&
           !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY);
}

/* NULL without memory. */
static void **slot_of(struct map *map, const char *first, const char *second, unsigned number)
{
    LOCAL_BUFFER(key);

    buffer_append(&key, first, strlen(first) + 1);
    buffer_append(&key, second, strlen(second) + 1);
    buffer_append(&key, &number, sizeof(number));
    return key.failed ? NULL : map_slot(map, key.data, key.length);
}

static struct profile_series *add_series(struct profile *profile, const char *workload,
                                         const struct perfrig_sampled_event *event,
                                         unsigned ordinal)
{
    struct arena *arena = &profile->arena;
    struct profile_series *series = ARENA_NEW(arena, struct profile_series),
                          *last = profile->last_series;

    if (!series)
        return NULL;
    *series = (struct profile_series){
        .name = arena_strdup(arena, event->name),
        .group = arena_strdup(arena, event->group),
        .workload = arena_strdup(arena, workload),
        .unit = event_unit(arena, event),
        .ordinal = ordinal,
        .index = last ? last->index + 1 : 0,
        .rows = PAIR_MAP_OF(struct profile_row),
        .nodes = PAIR_MAP_OF(struct profile_node),
    };
    if (!series->name || !series->group || !series->workload || !series->unit.name)
        return NULL;
    *(last ? &last->next : &profile->series) = profile->last_series = series;
    profile->has_several_workloads |= strcmp(workload, profile->series->workload) != 0;
    return series;
}

/*
 * An event that a hybrid CPU has on several PMUs is one event; twice on one PMU, it is two. So
 * `latest` has the series that each name on each PMU last got in this run. NULL without memory.
 */
static struct profile_series *series_for(struct profile *profile, struct map *latest,
                                         const char *workload,
                                         const struct perfrig_sampled_event *event)
{
    void **latest_slot = slot_of(latest, event->name, event->pmu, 0);
    struct profile_series *namesake = latest_slot ? *latest_slot : NULL;
    unsigned ordinal = namesake ? namesake->ordinal + 1 : 0;
    void **slot = slot_of(&profile->series_by_name, event->name, workload, ordinal);

    if (!latest_slot || !slot || !(*slot = *slot ?: add_series(profile, workload, event, ordinal)))
        return NULL;

    struct profile_series *series = *latest_slot = *slot;
    series->lacks_periods |= (event->attr->flags & PERFRIG_ATTR_FREQ) &&
                             !(event->attr->sample_type & PERFRIG_FIELD_PERIOD);
    series->has_waits =
        attr_has_mark(event->attr, MARK_TAKES_WAITS) || !strcmp(event->name, OFF_CPU_EVENT);
    if (namesake)
        namesake->has_namesakes = series->has_namesakes = true;
    VEC_FOREACH (member, &series->members)
        member->event = NULL;
    return series;
}

static struct perfrig_error *no_such_event(const struct profile *profile,
                                           const struct perfrig_recording *recording)
{
    LOCAL_BUFFER(remedy);

    for (size_t i = 0; i < recording->event_count; i++)
        if (takes_samples(recording->events[i]))
            buffer_printf(&remedy, "%s%s", remedy.length ? ", " : "the sampled events are ",
                          recording->events[i]->name);
    return profile->host->error(profile->host, PERFRIG_BAD_INPUT, buffer_text(&remedy),
                                "no sampled event is named %s", profile->filter.event);
}

struct perfrig_error *profile_begin(struct profile *profile, const struct perfrig_results *results)
{
    LOCAL_BUFFER(remedy);

    for (size_t i = 0; i < results->workload_count; i++) {
        if (profile_filter_takes_workload(&profile->filter, results->workloads[i]->label))
            return NULL;
        buffer_printf(&remedy, "%s%s", i ? ", " : "the workloads are ",
                      results->workloads[i]->label);
    }
    if (!profile->filter.workload)
        return NULL;
    return profile->host->error(profile->host, PERFRIG_BAD_INPUT, buffer_text(&remedy),
                                "no workload is named %s", profile->filter.workload);
}

struct perfrig_error *profile_begin_run(struct profile *profile, const struct perfrig_run *run,
                                        const struct perfrig_recording *recording)
{
    bool is_taken = profile_filter_takes_workload(&profile->filter, run->workload);
    const char *wanted = profile->filter.event;
    CLEANUP(map_free) struct map latest = {0};

    profile->is_for_terminal = profile->host->output->info(profile->host)->is_terminal;
    profile->series_of_event.count = 0;
    profile->recording = recording;
    profile->start_ns = 0;
    if (!recording || !recording->event_count)
        return NULL;
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct perfrig_sampled_event *event = recording->events[i];
        struct profile_series *series = NULL;

        if (profile->filter.has_span && takes_samples(event) &&
            !(event->attr->sample_type & PERFRIG_FIELD_TIME))
            return profile->host->error(
                profile->host, PERFRIG_BAD_INPUT, "record with times, as `perf record -T` does",
                "`from` and `to` cannot choose among samples of %s, which have no time",
                event->name);
        if (is_taken && (!wanted || (!strcmp(wanted, event->name) && takes_samples(event))))
            TRY_ALLOC(profile->host, series = series_for(profile, &latest, run->workload, event));
        TRY_ALLOC(profile->host, VEC_PUSH(NULL, &profile->series_of_event, series));
    }
    return profile->series || !is_taken ? NULL : no_such_event(profile, recording);
}
