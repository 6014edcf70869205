/* Splits a job's group into the groups that the kernel can hold. */
#include <string.h>

#include "plan/steps.h"

struct split {
    struct planner *planner;
    VEC(struct plan_group *) groups;
};

static enum plan_reach widest_reach(const struct plan *plan, const struct plan_event *event)
{
    if (event->is_machine_wide || plan->job->run.target == TARGET_SYSTEM)
        return REACH_CPUS;
    return plan->job->run.target == TARGET_CGROUP ? REACH_CGROUP : REACH_TASK;
}

static struct perfrig_error *add_member(struct planner *planner, struct plan_group *group,
                                        const struct plan_event *event,
                                        const struct perfrig_source *source)
{
    TRY_ALLOC(VEC_PUSH(&planner->arena, &group->members,
                       (struct plan_member){.event = event, .source = source}));
    return NULL;
}

/*
 * Into the first group on the same PMU and CPUs. An event's second counter on one PMU goes into a
 * second group: some PMUs have fewer counters than an event has parts, and must take turns.
 */
static struct perfrig_error *place(struct split *split, const struct plan_event *event,
                                   const struct perfrig_source *source, const struct cpuset *cpus)
{
    struct planner *planner = split->planner;
    bool uses_counters = !plan_event_has(event, PERFRIG_EVENT_ANY_GROUP);
    enum plan_reach reach = widest_reach(&planner->plan, event);

    VEC_FOREACH (item, &split->groups) {
        struct plan_group *group = *item;

        if (group->reach == reach && group->uses_counters == uses_counters &&
            !plan_event_has(event, PERFRIG_EVENT_NO_GROUP) &&
            (!uses_counters || !strcmp(group->instance, source->instance)) &&
            cpuset_equal(&group->cpus, cpus) && !plan_group_has_event(group, event))
            return add_member(planner, group, event, source);
    }

    struct plan_group *group = ARENA_NEW(&planner->arena, struct plan_group);
    TRY_ALLOC(group && VEC_PUSH(&planner->arena, &split->groups, group) &&
              VEC_PUSH(&planner->arena, &planner->plan.groups, group));
    *group = (struct plan_group){.job = event->group,
                                 .instance = source->instance,
                                 .reach = reach,
                                 .cpus = *cpus,
                                 .roles = ROLE_COUNT,
                                 .uses_counters = uses_counters,
                                 .pass = event->pass};
    return add_member(planner, group, event, source);
}

/*
 * An event that needs no counter joins the core PMU's group, so as to cover the same time. On a
 * hybrid CPU it joins each core PMU's, which share no CPU, so that nothing is counted twice.
 * Leaves in `cpus` those on which it must be counted by itself.
 */
static struct perfrig_error *join_core_groups(struct split *split, const struct plan_event *event,
                                              const struct perfrig_source *source,
                                              struct cpuset *cpus)
{
    struct cpuset taken = {0}, rest = {0};
    bool may_miss_a_kind = false;

    VEC_FOREACH (item, &split->groups) {
        struct plan_group *group = *item;
        struct cpuset shared = taken;

        cpuset_intersect(&shared, &group->cpus);
        if (!group->uses_counters || group->reach != widest_reach(&split->planner->plan, event) ||
            plan_event_has(group->members.items[0].event, PERFRIG_EVENT_NO_TASK) ||
            cpuset_count(&shared))
            continue;
        TRY(add_member(split->planner, group, event, source));
        CPUSET_FOREACH (cpu, &group->cpus)
            cpuset_add(&taken, cpu);
        may_miss_a_kind |= plan_event_has(group->members.items[0].event, PERFRIG_EVENT_PER_KIND);
    }
    CPUSET_FOREACH (cpu, cpus)
        if (!cpuset_has(&taken, cpu))
            cpuset_add(&rest, cpu);
    /* A group that names one kind of core, or samples, is meant to cover no more. */
    if (cpuset_count(&taken))
        *cpus = may_miss_a_kind && !event->group->sampling ? rest : (struct cpuset){0};
    return NULL;
}

