#include "measure/pass.h"

#include <string.h>
#include <sys/wait.h>

#include "measure/coverage.h"
#include "measure/gaps.h"
#include "measure/loop.h"
#include "measure/off_cpu.h"
#include "measure/regions/timed.h"
#include "measure/usage_meter.h"

/* What lasts as long as the pass. */
struct pass {
    size_t number;
    bool gives_times;
    struct target target;
    struct instruments instruments;
    struct region_segment segment;
    struct usage_meter usage;
    struct timeline time;
    struct child_report report;
};

static struct perfrig_error *offer_regions(struct region_segment *segment, struct region_link *link,
                                           struct run *run, size_t number)
{
    const struct plan *plan = run->plan;
    enum region_share share = SHARE_ALL;

    if (job_takes_passes(&plan->job->run) && !plan->interval_ns)
        share = number < plan->pass_count ? SHARE_WITHOUT_COUNTERS : SHARE_WITH_COUNTERS;
    return region_segment_open(segment, link, &run->workload->main, plan, number % plan->pass_count,
                               share, &run->arena);
}

static struct perfrig_error *open_pass(struct pass *pass, struct planner *planner,
                                       struct runner *runner, struct reporter *reporter,
                                       struct run *run)
{
    if (run->workload) {
        TRY(child_start(&runner->child, &run->workload->main));
        run->could_not_start = runner->child.report->code;
    }
    TRY(runner_open_target(runner, run->plan, &pass->target));
    TRY(instruments_open(&pass->instruments, planner, &pass->target, pass->number, run->is_warm_up,
                         &run->arena));
    if (run->workload)
        TRY(offer_regions(&pass->segment, &runner->region_link, run, pass->number));

    TRY(reporter_begin(reporter, run, sampler_recording(pass->instruments.sampler)));
    if (run->workload)
        TRY(child_empty_outputs(&runner->child));
    if (!run->is_warm_up)
        TRY(instruments_connect(&pass->instruments, &pass->target, reporter->stream,
                                runner->input.control));
    if (pass->gives_times)
        usage_meter_start(&pass->usage, run->plan->job, &pass->target);
    return NULL;
}

/* As a shell, `env` or `nice` does when the command that it was given is mistyped. */
static bool says_not_found(const struct launch *launch, int status)
{
    return status == W_EXITCODE(COULD_NOT_START, 0) && launch->expect_status != COULD_NOT_START;
}

static void judge_workload(struct run *run, enum loop_end end, const struct child_report *report)
{
    const struct launch *launch = &run->workload->main;

    run->could_not_start = report->code || (!run->result.repeat && end == END_EXIT &&
                                            says_not_found(launch, report->wait_status));
    if (report->input_code)
        run_fail(run, input_feed_explain(report->input_code));
    if (report->was_suspended)
        notices_warn(run->plan->notices,
                     "%s was suspended by a signal, and its wall_time includes the wait",
                     launch->title);
    if (end == END_EXIT || report->code) {
        run_fail(run, child_judge(launch, report));
    } else if (end == END_TIMEOUT) {
        run->result.flags |= PERFRIG_RUN_TIMED_OUT;
        run_fail(run, child_timed_out(launch));
    }
    if (report->others_run) {
        run->result.flags |= PERFRIG_RUN_CHILDREN_RUNNING;
        notices_warn(run->plan->notices,
                     "children of %s were still running when it ended, and were counted only until "
                     "then",
                     launch->title);
    }
}

/* Times come from the first pass; a status from the first that has something to tell. */
static struct perfrig_error *end_workload(struct runner *runner, struct run *run, enum loop_end end,
                                          bool is_first, struct child_report *report)
{
    struct perfrig_run *result = &run->result;
    int signal = end == END_STOP ? runner->input.stop_signal : 0;

    if (end != END_EXIT)
        helpers_expect_stop(&runner->helpers);
    TRY(child_finish(&runner->child, end == END_EXIT ? 0 : signal ?: SIGTERM, report));
    judge_workload(run, end, report);

    int status = report->wait_status;
    if (is_first || (result->flags & PERFRIG_RUN_FAILED)) {
        result->flags |= PERFRIG_RUN_HAS_EXIT_STATUS;
        result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        result->exit_status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    }
    TRY(capture_collect(&runner->capture, run->plan->job, &run->workload->main, WIFSIGNALED(status),
                        &runner->input, &run->arena, is_first ? &run->extracted : NULL));
    if (runner->input.is_stopped)
        result->flags |= PERFRIG_RUN_INTERRUPTED;
    return NULL;
}

static bool covers_workload(const struct pass *pass, const struct job_run *settings)
{
    return pass->report.start_ns && pass->time.end == END_EXIT && !pass->time.was_paused &&
           !settings->delay_ns;
}

