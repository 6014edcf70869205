#include "measure/runner.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static bool may_run_again(const struct plan *plan)
{
    const struct job_run *settings = &plan->job->run;

    VEC_FOREACH (event, &plan->events)
        if (plan_event_is(*event, PERFRIG_EVENT_WRAPPED))
            return true;
    return settings->repeat != 1 || settings->warmup || job_takes_passes(settings) ||
           job_has_profiling_rounds(plan->job);
}

static struct perfrig_error *check_inputs_last(const struct plan *plan,
                                               const struct job_workload *workload)
{
    struct stat status;

    TRY(input_replay_check_path(workload->stdin_path));
    for (const char *const *word = workload->argv; *word; word++)
        TRY(input_replay_check_word(*word));
    if (workload->stdin_path && !workload->prepare && !plan->job->helpers.count &&
        !lstat(workload->stdin_path, &status) && S_ISFIFO(status.st_mode))
        notices_warn(plan->notices, "%s is a FIFO, so each run waits for a new writer",
                     workload->stdin_path);
    return NULL;
}

static struct perfrig_error *add_workload(const struct runner *runner, const struct plan *plan,
                                          struct arena *arena, struct launches *launches)
{
    struct launch *main = &launches->main;
    const struct job_workload *workload = main->workload;
    bool is_of_sweep = strcmp(workload->label, workload->name) != 0;

    if (may_run_again(plan) || is_of_sweep)
        TRY(error_at(check_inputs_last(plan, workload), workload->place));
    main->is_measured = plan->job->run.target == TARGET_WORKLOAD;
    main->input = launches->prepare.input = runner->stdin_replay;
    for (size_t i = 0; i < ARRAY_LENGTH(runner->capture.fds); i++)
        main->capture_fds[i] = launches->prepare.capture_fds[i] = runner->capture.fds[i];
    return launch_set_variable(arena, main, runner->region_link.setting);
}

struct perfrig_error *runner_open(struct runner *runner, const struct plan *plan,
                                  const struct control *control, bool spares_stdout,
                                  struct arena *arena)
{
    const struct job *job = plan->job;
    size_t count = job->workloads.count;

    runner->target_exit_fd = job->run.pid ? (int)syscall(SYS_pidfd_open, job->run.pid, 0) : -1;
    TRY(control_input_open(&runner->input, &job->run, control, plan->notices));
    if (count > 1 || (count && may_run_again(plan)))
        TRY(input_replay_open(&runner->stdin_replay));
    TRY(capture_open(job, &runner->capture));
    TRY(region_link_open(&runner->region_link));
    TRY_ALLOC(!count || (runner->workloads = ARENA_ARRAY(arena, struct launches, count)));
    for (size_t i = 0; i < count; i++) {
        TRY(launches_prepare(arena, "workload", &job->workloads.items[i], spares_stdout,
                             &runner->workloads[i]));
        TRY(add_workload(runner, plan, arena, &runner->workloads[i]));
    }
    return NULL;
}

void runner_end(struct runner *runner)
{
    child_dismiss(&runner->child);
    helpers_stop(&runner->helpers);
    close_fd(&runner->target_exit_fd);
    input_replay_close(&runner->stdin_replay);
    capture_close(&runner->capture);
    region_link_close(&runner->region_link);
    control_input_close(&runner->input);
}

struct perfrig_error *runner_prepare(struct runner *runner, const struct launches *workload)
{
    TRY(helpers_renew(&runner->helpers, &runner->input));
    return workload && workload->prepare.argv
               ? child_run(&runner->child, &workload->prepare, &runner->input)
               : NULL;
}

struct perfrig_error *runner_check(struct runner *runner)
{
    /* Ctrl-C reaches the helpers too. */
    return control_input_has_stop(&runner->input) ? NULL : helpers_check(&runner->helpers);
}

struct perfrig_error *runner_open_target(const struct runner *runner, const struct plan *plan,
                                         struct target *target)
{
    const struct job_run *settings = &plan->job->run;

    if (settings->helper) {
        const struct child *helper = helpers_find(&runner->helpers, settings->helper);

        return target_open_helper(settings->helper, helper->supervisor, helper->pid, target);
    }

    struct perfrig_error *error = target_open(plan, runner->child.pid, target);
    /* By now its number may be another's. */
    if (!is_readable(runner->target_exit_fd))
        return error;
    error_free(error);
    return error_new(PERFRIG_UNAVAILABLE, "process %d ended before it could be measured",
                     settings->pid);
}
