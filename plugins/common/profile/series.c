/* A profile's life, and the series of each run's events. */
#include <linux/perf_event.h>
#include <search.h>
#include <stdlib.h>

#include "common/profile/profile.h"
#include "common/try.h"

struct perfrig_error *profile_init(struct profile *profile, const struct perfrig_host *host,
                                   struct profile_settings settings)
{
    *profile = (struct profile){
        .host = host,
        .settings = settings,
        .gaps = PAIR_MAP_OF(struct profile_gap),
    };
    return profile_filter_init(&profile->filter, host);
}

void profile_clear(struct profile *profile)
{
    for (struct profile_series *series = profile->series; series; series = series->next) {
        series->samples = series->weight = series->filtered_out = series->without_deltas = 0;
        series->truncated_weight = 0;
        for (size_t i = 0; i < series->member_count; i++)
            series->members[i].total = 0;
        pair_map_free(&series->rows);
        pair_map_free(&series->nodes);
        histograms_free(&series->latencies);
    }
    buffer_free(&profile->shortcuts);
    pair_map_free(&profile->gaps);
    profile->totals = (struct perfrig_sample_totals){0};
}

static void leave_to_list(void *series)
{
    (void)series;
}

void profile_free(struct profile *profile)
{
    profile_clear(profile);
    tdestroy(profile->series_tree, leave_to_list);
    for (struct profile_series *series = profile->series, *next; series; series = next) {
        next = series->next;
        for (size_t i = 0; i < series->member_count; i++) {
            free(series->members[i].name);
            free(series->members[i].unit);
        }
        free(series->members);
        free(series->name);
        free(series->group);
        free(series->workload);
        free(series->unit);
        free(series);
    }
    profile_filter_free(&profile->filter);
    pair_map_free(&profile->lines);
    free(profile->events);
}

static double scale_of(const struct perfrig_sampled_event *event)
{
    return event->scale ? event->scale : 1;
}

/* perf.data files do not give the clocks' unit. */
static const char *unit_of(const struct perfrig_sampled_event *event)
{
    bool is_clock =
        event->attr->type == PERF_TYPE_SOFTWARE && event->attr->config <= PERF_COUNT_SW_TASK_CLOCK;

    return is_clock && !*event->unit ? "ns" : event->unit;
}

/* Members that a leader's samples only read, and the event that reports mappings, take none. */
static bool takes_samples(const struct perfrig_sampled_event *event)
{
    const struct perfrig_attr *attr = event->attr;

    return (attr->sample_period || event->leader_index == event->index) &&
           !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY);
}

static int compare_kinds(const struct perfrig_sampled_event *a,
                         const struct perfrig_sampled_event *b)
{
    return strcmp(a->name, b->name) ?: strcmp(a->pmu, b->pmu);
}

static int compare_events(const void *left, const void *right)
{
    const struct perfrig_sampled_event *const *a = left, *const *b = right;

    return compare_kinds(*a, *b) ?: compare_numbers((*a)->index, (*b)->index);
}

/* An event that a hybrid CPU has on several PMUs is one event; twice on one PMU, it is two. */
static bool number_namesakes(struct profile *profile, const struct perfrig_recording *recording)
{
    size_t count = recording->event_count;
    const struct perfrig_sampled_event **sorted = calloc(count, sizeof(*sorted));

    if (!sorted)
        return false;
    qsort(memcpy(sorted, recording->events, count * sizeof(*sorted)), count, sizeof(*sorted),
          compare_events);
    for (size_t i = 1; i < count; i++)
        if (!compare_kinds(sorted[i - 1], sorted[i]))
            profile->events[sorted[i]->index].ordinal =
                profile->events[sorted[i - 1]->index].ordinal + 1;
    free(sorted);
    return true;
}

