#include "measure/usage_meter.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "lib/clock.h"
#include "lib/file.h"
#include "lib/results/measures.h"
#include "measure/counters/perf.h"

/* The scheduler's clock and that of the counters differ a little at each switch. */
#define CLOCK_SLACK_DIVISOR 10
#define CLOCK_SLACK_NS (20 * NS_PER_MS)
/* The command's own supervisor hands on up to this much, which is the floor of any such figure. */
#define SMALL_PROCESS_BYTES (4 << 20)
/* The exec itself touches some pages, and the kernel adds up each CPU's share only in batches. */
#define PEAK_SLACK_BYTES (1 << 20)
#define WITNESS_FORMAT                                                                             \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |         \
     PERF_FORMAT_ID)

#define USE_TASK_CLOCK "; the event task-clock gives its CPU time"

/*
 * The kernel forgets what the children of a parent that ignores SIGCHLD have used. A counter does
 * not, so if it has seen more faults or time than were charged, something is missing.
 */
static void open_witness(struct usage_meter *meter)
{
    const struct perf_place place = {meter->target->pid, -1, -1, false};
    struct perfrig_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
        .read_format = WITNESS_FORMAT,
        .flags = PERFRIG_ATTR_DISABLED | PERFRIG_ATTR_ENABLE_ON_EXEC | PERFRIG_ATTR_INHERIT,
    };

    meter->witness_fd = perf_open(&attr, place);
    attr.flags |= PERFRIG_ATTR_EXCLUDE_KERNEL;
    if (meter->witness_fd < 0)
        meter->witness_fd = perf_open(&attr, place);
    meter->has_witness = meter->witness_fd >= 0;
}

static struct usage_witness read_witness(const struct usage_meter *meter)
{
    struct perf_value faults = {0};
    struct perf_reading reading = {0};

    if (meter->has_witness)
        perf_read(meter->witness_fd, WITNESS_FORMAT, &faults, 1, &reading);
    return (struct usage_witness){faults.raw, reading.running_ns};
}

/* Counters go on while an interrupt or the hypervisor has the CPU, and the charged time does not.
 */
static bool misses_time(const struct usage_meter *meter, uint64_t charged_ns, uint64_t counted_ns)
{
    uint64_t most_ns = charged_ns + charged_ns / CLOCK_SLACK_DIVISOR + CLOCK_SLACK_NS;

    return counted_ns > most_ns &&
           counted_ns + meter->interrupted_ns > most_ns + procfs_interrupted_ns();
}

static void read_cgroup(int cgroup_fd, struct usage_reading *reading)
{
    LOCAL_BUFFER(text);
    AUTO_CLOSE int fd = openat(cgroup_fd, "cpu.stat", O_RDONLY | O_CLOEXEC);

    reading->is_known =
        fd >= 0 && !file_read_fd(fd, SIZE_MAX, &text) && strstr(buffer_text(&text), "\nuser_usec ");
    reading->usage.user_ns = procfs_number(buffer_text(&text), "\nuser_usec ") * NS_PER_US;
    reading->usage.system_ns = procfs_number(buffer_text(&text), "\nsystem_usec ") * NS_PER_US;
    reading->cpu_ns = usage_cpu_ns(&reading->usage);
}

static bool add_process(struct usage_meter *meter, int pid, struct usage_reading *reading)
{
    LOCAL_BUFFER(status);
    struct procfs_stat stat;

    reading->cpu_ns += procfs_cpu_ns(pid);
    if (!procfs_read(pid, "status", &status) || !procfs_read_stat(pid, &stat) || stat.has_ended)
        return false;
    reading->usage.user_ns += stat.user_ns;
    reading->usage.system_ns += stat.system_ns;
    reading->usage.max_rss_bytes =
        MAX(reading->usage.max_rss_bytes, procfs_number(status.data, "\nVmHWM:") * 1024);
    reading->rss_bytes = MAX(reading->rss_bytes, procfs_number(status.data, "\nVmRSS:") * 1024);
    reading->family += stat.start_ticks + stat.children_minor_faults;
    meter->ignores_children |= stat.ignores_children;
    return true;
}

static void read_processes(struct usage_meter *meter, struct usage_reading *reading)
{
    const struct target *target = meter->target;
    pid_list descendants = {0};

    reading->is_known =
        !procfs_list_descendants(target->supervisor ?: target->pid, false, &descendants);
    VEC_FOREACH (pid, &descendants)
        reading->family += (uint64_t)*pid << 32;
    VEC_FREE(&descendants);
    VEC_FOREACH (pid, &target->processes)
        reading->is_known &= add_process(meter, *pid, reading);
}

/* Only for a helper, which is our own: the process can see that. */
static void reset_peak(int pid)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/clear_refs", pid);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        file_write_all(fd, "5", 1);
}

static void read_attached(struct usage_meter *meter, struct usage_reading *reading)
{
    if (meter->job->run.target == TARGET_CGROUP)
        read_cgroup(meter->target->cgroup_fd, reading);
    else if (meter->job->run.target == TARGET_PID)
        read_processes(meter, reading);
}

