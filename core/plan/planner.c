#include "plan/planner.h"

#include <string.h>

#include "lib/clock.h"
#include "plan/reasons.h"
#include "plan/steps.h"

#define SNAPSHOT_INTERVAL_NS NS_PER_S

/* Keeps why the current alternative cannot be used. Any other kind of error is passed on. */
static struct perfrig_error *pass_over(struct planner *planner, struct plan_event *event,
                                       struct perfrig_error *reason)
{
    bool has_alternatives = event->job->alternatives.count > 1;
    const char *earlier = event->passed_over;

    if (reason->status != PERFRIG_UNAVAILABLE)
        return error_at(error_context(reason, "%s", event->spec.text), event->job->place);

    event->passed_over = arena_printf(&planner->arena, "%s%s%s%s%s", earlier ?: "",
                                      earlier ? "; " : "", has_alternatives ? event->spec.text : "",
                                      has_alternatives ? ": " : "", reason->cause);
    event->remedy = reason->remedy ? arena_strdup(&planner->arena, reason->remedy) : NULL;
    bool kept = event->passed_over && !event->remedy == !reason->remedy;
    error_free(reason);
    TRY_ALLOC(kept);
    event->alternative++;
    return NULL;
}

static void set_precise(struct plan_event *event)
{
    unsigned wanted = 0;

    if (plan_event_samples(event))
        wanted = event->spec.precise ?: event->group->sampling->precise;
    /* For `max` the kernel is offered the highest level first. Only hardware has any. */
    if (wanted == PRECISE_MAX)
        wanted = plan_event_has(event, PERFRIG_EVENT_ANY_GROUP) ? 0 : 3;
    event->precise = wanted;
}

/* Takes the first alternative, from the current one on, that can be used. */
static struct perfrig_error *choose(struct planner *planner, struct plan_event *event)
{
    while (event->alternative < event->job->alternatives.count) {
        event->spec = event->job->alternatives.items[event->alternative];
        event->left_out = NULL;

        struct perfrig_error *reason = route_event(planner, event) ?: fit_event(planner, event);
        if (!reason) {
            set_precise(event);
            return share_event(planner, event);
        }
        TRY(pass_over(planner, event, reason));
    }
    event->is_unsupported = true;
    event->measured = event->job->alternatives.items[0].text;
    return NULL;
}

static bool is_missed(const struct plan_event *event)
{
    return event->is_unsupported && !event->is_left_to_another && event->job->required;
}

/* Names every required event that is missing, so that one run shows all there is to mend. */
static struct perfrig_error *check_required(const struct plan *plan)
{
    CLEANUP(shared_reasons_free) struct shared_reasons missed = {0};
    struct perfrig_error *last = NULL;

    VEC_FOREACH (event, &plan->events)
        if (is_missed(*event))
            TRY(shared_reasons_add(&missed, *event, (*event)->passed_over));
    VEC_FOREACH (shared, &missed) {
        notices_fail(plan->notices, last);
        last = error_at(error_new(PERFRIG_UNAVAILABLE, "cannot measure %s: %s", shared->names.data,
                                  shared->reason),
                        shared->first->job->place);
        if (shared->first->remedy)
            error_remedy(last, "%s", shared->first->remedy);
    }
    return last;
}

/* The plan shows its events as const, but they are the planner's. */
static struct plan_event *own(const struct plan_event *event)
{
    return (struct plan_event *)event;
}

static struct perfrig_error *refuse(struct planner *planner, const struct plan_event *event,
                                    struct perfrig_error *reason)
{
    return pass_over(planner, own(event), reason) ?: choose(planner, own(event));
}

static struct perfrig_error *make_groups(struct planner *planner)
{
    TRY(check_required(&planner->plan));
    planner->plan.groups.count = 0;
    VEC_FOREACH (group, &planner->plan.job->groups) {
        const struct plan_event *misfit = NULL;
        struct perfrig_error *error = split_group(planner, group, &misfit);

        if (error)
            return misfit ? refuse(planner, misfit, error) ?: make_groups(planner) : error;
    }
    TRY(add_region_groups(planner));
    return add_service_groups(planner);
}

static struct perfrig_error *do_without(struct planner *planner, const struct plan_refusal *refusal)
{
    struct plan *plan = &planner->plan;

    if (refusal->lack == LACKS_PRECISION)
        own(refusal->event)->precise--;
    else
        plan->lacks |= refusal->lack;
    if (refusal->lack == LACKS_INHERITED_READS && plan->job->run.target != TARGET_WORKLOAD &&
        refusal->event)
        notices_warn(
            plan->notices,
            "this kernel cannot read a group in the samples of new threads (Linux 6.12 can): "
            "threads and children that start from now on are counted, but not sampled");
    if (refusal->lack == LACKS_CGROUP)
        notices_warn(
            plan->notices,
            "only the workload's first thread is sampled, though all are counted: this kernel "
            "cannot read a group in the samples of new threads (Linux 6.12 can), and a cgroup "
            "could not stand in: %s",
            refusal->reason->cause);
    /* What we may do can have changed since the events were fitted. */
    VEC_FOREACH (event, &plan->events) {
        struct perfrig_error *reason =
            (*event)->is_unsupported ? NULL : fit_event(planner, own(*event));

        if (reason)
            TRY(refuse(planner, *event, reason));
    }
    return NULL;
}

/* An event with several sources can be refused several times, and moves on only once. */
static struct perfrig_error *take_reason(refusal_list *refusals, const struct plan_event *event)
{
    struct perfrig_error *reason = NULL;

    VEC_FOREACH (refusal, refusals) {
        if (refusal->event == event) {
            reason = error_worst(reason, refusal->reason);
            refusal->reason = NULL;
        }
    }
    return reason;
}

