/* A profile's life, and the series of each run's events. */
#include <linux/perf_event.h>
#include <stdlib.h>

#include "common/profile.h"
#include "common/try.h"

struct perfrig_error *profile_init(struct profile *profile, const struct perfrig_host *host,
                                   struct profile_settings settings)
{
    *profile = (struct profile){
        .host = host,
        .settings = settings,
        .gaps = TALLY_OF(struct profile_gap),
    };
    return profile_filter_init(&profile->filter, host);
}

void profile_clear(struct profile *profile)
{
    for (struct profile_series *series = profile->series; series; series = series->next) {
        series->samples = series->weight = series->filtered_out = series->without_deltas = 0;
        for (size_t i = 0; i < series->member_count; i++)
            series->members[i].total = 0;
        tally_free(&series->rows);
        free(series->shortcuts);
        series->shortcuts = NULL;
        series->shortcut_count = 0;
        tally_free(&series->nodes);
        histograms_free(&series->latencies);
    }
    tally_free(&profile->gaps);
    profile->totals = (struct perfrig_sample_totals){0};
}

void profile_free(struct profile *profile)
{
    profile_clear(profile);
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
    tally_free(&profile->lines);
    text_free(&profile->backlog);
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

static bool add_members(struct profile_series *series, const struct perfrig_recording *recording,
                        const struct perfrig_sampled_event *sampled)
{
    if (!(sampled->attr->sample_type & PERFRIG_FIELD_READ) ||
        !(sampled->attr->read_format & PERF_FORMAT_GROUP))
        return true;
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct perfrig_sampled_event *event = recording->events[i];

        if (event->leader_index != sampled->leader_index)
            continue;

        struct profile_member *members =
            reallocarray(series->members, series->member_count + 1, sizeof(*members));
        if (!members)
            return false;
        series->members = members;

        struct profile_member *member = &members[series->member_count++];
        *member = (struct profile_member){strdup(event->name), strdup(unit_of(event)),
                                          scale_of(event), 0};
        if (!member->name || !member->unit)
            return false;
    }
    return true;
}

/* An event that a hybrid CPU has on several PMUs is one event; twice on one PMU, it is two. */
static unsigned twin_of(const struct perfrig_recording *recording,
                        const struct perfrig_sampled_event *event)
{
    unsigned twin = 0;

    for (size_t i = 0; i < event->index; i++) {
        const struct perfrig_sampled_event *other = recording->events[i];

        twin += !strcmp(other->name, event->name) && !strcmp(other->pmu, event->pmu);
    }
    return twin;
}

static struct profile_series *find_series(struct profile *profile, const char *workload,
                                          const struct perfrig_recording *recording,
                                          const struct perfrig_sampled_event *event)
{
    struct profile_series **link = &profile->series, *series;
    unsigned twin = twin_of(recording, event), index = 0;

    for (; (series = *link); link = &series->next, index++)
        if (series->twin == twin && !strcmp(series->name, event->name) &&
            !strcmp(series->workload, workload))
            return series;
    if (!(series = *link = malloc(sizeof(*series))))
        return NULL;
    *series = (struct profile_series){
        .name = strdup(event->name),
        .group = strdup(event->group),
        .workload = strdup(workload),
        .unit = strdup(unit_of(event)),
        .scale = scale_of(event),
        .twin = twin,
        .index = index,
        .nodes = TALLY_OF(struct profile_node),
    };
    if (!series->name || !series->group || !series->workload || !series->unit ||
        !add_members(series, recording, event))
        return NULL;
    series->rows.entry_size = sizeof(struct profile_row) + series->member_count * sizeof(uint64_t);
    return series;
}

/* Its place among the members of its group's series, which on a hybrid CPU may lack it. */
static size_t place_in_group(const struct profile *profile,
                             const struct perfrig_recording *recording,
                             const struct perfrig_sampled_event *event)
{
    size_t place = 0;

    for (size_t i = 0; i < event->index; i++)
        place += recording->events[i]->leader_index == event->leader_index;
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct profile_series *series = profile->events[i].series;

        if (series && series->member_count &&
            recording->events[i]->leader_index == event->leader_index &&
            (place >= series->member_count ||
             strcmp(series->members[place].name, event->name) != 0))
            return SIZE_MAX;
    }
    return place;
}

/* Members that a leader's samples only read, and the event that reports mappings, take none. */
static bool takes_samples(const struct perfrig_sampled_event *event)
{
    const struct perfrig_attr *attr = event->attr;

    return (attr->sample_period || event->leader_index == event->index) &&
           !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY);
}

static struct perfrig_error *no_such_event(const struct profile *profile,
                                           const struct perfrig_recording *recording)
{
    LOCAL_TEXT(remedy);

    for (size_t i = 0; i < recording->event_count; i++)
        if (takes_samples(recording->events[i]))
            text_printf(&remedy, "%s%s", remedy.length ? ", " : "the sampled events are ",
                        recording->events[i]->name);
    return profile->host->error(profile->host, PERFRIG_BAD_INPUT, text_string(&remedy),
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
    for (size_t i = 0; i < recording->event_count; i++)
        if (!wanted ||
            (!strcmp(wanted, recording->events[i]->name) && takes_samples(recording->events[i])))
            TRY_ALLOC(profile->host, profile->events[i].series = find_series(
                                         profile, workload, recording, recording->events[i]));
    for (size_t i = 0; i < recording->event_count; i++)
        profile->events[i].member = place_in_group(profile, recording, recording->events[i]);
    return profile->series ? NULL : no_such_event(profile, recording);
}

void profile_end_run(struct profile *profile, const struct perfrig_run *run)
{
    if (!run->samples)
        return;
    profile->totals.count += run->samples->count;
    profile->totals.lost += run->samples->lost;
    profile->totals.throttled += run->samples->throttled;
    profile->totals.unknown_records += run->samples->unknown_records;
}