/* Not from the attrs: a group of N events that may each sample would need N lists of N members. */
bool profile_meet_members(struct profile_series *series, const struct perfrig_sample *sample)
{
    if (!series->members && !series->rows.entries &&
        (sample->event->attr->read_format & PERF_FORMAT_GROUP)) {
        if (!(series->members = calloc(sample->value_count, sizeof(*series->members))))
            return false;
        series->member_count = sample->value_count;
        series->rows.entry_size += series->member_count * sizeof(uint64_t);
    }
    for (size_t i = 0; sample->value_count == series->member_count && i < sample->value_count;
         i++) {
        const struct perfrig_sampled_event *event = sample->values[i].event;
        struct profile_member *member = &series->members[i];

        if (!event || event == member->event)
            continue;
        if (!member->name) {
            member->scale = scale_of(event);
            if (!(member->unit = strdup(unit_of(event))) || !(member->name = strdup(event->name)))
                return false;
        }
        /* On a hybrid CPU, the group may have other members on another PMU. */
        if (!strcmp(member->name, event->name))
            member->event = event;
    }
    return true;
}

static int compare_series(const void *left, const void *right)
{
    const struct profile_series *a = left, *b = right;

    return strcmp(a->name, b->name) ?: strcmp(a->workload, b->workload) ?: compare_numbers(a->ordinal, b->ordinal);
}

static struct profile_series *find_series(const struct profile *profile, const char *workload,
                                          const char *name, unsigned ordinal)
{
    struct profile_series key = {
        .name = (char *)name, .workload = (char *)workload, .ordinal = ordinal};
    struct profile_series **found = tfind(&key, &profile->series_tree, compare_series);

    return found ? *found : NULL;
}

static struct profile_series *add_series(struct profile *profile, const char *workload,
                                         const struct perfrig_sampled_event *event)
{
    struct profile_series *series = malloc(sizeof(*series)), *last = profile->last_series;

    if (!series)
        return NULL;
    *series = (struct profile_series){
        .name = strdup(event->name),
        .group = strdup(event->group),
        .workload = strdup(workload),
        .unit = strdup(unit_of(event)),
        .scale = scale_of(event),
        .ordinal = profile->events[event->index].ordinal,
        .index = last ? last->index + 1 : 0,
        .rows = PAIR_MAP_OF(struct profile_row),
        .nodes = PAIR_MAP_OF(struct profile_node),
    };
    *(last ? &last->next : &profile->series) = profile->last_series = series;
    if (!series->name || !series->group || !series->workload || !series->unit ||
        !tsearch(series, &profile->series_tree, compare_series))
        return NULL;
    profile->has_several_workloads |= strcmp(workload, profile->series->workload) != 0;

    struct profile_series *first =
        series->ordinal ? find_series(profile, workload, event->name, 0) : NULL;
    if (first)
        first->has_namesakes = series->has_namesakes = true;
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

struct perfrig_error *profile_begin_run(struct profile *profile, const struct perfrig_run *run,
                                        const struct perfrig_recording *recording)
{
    const char *workload = profile->settings.joins_workloads ? "" : run->workload;
    const char *wanted = profile->filter.event;

    profile->is_for_terminal = profile->host->output->info(profile->host)->is_terminal;
    free(profile->events);
    profile->events = NULL;
    profile->event_count = 0;
    if (!recording || !recording->event_count)
        return NULL;
    TRY_ALLOC(profile->host,
              profile->events = calloc(recording->event_count, sizeof(*profile->events)));
    profile->event_count = recording->event_count;
    TRY_ALLOC(profile->host, number_namesakes(profile, recording));
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct perfrig_sampled_event *event = recording->events[i];
        struct profile_event *own = &profile->events[i];

        if (wanted && (strcmp(wanted, event->name) != 0 || !takes_samples(event)))
            continue;
        own->series = find_series(profile, workload, event->name, own->ordinal)
                          ?: add_series(profile, workload, event);
        TRY_ALLOC(profile->host, own->series);
        for (size_t member = 0; member < own->series->member_count; member++)
            own->series->members[member].event = NULL;
    }
    return profile->series ? NULL : no_such_event(profile, recording);
}

void profile_end_run(struct profile *profile, const struct perfrig_run *run)
{
    if (!run->samples)
        return;
    profile->totals.count += run->samples->count;
    profile->totals.lost += run->samples->lost;
    profile->totals.throttled += run->samples->throttled;
    profile->totals.truncated_stacks += run->samples->truncated_stacks;
    profile->totals.has_truncated_stacks = run->samples->has_truncated_stacks;
    profile->totals.unknown_records += run->samples->unknown_records;
}
