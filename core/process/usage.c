#include "process/usage.h"

#include <errno.h>
#include <signal.h>

#include "lib/clock.h"

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

void usage_add_ended(struct usage *usage, const struct rusage *ended)
{
    usage->user_ns += timeval_ns(ended->ru_utime);
    usage->system_ns += timeval_ns(ended->ru_stime);
    usage->max_rss_bytes = MAX(usage->max_rss_bytes, (uint64_t)ended->ru_maxrss * 1024);
    usage->minor_faults += (uint64_t)ended->ru_minflt;
}

void usage_add_time(struct usage *usage, uint64_t cpu_ns, uint64_t user_ns, uint64_t system_ns)
{
    double system_share = system_ns ? (double)system_ns / (double)(user_ns + system_ns) : 0;
    uint64_t in_system_ns = MIN((uint64_t)((double)cpu_ns * system_share), cpu_ns);

    usage->system_ns += in_system_ns;
    usage->user_ns += cpu_ns - in_system_ns;
}

static void add_running(struct usage *usage, uint64_t *rounding_ns, int pid)
{
    struct procfs_stat stat;

    if (!procfs_read_stat(pid, &stat))
        return;
    usage_add_time(usage, procfs_cpu_ns(pid), stat.user_ns, stat.system_ns);
    usage->user_ns += stat.children_user_ns;
    usage->system_ns += stat.children_system_ns;
    usage->minor_faults += stat.minor_faults + stat.children_minor_faults;
    if (stat.children_minor_faults)
        *rounding_ns += 2 * procfs_tick_ns();
}

/* True if any has gone. */
static bool drop_reaped(pid_list *pids)
{
    size_t before = pids->count;

    pids->count = 0;
    for (size_t i = 0; i < before; i++)
        if (!kill(pids->items[i], 0) || errno != ESRCH)
            pids->items[pids->count++] = pids->items[i];
    return pids->count < before;
}

bool usage_add_descendants(struct usage *usage, uint64_t *rounding_ns)
{
    const struct usage before = *usage;
    pid_list pids = {0};
    int code = procfs_list_descendants(getpid(), false, &pids);

    /* One that is waited for meanwhile would be missed, or be in its parent's figures as well. */
    do {
        *usage = before;
        *rounding_ns = 0;
        VEC_FOREACH (pid, &pids)
            add_running(usage, rounding_ns, *pid);
    } while (drop_reaped(&pids));
    VEC_FREE(&pids);
    return !code;
}