/* A counter of an earlier event that counts just what this source would. */
static struct plan_member *find_same_counter(const struct planner *planner,
                                             const struct plan_event *event,
                                             const struct perfrig_source *source)
{
    VEC_FOREACH (group, &planner->plan.groups) {
        /* Events of one group cover the same time, which another group's counters need not. */
        if (!(*group)->job || (*group)->job->sampling ||
            ((*group)->job != event->group && event->group->events.count > 1))
            continue;
        VEC_FOREACH (member, &(*group)->members) {
            const struct perfrig_resolution *other = &member->event->resolution;

            if (!member->sum && member->event->job &&
                member->event->attr_flags == event->attr_flags &&
                other->backend == event->resolution.backend &&
                other->event.scale * member->source->weight ==
                    event->resolution.event.scale * source->weight &&
                !strcmp(member->source->instance, source->instance) &&
                !memcmp(&member->source->attr, &source->attr, sizeof(source->attr)))
                return member;
        }
    }
    return NULL;
}

/*
 * A machine-wide event whose parts are all counted already, as reads and writes are for their
 * total, is added up from those. Counters of its own would make all of them take turns, and
 * disagree.
 */
static bool take_as_sum(const struct planner *planner, const struct plan_event *event)
{
    struct plan_member *first = NULL, *member;

    if (!plan_event_has(event, PERFRIG_EVENT_NO_TASK) ||
        plan_event_has(event, PERFRIG_EVENT_GAUGE | PERFRIG_EVENT_HOOKED) ||
        event->resolution.sources.count < 2 || event->group->sampling || event->group->pinned)
        return false;
    VEC_FOREACH (source, &event->resolution.sources) {
        member = find_same_counter(planner, event, source);
        first = first ?: member;
        if (!member || member->event->pass != first->event->pass)
            return false;
    }
    VEC_FOREACH (source, &event->resolution.sources)
        if ((member = find_same_counter(planner, event, source)))
            member->sum = event;
    if (first)
        ((struct plan_event *)event)->pass = first->event->pass;
    return true;
}

static struct perfrig_error *place_event(struct split *split, const struct plan_event *event)
{
    if (take_as_sum(split->planner, event))
        return NULL;
    VEC_FOREACH (source, &event->resolution.sources) {
        struct cpuset cpus;
        bool per_socket;
        bool serves_waits = attr_has_mark(&source->attr, MARK_SERVES_WAITS);

        if (serves_waits &&
            (!plan_event_samples(event) || (event->attr_flags & PERFRIG_ATTR_EXCLUDE_KERNEL)))
            continue;
        TRY(plan_source_cpus(&split->planner->plan, event, source, &cpus, &per_socket));
        if (plan_event_has(event, PERFRIG_EVENT_ANY_GROUP) && !serves_waits && !per_socket &&
            !source->cpus)
            TRY(join_core_groups(split, event, source, &cpus));
        if (cpuset_count(&cpus))
            TRY(place(split, event, source, &cpus));
    }
    return NULL;
}

static int compare_written_order(const void *a, const void *b)
{
    const struct job_event *first = ((const struct plan_member *)a)->event->job;
    const struct job_event *second = ((const struct plan_member *)b)->event->job;

    return (first > second) - (first < second);
}

static void move_to_front(struct plan_group *group, struct plan_member *member)
{
    struct plan_member moved = *member;

    memmove(group->members.items + 1, group->members.items,
            (size_t)(member - group->members.items) * sizeof(moved));
    group->members.items[0] = moved;
}

static struct perfrig_error *add_leader(struct planner *planner, struct plan_group *group,
                                        const struct plan_event *follower, const char *text)
{
    struct plan_event *event = ARENA_NEW(&planner->arena, struct plan_event);

    TRY_ALLOC(event && (event->name = arena_strdup(&planner->arena, text)));
    event->group = group->job;
    event->measured = event->name;
    event->purpose = "its PMU needs it to lead the group";
    event->attr_flags = follower->attr_flags;
    TRY(spec_parse(&planner->arena, event->name, &event->spec));
    TRY(route_event(planner, event));

    VEC_FOREACH (source, &event->resolution.sources) {
        if (strcmp(source->instance, group->instance) != 0)
            continue;
        VEC_FOREACH (member, &group->members) {
            if (member->source->attr.type == source->attr.type &&
                member->source->attr.config == source->attr.config) {
                move_to_front(group, member);
                return NULL;
            }
        }
        TRY(add_member(planner, group, event, source));
        move_to_front(group, &group->members.items[group->members.count - 1]);
        return NULL;
    }
    return error_new(PERFRIG_UNAVAILABLE, "it must follow %s, which %s lacks", text,
                     group->instance);
}

