#include "measure/sampling/recording.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "machine/tracing_data.h"
#include "symbols/symbols.h"

typedef VEC(const struct perfrig_sampled_event *) event_list;

static struct perfrig_error *collect_ids(const struct counters *counters,
                                         const struct plan_group *group, size_t member,
                                         struct perfrig_sampled_event *event)
{
    VEC(uint64_t) ids = {0};

    VEC_FOREACH (opened, &counters->groups) {
        uint64_t id = 0;

        if ((*opened)->group != group)
            continue;
        if (ioctl((*opened)->fds[member], PERF_EVENT_IOC_ID, &id))
            return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot get the id of %s", event->name);
        TRY_ALLOC(VEC_PUSH(counters->arena, &ids, id));
    }
    event->ids = ids.items;
    event->id_count = ids.count;
    return NULL;
}

/* A tracepoint that a backend makes has its number only once it is opened. */
static void take_tracepoint_id(const struct counters *counters, const struct plan_group *group,
                               size_t member, struct perfrig_attr *attr)
{
    VEC_FOREACH (opened, &counters->groups)
        if ((*opened)->group == group && (*opened)->attrs &&
            (*opened)->attrs[member].type == PERF_TYPE_TRACEPOINT)
            attr_copy_event(attr, &(*opened)->attrs[member]);
}

static struct perfrig_error *add_group(const struct counters *counters,
                                       const struct plan_group *group, event_list *events)
{
    uint32_t leader_index = (uint32_t)events->count;

    VEC_FOREACH (member, &group->members) {
        const struct perfrig_event *traits = &member->event->resolution.event;
        struct perfrig_sampled_event *event =
            ARENA_NEW(counters->arena, struct perfrig_sampled_event);
        struct perfrig_attr *attr = arena_copy(counters->arena, &member->attr, sizeof(*attr));

        TRY_ALLOC(event && attr);
        take_tracepoint_id(counters, group, (size_t)(member - group->members.items), attr);
        attr->size = perf_attr_size(attr);
        *event = (struct perfrig_sampled_event){.name = member->event->name,
                                                .group = group->job ? group->job->name : "",
                                                .unit = traits->unit,
                                                .pmu = member->source->instance,
                                                .scale = traits->scale * member->source->weight,
                                                .attr = attr,
                                                .index = (uint32_t)events->count,
                                                .leader_index = leader_index};
        if (attr_has_mark(attr, MARK_SERVES_WAITS))
            TRY_ALLOC(event->name =
                          arena_printf(counters->arena, "%s-%s", event->name,
                                       attr->type == PERF_TYPE_TRACEPOINT ? "wake-ups" : "stacks"));
        TRY(collect_ids(counters, group, (size_t)(member - group->members.items), event));
        TRY_ALLOC(VEC_PUSH(counters->arena, events, event));
    }
    return NULL;
}

static struct perfrig_error *add_tracing_data(const struct counters *counters,
                                              struct perfrig_recording *recording)
{
    LOCAL_BUFFER(data);
    const struct perfrig_attr **attrs =
        ARENA_ARRAY(counters->arena, const struct perfrig_attr *, recording->event_count);

    TRY_ALLOC(attrs);
    for (size_t i = 0; i < recording->event_count; i++)
        attrs[i] = recording->events[i]->attr;
    TRY(machine_tracing_data(counters->plan->machine, attrs, recording->event_count, &data));
    recording->tracing_data_size = data.length;
    if (data.length)
        TRY_ALLOC(recording->tracing_data = arena_copy(counters->arena, data.data, data.length));
    return NULL;
}

static struct perfrig_error *add_kernel_build_id(struct arena *arena,
                                                 struct perfrig_recording *recording)
{
    struct perfrig_build_id *id = ARENA_NEW(arena, struct perfrig_build_id);

    TRY_ALLOC(id && (recording->build_ids = arena_copy(arena, &id, sizeof(id))));
    TRY(symbols_running_kernel(id));
    recording->build_id_count = id->length > 0;
    return NULL;
}

struct perfrig_error *recording_describe(const struct counters *counters,
                                         struct perfrig_recording *recording)
{
    event_list events = {0};

    VEC_FOREACH (group, &counters->plan->groups)
        if ((*group)->roles & (ROLE_SAMPLE | ROLE_SIDE_BAND))
            TRY(add_group(counters, *group, &events));
    *recording = (struct perfrig_recording){.events = events.items, .event_count = events.count};
    return add_tracing_data(counters, recording) ?: add_kernel_build_id(counters->arena, recording);
}
