#include "lib/clock.h"
#include "plan/steps.h"

#define SNAPSHOT_INTERVAL_NS NS_PER_S

/* Keeps why the current alternative cannot be used. Any other kind of error is passed on. */
static struct perfrig_error *pass_over(struct plan *plan, struct plan_event *event,
                                       struct perfrig_error *reason)
{
    bool has_alternatives = event->job->alternatives.count > 1;
    const char *earlier = event->passed_over;

    if (reason->status != PERFRIG_UNAVAILABLE)
        return error_at(error_context(reason, "%s", event->spec.text), event->job->place);

    event->passed_over = arena_printf(&plan->arena, "%s%s%s%s%s", earlier ?: "",
                                      earlier ? "; " : "", has_alternatives ? event->spec.text : "",
                                      has_alternatives ? ": " : "", reason->cause);
    event->remedy = reason->remedy ? arena_strdup(&plan->arena, reason->remedy) : NULL;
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
static struct perfrig_error *choose(struct plan *plan, struct plan_event *event)
{
    while (event->alternative < event->job->alternatives.count) {
        event->spec = event->job->alternatives.items[event->alternative];

        struct perfrig_error *reason =
            route_spec(plan, &event->spec, &event->resolution) ?: fit_event(plan, event);
        if (!reason) {
            set_precise(event);
            return share_event(plan, event);
        }
        TRY(pass_over(plan, event, reason));
    }
    event->is_unsupported = true;
    event->measured = event->job->alternatives.items[0].text;
    return NULL;
}

static struct perfrig_error *missing(const struct plan_event *event)
{
    struct perfrig_error *error =
        error_new(PERFRIG_UNAVAILABLE, "cannot measure %s: %s", event->name, event->passed_over);

    if (event->remedy)
        error_remedy(error, "%s", event->remedy);
    return error_at(error, event->job->place);
}

/* Names every required event that is missing, so that one run shows all there is to mend. */
static struct perfrig_error *check_required(struct plan *plan)
{
    struct perfrig_error *last = NULL;

    VEC_FOREACH (event, &plan->events) {
        if ((*event)->is_unsupported && !(*event)->is_left_to_another &&
            (*event)->group->required) {
            notices_fail(plan->notices, last);
            last = missing(*event);
        }
    }
    return last;
}

struct perfrig_error *plan_refuse(struct plan *plan, struct plan_event *event,
                                  struct perfrig_error *reason)
{
    TRY(pass_over(plan, event, reason));
    return choose(plan, event);
}

static struct perfrig_error *split_groups(struct plan *plan, struct plan_event **misfit)
{
    struct plan_event *const *events = plan->events.items;

    plan->groups.count = 0;
    VEC_FOREACH (group, &plan->job->groups) {
        TRY(split_group(plan, events, group->events.count, misfit));
        events += group->events.count;
    }
    return add_service_groups(plan);
}

struct perfrig_error *plan_regroup(struct plan *plan)
{
    /* What we may do can have changed since the events were fitted. */
    VEC_FOREACH (event, &plan->events) {
        struct perfrig_error *reason = (*event)->is_unsupported ? NULL : fit_event(plan, *event);

        if (reason)
            TRY(plan_refuse(plan, *event, reason));
    }
    for (;;) {
        struct plan_event *misfit = NULL;

        TRY(check_required(plan));
        struct perfrig_error *error = split_groups(plan, &misfit);
        if (!misfit)
            return error;
        TRY(plan_refuse(plan, misfit, error));
    }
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

static struct perfrig_error *build(struct plan *plan)
{
    const struct job_run *run = &plan->job->run;

    if (run->per == PER_THREAD && !plan_targets_tasks(plan))
        return error_at(error_remedy(error_new(PERFRIG_BAD_INPUT, "per = thread needs a workload "
                                                                  "or a process as the target"),
                                     "use per = cpu, or sample"),
                        run->place);
    plan->interval_ns = run->interval_ns;
    if (!plan->interval_ns && (plan->needs & PERFRIG_NEED_SNAPSHOTS))
        plan->interval_ns = SNAPSHOT_INTERVAL_NS;
    TRY(choose_cpus(plan));

    VEC_FOREACH (group, &plan->job->groups) {
        VEC_FOREACH (written, &group->events) {
            struct plan_event *event = ARENA_NEW(&plan->arena, struct plan_event);

            TRY_ALLOC(event && VEC_PUSH(&plan->arena, &plan->events, event));
            *event = (struct plan_event){.name = written->name, .group = group, .job = written};
            event->index = plan->events.count - 1;
            TRY(choose(plan, event));
        }
    }
    return plan_regroup(plan);
}

struct perfrig_error *plan_open(struct registry *registry, uint32_t needs, struct plan **plan)
{
    const struct services *services = registry_services(registry);

    TRY_ALLOC(*plan = calloc(1, sizeof(**plan)));
    **plan = (struct plan){.registry = registry,
                           .job = services->job,
                           .machine = services->machine,
                           .notices = services->notices,
                           .needs = needs,
                           .rank = rank_find(),
                           .machine_claim.fd = -1,
                           .target_claim.fd = -1};

    struct perfrig_error *error = build(*plan);
    if (error) {
        plan_close(*plan);
        *plan = NULL;
    }
    return error;
}

void plan_close(struct plan *plan)
{
    if (!plan)
        return;
    share_release(plan);
    arena_free(&plan->arena);
    free(plan);
}