/* Lets the backend of the group's hardware events name a leader. */
static struct perfrig_error *ask_for_leader(struct planner *planner, struct plan_group *group,
                                            const struct plan_event **misfit)
{
    const struct perfrig_attr **attrs =
        ARENA_ARRAY(&planner->arena, const struct perfrig_attr *, group->members.count);
    const struct plan_event *asker = NULL;
    const char *leader = NULL;

    TRY_ALLOC(attrs);
    VEC_FOREACH (member, &group->members) {
        attrs[member - group->members.items] = &member->attr;
        if (!asker && member->event->resolution.backend->calls.group_leader &&
            !plan_event_has(member->event, PERFRIG_EVENT_ANY_GROUP))
            asker = member->event;
    }
    if (!asker)
        return NULL;

    const struct backend *backend = asker->resolution.backend;
    const struct perfrig_group view = {group->instance, attrs, group->members.count};
    struct perfrig_error *error = backend->calls.group_leader(backend->self, &view, &leader);
    if (!error && leader)
        error = add_leader(planner, group, asker, leader);
    *misfit = error ? asker : NULL;
    return error;
}

static bool has_sampler(const struct plan_group *group)
{
    VEC_FOREACH (member, &group->members)
        if (plan_event_samples(member->event))
            return true;
    return false;
}

static struct perfrig_error *fill_attrs(struct planner *planner, struct plan_group *group)
{
    attrs_for_counting(&planner->plan, group);
    return has_sampler(group) ? attrs_for_sampling(planner, group) : NULL;
}

/* For a sampling group that will not run all the time or everywhere. */
static struct perfrig_error *add_counting_copy(struct planner *planner, struct plan_group copy)
{
    struct arena *arena = &planner->arena;
    struct plan_group *group = arena_copy(arena, &copy, sizeof(copy));

    TRY_ALLOC(group && VEC_PUSH(arena, &planner->plan.groups, group));
    TRY_ALLOC(group->members.items = arena_copy(arena, copy.members.items,
                                                copy.members.count * sizeof(struct plan_member)));
    group->members.capacity = copy.members.count;
    group->purpose = "it counts while its sampling group may not";
    attrs_for_counting(&planner->plan, group);
    return NULL;
}

static struct perfrig_error *finish_group(struct planner *planner, struct plan_group *group,
                                          bool is_sampled, const struct plan_event **misfit)
{
    struct plan_group blank = *group;

    qsort(group->members.items, group->members.count, sizeof(struct plan_member),
          compare_written_order);
    if (is_sampled && !has_sampler(group)) {
        *misfit = group->members.items[0].event;
        return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                      "the kernel cannot hold it in one group with the event that "
                                      "takes the samples"),
                            "move it to a group that only counts");
    }
    /* The backend is shown finished attrs; they are made again for the order that it leaves. */
    TRY(fill_attrs(planner, group));
    TRY(ask_for_leader(planner, group, misfit));
    blank.members = group->members;
    *group = blank;
    TRY(fill_attrs(planner, group));
    return group->roles & ROLE_COUNT ? NULL : add_counting_copy(planner, blank);
}

struct perfrig_error *split_group(struct planner *planner, const struct job_group *job,
                                  const struct plan_event **misfit)
{
    struct split split = {.planner = planner};
    bool is_sampled = false;

    for (int any_group = 0; any_group <= 1; any_group++) {
        VEC_FOREACH (event, &planner->plan.events) {
            if ((*event)->group != job || !plan_event_is(*event, PERFRIG_EVENT_PERF) ||
                plan_event_has(*event, PERFRIG_EVENT_ANY_GROUP) != any_group)
                continue;
            TRY(place_event(&split, *event));
            is_sampled |= plan_event_samples(*event);
        }
    }
    VEC_FOREACH (group, &split.groups)
        TRY(finish_group(planner, *group, is_sampled, misfit));
    return NULL;
}