/*
 * The source to do without, where one kind of core lacks the event and another may have it. An
 * alternative that every kind has comes first.
 */
static const struct perfrig_source *find_absent_kind(const refusal_list *refusals,
                                                     const struct plan_event *event)
{
    if (!plan_event_is_of_cores(event) || event->resolution.sources.count < 2 ||
        event->alternative + 1 < event->job->alternatives.count)
        return NULL;
    VEC_FOREACH (refusal, refusals)
        if (refusal->event == event && refusal->absent && refusal->absent->cpus)
            return refusal->absent;
    return NULL;
}

static struct perfrig_error *leave_out(struct planner *planner, struct plan_event *event,
                                       const struct perfrig_source *source)
{
    size_t index = (size_t)(source - event->resolution.sources.items);

    TRY_ALLOC(event->left_out =
                  arena_printf(&planner->arena, "%s%s%s (CPUs %s)", event->left_out ?: "",
                               event->left_out ? ", " : "", source->instance, source->cpus));
    event->resolution.event.flags |= PERFRIG_EVENT_PER_KIND;
    memmove(&event->resolution.sources.items[index], source + 1,
            (--event->resolution.sources.count - index) * sizeof(*source));

    struct perfrig_error *reason = fit_event(planner, event);
    return reason ? refuse(planner, event, reason) : NULL;
}

static struct perfrig_error *apply(struct planner *planner, refusal_list *refusals)
{
    bool has_changed = false;

    /* Without that feature, the other refusals may no longer hold. */
    VEC_FOREACH (refusal, refusals)
        if (refusal->lack)
            return do_without(planner, refusal);
    VEC_FOREACH (event, &planner->plan.events) {
        const struct perfrig_source *absent = find_absent_kind(refusals, *event);
        struct perfrig_error *reason = absent ? NULL : take_reason(refusals, *event);

        has_changed |= absent || reason;
        if (absent)
            TRY(leave_out(planner, own(*event), absent));
        if (reason)
            TRY(refuse(planner, *event, reason));
    }
    /* An added event may not be needed any more, if something else has changed. */
    return has_changed ? NULL : take_reason(refusals, NULL);
}

struct perfrig_error *planner_revise(struct planner *planner, refusal_list *refusals)
{
    struct perfrig_error *error = apply(planner, refusals);

    while (refusals->count)
        error_free(refusals->items[--refusals->count].reason);
    return error ?: make_groups(planner);
}

struct perfrig_error *planner_set_passes(struct planner *planner, const size_t *passes)
{
    struct plan *plan = &planner->plan;

    VEC_FOREACH (event, &plan->events) {
        own(*event)->pass = passes[(*event)->group - plan->job->groups.items];
        plan->pass_count = MAX(plan->pass_count, (*event)->pass + 1);
    }
    return make_groups(planner);
}

static struct perfrig_error *choose_cpus(struct plan *plan)
{
    const struct job_run *run = &plan->job->run;
    const struct cpuset *online;

    TRY(machine_online(plan->machine, &online));
    plan->cpus = *online;
    if (!run->cpus)
        return NULL;
    cpuset_intersect(&plan->cpus, run->cpus);
    if (cpuset_equal(&plan->cpus, run->cpus))
        return NULL;

    LOCAL_BUFFER(list);
    cpuset_format(online, &list);
    if (!cpuset_count(&plan->cpus))
        return error_at(error_remedy(error_new(PERFRIG_UNAVAILABLE, "none of `cpus` is online"),
                                     "choose among %s", buffer_text(&list)),
                        run->place);
    notices_warn(plan->notices, "some of `cpus` are left out: only %s are online",
                 buffer_text(&list));
    return NULL;
}

static struct perfrig_error *build(struct planner *planner)
{
    struct plan *plan = &planner->plan;
    const struct job_run *run = &plan->job->run;

    if (run->per == PER_THREAD && !plan_targets_tasks(plan))
        return error_at(error_remedy(error_new(PERFRIG_BAD_INPUT, "per = thread needs a workload "
                                                                  "or a process as the target"),
                                     "use per = cpu, or sample"),
                        run->place);
    plan->interval_ns = run->interval_ns;
    if (!plan->interval_ns && (planner->needs & PERFRIG_NEED_SNAPSHOTS))
        plan->interval_ns = SNAPSHOT_INTERVAL_NS;
    TRY(choose_cpus(plan));

    VEC_FOREACH (group, &plan->job->groups) {
        VEC_FOREACH (written, &group->events) {
            struct plan_event *event = ARENA_NEW(&planner->arena, struct plan_event);

            TRY_ALLOC(event && VEC_PUSH(&planner->arena, &plan->events, event));
            *event = (struct plan_event){.name = written->name, .group = group, .job = written};
            event->index = plan->events.count - 1;
            TRY(choose(planner, event));
        }
    }
    return make_groups(planner);
}

struct perfrig_error *planner_open(struct registry *registry, uint32_t needs,
                                   struct planner **planner)
{
    const struct services *services = registry_services(registry);

    TRY_ALLOC(*planner = malloc(sizeof(**planner)));
    **planner = (struct planner){.plan = {.job = services->job,
                                          .machine = services->machine,
                                          .notices = services->notices,
                                          .rank = rank_find(),
                                          .pass_count = 1},
                                 .registry = registry,
                                 .needs = needs,
                                 .machine_claim.fd = -1,
                                 .target_claim.fd = -1};
    return build(*planner);
}

void planner_close(struct planner *planner)
{
    if (!planner)
        return;
    close_fd(&planner->machine_claim.fd);
    close_fd(&planner->target_claim.fd);
    arena_free(&planner->arena);
    free(planner);
}

const struct plan *planner_plan(const struct planner *planner)
{
    return &planner->plan;
}
