/* What comes before and after the event loop of one pass. */
#include "measure/pass.h"

#include <string.h>
#include <sys/wait.h>

#include "lib/clock.h"
#include "measure/coverage.h"
#include "measure/gaps.h"

/* With nothing left to count, the job goes on for its times alone, and should say why. */
static void warn_if_nothing_counts(const struct plan *plan)
{
    VEC_FOREACH (event, &plan->events)
        if (!(*event)->is_unsupported || (*event)->is_left_to_another)
            return;
    if (plan->events.count) {
        const struct plan_event *first = plan->events.items[0];
        struct perfrig_error *warning =
            error_new(PERFRIG_OK, "no event can be counted: %s", first->passed_over);

        notices_fail(plan->notices,
                     first->remedy ? error_remedy(warning, "%s", first->remedy) : warning);
    }
}

/* Another member is not put in the leader's place: that would be a silent fall-back. */
static void warn_of_missing_samplers(const struct plan *plan)
{
    VEC_FOREACH (event, &plan->events)
        if ((*event)->is_unsupported && plan_event_samples(*event))
            notices_warn(plan->notices, "there will be no samples of %s: %s", (*event)->name,
                         (*event)->passed_over);
}

static struct perfrig_error *offer_regions(struct pass *pass)
{
    struct rig *rig = pass->rig;
    enum region_share share = SHARE_ALL;

    if (rig->job->run.multiplex == MULTIPLEX_PASSES && !rig->plan->interval_ns)
        share = pass->number < rig->plan->pass_count ? SHARE_WITHOUT_COUNTERS : SHARE_WITH_COUNTERS;
    return region_board_open(&pass->board, &rig->region_link, &pass->run->commands->main, rig->plan,
                             pass->number % rig->plan->pass_count, share, &pass->run->arena);
}

static bool has_ended(int exit_fd)
{
    return exit_fd >= 0 && poll(&(struct pollfd){exit_fd, POLLIN, 0}, 1, 0) > 0;
}

static struct perfrig_error *open_target(struct pass *pass)
{
    struct rig *rig = pass->rig;
    const struct job_run *settings = &rig->job->run;

    if (settings->helper) {
        const struct child *helper = helpers_find(&rig->helpers, settings->helper);

        return target_open_helper(settings->helper, helper->supervisor, helper->pid, &pass->target);
    }

    struct perfrig_error *error = target_open(rig->plan, rig->child.pid, &pass->target);
    /* By now its number may be another's. */
    if (!has_ended(rig->target_exit_fd))
        return error;
    error_free(error);
    return error_new(PERFRIG_UNAVAILABLE, "process %d ended before %s could be measured",
                     settings->pid, rig->has_begun ? "all its runs" : "it");
}

static bool gives_times(const struct pass *pass)
{
    return pass->number == 0 && !pass->run->is_warm_up;
}

static struct perfrig_error *open_pass(struct pass *pass)
{
    struct run *run = pass->run;
    struct rig *rig = pass->rig;

    if (run->commands->workload) {
        TRY(child_start(&rig->child, &run->commands->main));
        pass->child = &rig->child;
        run->could_not_start = rig->child.report->code;
    }
    TRY(open_target(pass));
    TRY(counters_open(rig->planner, &pass->target, pass->number, &run->arena, &pass->counters));
    warn_if_nothing_counts(rig->plan);
    warn_of_missing_samplers(rig->plan);
    TRY(threads_open(&pass->counters, &pass->threads));
    TRY(scope_table_build(&pass->counters, &pass->scopes));
    if (!run->is_warm_up)
        TRY(sampler_open(&pass->counters, &pass->sampler));
    if (pass->child)
        TRY(offer_regions(pass));
    TRY(counters_prepare(&pass->counters));

    TRY(run_begin(run, sampler_recording(pass->sampler)));
    if (pass->child)
        TRY(child_empty_outputs(pass->child));
    if (pass->sampler || (!run->is_warm_up && rig->plan->interval_ns))
        TRY(sink_thread_start(rig->stream, rig->input.control, &pass->sink_thread));
    if (pass->sampler)
        TRY(sampler_start(pass->sampler, &pass->target, rig->stream, pass->sink_thread));
    if (gives_times(pass))
        usage_meter_start(&pass->usage, rig->job, &pass->target);
    return NULL;
}

/* As it does when the command that it was given is mistyped. */
static bool shell_found_nothing(const struct job_workload *workload, int status)
{
    return status == W_EXITCODE(COULD_NOT_START, 0) && workload->expect_status != COULD_NOT_START &&
           workload->argv[1] && !strcmp(workload->argv[1], "-c");
}

static void judge_workload(struct pass *pass, const struct child_report *report)
{
    struct run *run = pass->run;
    const struct commands *commands = run->commands;
    const struct job_workload *workload = commands->workload;

    run->could_not_start = report->code || (!run->result.repeat && pass->end == END_EXIT &&
                                            shell_found_nothing(workload, report->wait_status));
    run_spare_files(run);
    if (report->input_code)
        run_fail(run, input_feed_explain(report->input_code));
    if (report->was_suspended)
        notices_warn(pass->rig->notices,
                     "%s was suspended by a signal, and its wall_time includes the wait",
                     commands->title);
    if (pass->end == END_EXIT || report->code) {
        run_fail(run,
                 child_judge(&commands->main, report, commands->title, workload->expect_status));
    } else if (pass->end == END_TIMEOUT) {
        run->result.flags |= PERFRIG_RUN_TIMED_OUT;
        run_fail(run, child_timed_out(&commands->main, commands->title, workload->timeout_ns));
    }
    if (report->others_run) {
        run->result.flags |= PERFRIG_RUN_CHILDREN_RUNNING;
        notices_warn(pass->rig->notices,
                     "children of %s were still running when it ended, and were counted only until "
                     "then",
                     commands->title);
    }
}