static void record_times(const struct pass *pass, struct run *run)
{
    const struct counters *counters = &pass->instruments.counters;
    const struct child_report *report = &pass->report;
    struct perfrig_run *result = &run->result;

    result->wall_ns = pass->time.end_ns - pass->time.start_ns;
    result->measured_ns = MIN(pass->time.measured_ns, result->wall_ns);
    if (report->code)
        return;
    result->flags |= PERFRIG_RUN_HAS_WALL_TIME;
    if (pass->time.end == END_EXIT && report->start_ns)
        result->wall_ns = report->end_ns - report->start_ns;
    if (covers_workload(pass, &run->plan->job->run) && counters_follow_exec(counters))
        result->measured_ns = result->wall_ns;
    usage_meter_record(&pass->usage, report, gaps_counted_ns(counters), result);
}

/* Why a count of 0 would be no measurement at all; or NULL. */
static const char *why_nothing_counted(const struct pass *pass)
{
    if (pass->report.code)
        return "the workload could not be started";
    if (pass->time.is_delayed)
        return "the run ended before its delay did";
    return pass->time.measured_ns ? NULL : "measuring was paused all the time";
}

static struct perfrig_error *record_counts(struct pass *pass, bool is_detached, struct run *run)
{
    struct instruments *instruments = &pass->instruments;
    struct counters *counters = &instruments->counters;

    TRY(threads_finish(&instruments->threads, pass->report.others_run));
    TRY(gaps_warn(counters, &pass->target, pass->time.measured_ns));
    if (is_detached || (covers_workload(pass, &run->plan->job->run) &&
                        gaps_missed_cpu_time(counters, usage_cpu_ns(&pass->report.usage))))
        gaps_withhold_detached(counters);
    TRY(loop_end_interval(instruments, &pass->time, pass->time.end_ns));
    if (instruments->sampler)
        TRY(sampler_finish(instruments->sampler));
    if (instruments->threads.exit_rings.count)
        TRY(scope_table_build(counters, &instruments->scopes));

    VEC_FOREACH (event, &run->plan->events)
        if (!(*event)->is_unsupported)
            TRY(scope_table_counts(&instruments->scopes, *event, SPAN_RUN,
                                   why_nothing_counted(pass), &run->arena,
                                   &run->counts[(*event)->index]));
    if (run->is_warm_up || !region_segment_was_used(&pass->segment))
        return NULL;
    run->needs_region_pass = pass->segment.has_left_groups;
    return region_collect(&pass->segment, &run->arena, &run->regions);
}

static struct perfrig_error *finish_pass(struct pass *pass, struct runner *runner,
                                         const struct reporter *reporter, struct run *run)
{
    const struct job_run *settings = &run->plan->job->run;
    bool is_detached =
        settings->target == TARGET_WORKLOAD && gaps_gained_privileges(pass->target.pid);

    /* A stop is the only way for a run with neither to end. */
    if (pass->time.end == END_STOP && (run->workload || settings->duration_ns))
        run->result.flags |= PERFRIG_RUN_INTERRUPTED;
    if (pass->gives_times)
        usage_meter_stop(&pass->usage);
    if (run->workload && is_readable(pass->target.exit_fd))
        notices_warn(run->plan->notices,
                     "the target ended before the workload did, and was counted only until then");
    if (run->workload)
        TRY(end_workload(runner, run, pass->time.end, pass->number == 0, &pass->report));
    reporter_spare_files(reporter, run);

    TRY(counters_read(&pass->instruments.counters));
    if (pass->gives_times)
        record_times(pass, run);
    if (!is_detached && !why_nothing_counted(pass))
        TRY(timed_regions_report(run->plan, &pass->instruments.timers, &runner->probe_ns,
                                 &run->arena, &run->regions));
    return record_counts(pass, is_detached, run);
}

struct perfrig_error *pass_measure(struct planner *planner, struct runner *runner,
                                   struct reporter *reporter, struct run *run, size_t number)
{
    struct pass pass = {
        .number = number, .gives_times = number == 0 && !run->is_warm_up, .target = TARGET_INIT};
    struct child *child = run->workload ? &runner->child : NULL;
    struct perfrig_error *error =
        open_pass(&pass, planner, runner, reporter, run)
            ?: loop_run(&pass.instruments, &runner->input, child, pass.target.exit_fd, &pass.time)
               ?: finish_pass(&pass, runner, reporter, run);
    struct sampler *sampler = pass.instruments.sampler;

    if (error)
        child_close(&runner->child);
    error = error_worst(error, sink_thread_stop(pass.instruments.sink_thread));
    if (sampler && !error && sampler_takes_samples(sampler))
        error = coverage_judge(run, sampler_totals(sampler), sampler_new_tasks(sampler));
    if (!error && !run->is_warm_up)
        error = off_cpu_fill_counts(run, reporter->stream);
    region_segment_close(&pass.segment);
    usage_meter_close(&pass.usage);
    instruments_close(&pass.instruments);
    target_close(&pass.target);
    return error;
}