void usage_meter_start(struct usage_meter *meter, const struct job *job,
                       const struct target *target)
{
    *meter = (struct usage_meter){
        .job = job, .target = target, .interrupted_ns = procfs_interrupted_ns()};
    if (job->run.target == TARGET_WORKLOAD)
        open_witness(meter);
    if (job->run.helper)
        VEC_FOREACH (pid, &target->processes)
            reset_peak(*pid);
    read_attached(meter, &meter->first);
}

void usage_meter_stop(struct usage_meter *meter)
{
    struct procfs_stat stat;

    read_attached(meter, &meter->last);
    meter->witness = read_witness(meter);
    if (meter->job->run.target == TARGET_WORKLOAD && !meter->has_witness)
        meter->ignores_children =
            procfs_read_stat(meter->target->pid, &stat) && stat.ignores_children;
}

void usage_meter_close(struct usage_meter *meter)
{
    if (meter->has_witness)
        close(meter->witness_fd);
    meter->has_witness = false;
}

static void record(struct perfrig_run *run, const struct usage *usage, const char *no_times,
                   const char *no_peak)
{
    const uint64_t values[] = {[RUN_USER_TIME] = usage->user_ns,
                               [RUN_SYSTEM_TIME] = usage->system_ns,
                               [RUN_MAX_RSS] = usage->max_rss_bytes};

    for (int id = RUN_USER_TIME; id <= RUN_MAX_RSS; id++) {
        const char *reason = no_times ?: id == RUN_MAX_RSS ? no_peak : NULL;

        if (reason)
            run_measure_withhold(&run_measures[id], run, reason);
        else
            run_measure_set(&run_measures[id], run, values[id]);
    }
}

static const char *why_workload_is_not_whole(const struct usage_meter *meter,
                                             const struct child_report *report)
{
    struct usage_witness seen = report->all_ended ? read_witness(meter) : meter->witness;
    const struct usage *charged = report->all_ended ? &report->reaped : &report->usage;

    if (report->lacks_usage)
        return "the workload's processes could not be listed";
    if (meter->ignores_children)
        return "the workload ignores SIGCHLD, so the kernel forgets what its children used";
    if (seen.minor_faults + report->faults_before_exec > charged->minor_faults ||
        misses_time(meter, usage_cpu_ns(charged) + report->rounding_ns, seen.cpu_ns))
        return "the kernel forgot what some of the workload's processes used, as it does when "
               "their parent ignores SIGCHLD" USE_TASK_CLOCK;
    return NULL;
}

static const char *why_workload_has_no_peak(const struct usage_meter *meter,
                                            const struct child_report *report)
{
    if (!report->all_ended)
        return "children of the workload were still running, and the kernel tells a whole peak "
               "only when a process ends";
    if (meter->job->is_in_program && report->peak_before_exec > SMALL_PROCESS_BYTES &&
        report->usage.max_rss_bytes <= report->peak_before_exec + PEAK_SLACK_BYTES)
        return "the workload stayed smaller than the program that ran the job, whose memory the "
               "kernel counts as its peak; run the job from a small process";
    return NULL;
}

static const char *why_process_is_not_whole(const struct usage_meter *meter, uint64_t counted_ns)
{
    const struct usage_reading *first = &meter->first, *last = &meter->last;

    if (!first->is_known || !last->is_known)
        return "a process of the target ended, or is hidden in /proc" USE_TASK_CLOCK;
    if (first->family != last->family || meter->ignores_children ||
        misses_time(meter, last->cpu_ns - first->cpu_ns, counted_ns))
        return "children of the target came or went, or may have done so unseen" USE_TASK_CLOCK;
    return NULL;
}

void usage_meter_record(const struct usage_meter *meter, const struct child_report *report,
                        uint64_t counted_ns, struct perfrig_run *run)
{
    const struct usage_reading *first = &meter->first, *last = &meter->last;
    struct usage change = {.max_rss_bytes = last->usage.max_rss_bytes};
    bool peaked = last->usage.max_rss_bytes > first->usage.max_rss_bytes ||
                  MAX(first->rss_bytes, last->rss_bytes) >= last->usage.max_rss_bytes;

    usage_add_time(&change, last->cpu_ns - first->cpu_ns,
                   last->usage.user_ns - first->usage.user_ns,
                   last->usage.system_ns - first->usage.system_ns);
    switch (meter->job->run.target) {
    case TARGET_WORKLOAD:
        record(run, &report->usage, why_workload_is_not_whole(meter, report),
               why_workload_has_no_peak(meter, report));
        break;
    case TARGET_PID:
        record(run, &change, why_process_is_not_whole(meter, counted_ns),
               peaked ? NULL : "the target was at its largest before the run began");
        break;
    case TARGET_CGROUP:
        record(run, &change,
               first->is_known && last->is_known
                   ? NULL
                   : "the cgroup has no cpu.stat of version 2 to read" USE_TASK_CLOCK,
               "the target is a cgroup, and the kernel keeps that peak only for processes");
        break;
    default:
        if (meter->job->workloads.count)
            record(run, &change,
                   "the target is the system, and the workload only sets the time span", NULL);
    }
}
