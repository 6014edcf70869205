/* What several ranks on a host would all count is counted by one of them. */
#include "plan/steps.h"

static struct perfrig_error *claim_once(struct claim *claim, const char *what, bool *is_ours)
{
    if (!claim->is_asked)
        TRY(rank_claim(what, &claim->fd));
    claim->is_asked = true;
    *is_ours = claim->fd >= 0;
    return NULL;
}

static struct perfrig_error *claim_machine(struct planner *planner, bool *is_ours)
{
    *is_ours = planner->plan.rank.local == 0;
    return planner->plan.rank.local < 0 ? claim_once(&planner->machine_claim, "machine", is_ours)
                                        : NULL;
}

/* Ranks may each be given a target of their own, so the claim is on that and not on the host. */
static struct perfrig_error *claim_target(struct planner *planner, bool *is_ours)
{
    LOCAL_BUFFER(what);
    const struct job_run *run = &planner->plan.job->run;

    buffer_printf(&what, "%d %s ", run->pid, run->cgroup ?: "");
    cpuset_format(&planner->plan.cpus, &what);
    TRY_ALLOC(!what.failed);
    return claim_once(&planner->target_claim, buffer_text(&what), is_ours);
}

static bool covers_host(const struct plan *plan, const struct plan_event *event)
{
    const struct job_run *run = &plan->job->run;

    return event->is_machine_wide ||
           (rank_has_others(plan->rank) && run->target == TARGET_SYSTEM && !run->cpus);
}

struct perfrig_error *share_event(struct planner *planner, struct plan_event *event)
{
    bool is_ours = true;

    event->covers_host = covers_host(&planner->plan, event);
    if (!rank_has_others(planner->plan.rank) || planner->plan.job->run.target == TARGET_CALLER)
        return NULL;
    if (event->covers_host)
        TRY(claim_machine(planner, &is_ours));
    else if (planner->plan.job->run.target != TARGET_WORKLOAD && !planner->plan.job->run.helper)
        TRY(claim_target(planner, &is_ours));
    if (is_ours)
        return NULL;
    event->is_unsupported = event->is_left_to_another = true;
    event->passed_over = LEFT_TO_ANOTHER_RANK;
    event->remedy = NULL;
    return NULL;
}