static bool covers_workload(const struct pass *pass)
{
    return pass->child && pass->end == END_EXIT && !pass->was_paused &&
           !pass->rig->job->run.delay_ns;
}

/* Times come from the first pass; a status from the first that has something to tell. */
static void record_workload(struct pass *pass, const struct child_report *report)
{
    struct perfrig_run *result = &pass->run->result;
    int status = report->wait_status;

    if (pass->number == 0 || (result->flags & PERFRIG_RUN_FAILED)) {
        result->flags |= PERFRIG_RUN_HAS_EXIT_STATUS;
        result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        result->exit_status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    }
    if (pass->number > 0)
        return;
    if (report->code) {
        result->flags &= ~(uint32_t)PERFRIG_RUN_HAS_WALL_TIME;
        return;
    }
    if (pass->end != END_EXIT || !report->start_ns)
        return;
    result->wall_ns = report->end_ns - report->start_ns;
    if (covers_workload(pass) && counters_follow_exec(&pass->counters))
        result->measured_ns = result->wall_ns;
}

static struct perfrig_error *end_workload(struct pass *pass, struct child_report *report)
{
    struct run *run = pass->run;
    struct rig *rig = pass->rig;
    int signal = pass->end == END_STOP ? rig->input.stop_signal : 0;

    if (pass->end != END_EXIT)
        helpers_expect_stop(&rig->helpers);
    TRY(child_finish(pass->child, pass->end == END_EXIT ? 0 : signal ?: SIGTERM, report));
    judge_workload(pass, report);
    record_workload(pass, report);
    TRY(capture_collect(&rig->capture, rig->job, run->commands->workload,
                        WIFSIGNALED(report->wait_status), &rig->input, &run->arena,
                        pass->number == 0 ? &run->extracted : NULL));
    if (rig->input.is_stopped)
        run->result.flags |= PERFRIG_RUN_INTERRUPTED;
    return NULL;
}

/* Why a count of 0 would be no measurement at all; or NULL. */
static const char *why_nothing_counted(const struct pass *pass, const struct child_report *report)
{
    if (report->code)
        return "the workload could not be started";
    if (pass->is_delayed)
        return "the run ended before its delay did";
    if (!pass->measured_ns)
        return "measuring was paused all the time";
    return NULL;
}

static void withhold_detached(struct pass *pass)
{
    VEC_FOREACH (tally, &pass->counters.tallies)
        if ((*tally)->follows_task)
            (*tally)->failure =
                "the kernel stops counting a task when it executes a setuid, setcap or "
                "unreadable program; run perfrig itself with those privileges";
}

static struct perfrig_error *finish_pass(struct pass *pass)
{
    struct run *run = pass->run;
    struct child_report report = {0};
    bool gained_privileges = gaps_gained_privileges(pass);
    bool is_endless = !pass->child && !pass->rig->job->run.duration_ns;

    if (pass->number == 0) {
        run->result.flags |= PERFRIG_RUN_HAS_WALL_TIME;
        run->result.wall_ns = pass->end_ns - pass->start_ns;
        run->result.measured_ns = MIN(pass->measured_ns, run->result.wall_ns);
    }
    if (pass->end == END_STOP && !is_endless)
        run->result.flags |= PERFRIG_RUN_INTERRUPTED;
    if (gives_times(pass))
        usage_meter_stop(&pass->usage);
    if (pass->child && has_ended(pass->target.exit_fd))
        notices_warn(pass->rig->notices,
                     "the target ended before the workload did, and was counted only until then");
    if (pass->child)
        TRY(end_workload(pass, &report));

    TRY(counters_read(&pass->counters));
    if (gives_times(pass) && !report.code)
        usage_meter_record(&pass->usage, &report, gaps_counted_ns(&pass->counters), &run->result);
    TRY(threads_finish(&pass->threads, report.others_run));
    TRY(gaps_warn(pass));
    if (gained_privileges ||
        (covers_workload(pass) && gaps_missed_cpu_time(pass, usage_cpu_ns(&report.usage))))
        withhold_detached(pass);
    TRY(loop_end_interval(pass, pass->end_ns));
    if (pass->sampler)
        TRY(sampler_finish(pass->sampler));
    if (pass->threads.ledgers.count)
        TRY(scope_table_build(&pass->counters, &pass->scopes));

    VEC_FOREACH (event, &pass->rig->plan->events)
        if (!(*event)->is_unsupported)
            TRY(scope_table_counts(&pass->scopes, *event, SPAN_RUN,
                                   why_nothing_counted(pass, &report), &run->arena,
                                   &run->counts[(*event)->index]));
    if (run->is_warm_up || !region_board_was_used(&pass->board))
        return NULL;
    run->needs_region_pass = pass->board.has_left_groups;
    return region_collect(&pass->board, &run->arena, &run->regions);
}

struct perfrig_error *pass_measure(struct run *run, size_t number)
{
    struct pass pass = {.run = run, .rig = run->rig, .number = number, .target = TARGET_INIT};
    struct perfrig_error *error = open_pass(&pass) ?: loop_run(&pass) ?: finish_pass(&pass);

    if (error)
        child_close(&run->rig->child);
    error = error_worst(error, sink_thread_stop(pass.sink_thread));
    if (pass.sampler && !error)
        error = coverage_judge(run, sampler_totals(pass.sampler), sampler_new_tasks(pass.sampler));
    sampler_close(pass.sampler);
    region_board_close(&pass.board);
    usage_meter_close(&pass.usage);
    threads_close(&pass.threads);
    counters_close(&pass.counters);
    target_close(&pass.target);
    return error;
}
