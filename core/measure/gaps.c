#include "measure/gaps.h"

#include <string.h>

#include "lib/clock.h"

/* A CPU whose counters ran this much less than the run has been offline. */
#define OFFLINE_SHARE 0.05
#define OFFLINE_SLACK_NS (20 * NS_PER_MS)
/* Exec, exit, and a hypervisor's stalls in them are charged to a task, but not counted for it. */
#define UNCOUNTED_FACTOR 5
#define UNCOUNTED_SLACK_NS (500 * NS_PER_MS)

struct perfrig_error *gaps_warn(const struct counters *counters, struct target *target,
                                uint64_t measured_ns)
{
    const struct job_run *settings = &counters->plan->job->run;
    uint64_t slack_ns = OFFLINE_SLACK_NS + (uint64_t)((double)measured_ns * OFFLINE_SHARE);
    bool has_new = false;

    VEC_FOREACH (opened, &counters->groups)
        if ((*opened)->group->reach == REACH_CPUS && ((*opened)->group->roles & ROLE_COUNT) &&
            (*opened)->reading.count && (*opened)->reading.enabled_ns + slack_ns < measured_ns)
            notices_warn(counters->plan->notices,
                         "CPU %d went offline during the run, and was not counted from then on",
                         (*opened)->cpu);
    if (settings->target == TARGET_PID && settings->per == PER_THREAD)
        TRY(target_list_threads(target, &has_new));
    if (has_new)
        notices_warn(counters->plan->notices,
                     "threads that started after perfrig attached are in the "
                     "total, but have no counts of their own");
    return NULL;
}

/* The line has the real id, then the effective one. Only root can change both without an exec. */
static bool has_gained_id(const char *status, const char *key, unsigned long ours)
{
    char *line = strstr(status, key);

    if (!line)
        return false;

    unsigned long real = strtoul(line + strlen(key), &line, 10);
    return strtoul(line, NULL, 10) != real || (real != ours && getuid() != 0);
}

bool gaps_gained_privileges(int pid)
{
    LOCAL_BUFFER(status);

    return procfs_read(pid, "status", &status) && (has_gained_id(status.data, "\nUid:", getuid()) ||
                                                   has_gained_id(status.data, "\nGid:", getgid()));
}

uint64_t gaps_counted_ns(const struct counters *counters)
{
    const struct plan_group *group = NULL;
    uint64_t seen_ns = 0, group_ns = 0;

    VEC_FOREACH (item, &counters->groups) {
        const struct open_group *opened = *item;

        if (!plan_group_follows_tasks(opened->group) || opened->is_own_share)
            continue;
        group_ns = opened->group == group ? group_ns : 0;
        group = opened->group;
        group_ns +=
            group->reach == REACH_TASK ? opened->reading.enabled_ns : opened->reading.running_ns;
        seen_ns = MAX(seen_ns, group_ns);
    }
    return seen_ns;
}

bool gaps_missed_cpu_time(const struct counters *counters, uint64_t used_ns)
{
    const struct job_run *settings = &counters->plan->job->run;
    uint64_t seen_ns = gaps_counted_ns(counters);

    return settings->target == TARGET_WORKLOAD && !settings->cpus && seen_ns &&
           used_ns > seen_ns * UNCOUNTED_FACTOR + UNCOUNTED_SLACK_NS;
}

void gaps_withhold_detached(struct counters *counters)
{
    VEC_FOREACH (totals, &counters->totals)
        if ((*totals)->follows_task)
            (*totals)->failure =
                "the kernel stops counting a task when it executes a setuid, setcap or "
                "unreadable program; run perfrig itself with those privileges";
}
