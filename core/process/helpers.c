#include "process/helpers.h"

#include <string.h>

#include "lib/clock.h"

#define READY_PATIENCE_NS (30 * NS_PER_S)
#define READY_RETRY_NS (20 * NS_PER_MS)
/* For a client to notice that its server has gone. */
#define STOP_ECHO_NS (100 * NS_PER_MS)

struct helper {
    const char *title;
    const char *preparing;
    bool may_end; /* a workload was stopped while it ran */
    bool ran_with_workload;
    struct launch main;
    struct launch prepare;
    struct launch ready;
    struct child child;
};

/* *has_exited is false if the deadline or a stop order came first; it has been ended then. */
static struct perfrig_error *run_until(struct child *child, const struct launch *launch,
                                       struct control_input *input, uint64_t deadline_ns,
                                       struct child_report *report, bool *has_exited)
{
    TRY(child_start(child, launch));
    TRY(child_release(child));
    TRY(control_input_wait(input, child->socket, deadline_ns, has_exited));
    *has_exited &= !input->is_stopped;
    return child_finish(child, *has_exited ? 0 : SIGTERM, report);
}

struct perfrig_error *run_unmeasured(struct child *child, const struct launch *launch,
                                     struct control_input *input, const char *what,
                                     int expected_status)
{
    uint64_t timeout_ns = launch->workload->timeout_ns;
    struct child_report report;
    bool has_exited;

    TRY(run_until(child, launch, input, timeout_ns ? clock_now_ns() + timeout_ns : NO_DEADLINE,
                  &report, &has_exited));
    if (report.input_code)
        return input_feed_explain(report.input_code);
    if (has_exited)
        return child_judge(launch, &report, what, expected_status);
    if (input->is_stopped)
        return NULL;
    return child_timed_out(launch, what, timeout_ns);
}

struct perfrig_error *launch_prepare_aside(struct arena *arena, const struct job_workload *workload,
                                           const char *const *argv, struct launch *launch)
{
    if (!argv)
        return NULL;
    TRY(launch_prepare(arena, workload, argv, launch));
    launch->keeps_our_files = true;
    return NULL;
}

static bool command_has_exited(const struct helper *helper)
{
    return !helper->child.launch ||
           poll(&(struct pollfd){helper->child.socket, POLLIN, 0}, 1, 0) > 0;
}

/* A helper may end by itself, as a load generator does, or leave a daemon and end. */
static struct perfrig_error *check_helper(struct helper *helper)
{
    struct child_report report;

    if (!helper->child.launch || helper->may_end || !command_has_exited(helper))
        return NULL;
    if (child_exited_with(&helper->child, helper->main.workload->expect_status))
        return NULL;
    TRY(child_finish(&helper->child, SIGTERM, &report));
    return child_judge(&helper->main, &report, helper->title, helper->main.workload->expect_status);
}

static struct perfrig_error *await_ready(struct helper *helper, struct control_input *input)
{
    const struct job_workload *section = helper->main.workload;
    uint64_t patience_ns = section->timeout_ns ?: READY_PATIENCE_NS;
    uint64_t deadline_ns = clock_now_ns() + patience_ns;
    CLEANUP(child_close) struct child probe = {0};

    while (clock_now_ns() < deadline_ns) {
        struct child_report report;
        bool has_exited;

        TRY(run_until(&probe, &helper->ready, input, deadline_ns, &report, &has_exited));
        if (input->is_stopped)
            return NULL;
        TRY(check_helper(helper));
        if (report.code)
            return child_judge(&helper->ready, &report, helper->title, 0);
        if (has_exited && report.wait_status == 0)
            return NULL;
        TRY(control_input_wait(input, -1, clock_now_ns() + READY_RETRY_NS, &has_exited));
    }
    return error_at(error_remedy(error_new(PERFRIG_WORKLOAD_FAILED, "%s was not ready after %g s",
                                           helper->title, (double)patience_ns / NS_PER_S),
                                 "check its `ready` command, or give it a longer `timeout`"),
                    section->place);
}

static struct perfrig_error *start_helper(struct helper *helper, struct control_input *input)
{
    if (helper->prepare.argv)
        TRY(run_unmeasured(&helper->child, &helper->prepare, input, helper->preparing, 0));
    if (input->is_stopped)
        return NULL;
    TRY(child_start(&helper->child, &helper->main));
    if (helper->child.report->code)
        return child_judge(&helper->main, helper->child.report, helper->title, 0);
    TRY(child_empty_outputs(&helper->child));
    TRY(child_release(&helper->child));
    return helper->ready.argv ? await_ready(helper, input) : NULL;
}

struct perfrig_error *helpers_start(struct helpers *helpers, const struct job *job,
                                    struct control_input *input, struct arena *arena)
{
    VEC_FOREACH (section, &job->helpers) {
        struct helper *helper = ARENA_NEW(arena, struct helper);

        TRY_ALLOC(helper && VEC_PUSH(arena, &helpers->started, helper) &&
                  (helper->title = arena_printf(arena, "helper %s", section->label)) &&
                  (helper->preparing = arena_printf(arena, "`prepare` of %s", helper->title)));
        TRY(launch_prepare(arena, section, section->argv, &helper->main));
        TRY(launch_prepare_aside(arena, section, section->prepare, &helper->prepare));
        TRY(launch_prepare_aside(arena, section, section->ready, &helper->ready));
        helper->ready.is_quiet = true;
        TRY(start_helper(helper, input));
    }
    return NULL;
}

void helpers_expect_stop(struct helpers *helpers)
{
    VEC_FOREACH (helper, &helpers->started)
        (*helper)->may_end = !command_has_exited(*helper);
}

/* With no daemon left behind: its supervisor has nothing but the command's remains. */
static bool has_gone(const struct helper *helper)
{
    pid_list running = {0};
    bool is_empty = command_has_exited(helper) &&
                    !procfs_list_running(helper->child.supervisor, &running) && !running.count;

    VEC_FREE(&running);
    return is_empty;
}

static struct perfrig_error *renew_helper(struct helper *helper, struct control_input *input,
                                          uint64_t deadline_ns)
{
    struct child_report report;
    bool has_exited = false;

    if (helper->may_end)
        TRY(control_input_wait(input, helper->child.socket, deadline_ns, &has_exited));
    helper->may_end = false;
    if (has_exited) {
        TRY(child_finish(&helper->child, SIGTERM, &report));
        return start_helper(helper, input);
    }

    bool runs = !has_gone(helper);
    if (helper->ran_with_workload && !runs)
        notices_warn(input->notices, "%s has ended, so only the earlier runs had it",
                     helper->title);
    helper->ran_with_workload = runs;
    return NULL;
}

struct perfrig_error *helpers_renew(struct helpers *helpers, struct control_input *input)
{
    uint64_t deadline_ns = clock_now_ns() + STOP_ECHO_NS;

    VEC_FOREACH (helper, &helpers->started)
        TRY(renew_helper(*helper, input, deadline_ns));
    return NULL;
}

const struct child *helpers_find(const struct helpers *helpers, const char *name)
{
    VEC_FOREACH (helper, &helpers->started)
        if (!strcmp((*helper)->main.workload->label, name))
            return &(*helper)->child;
    return NULL;
}

struct perfrig_error *helpers_check(struct helpers *helpers)
{
    VEC_FOREACH (helper, &helpers->started)
        TRY(check_helper(*helper));
    return NULL;
}

void helpers_stop(struct helpers *helpers)
{
    for (; helpers->started.count; helpers->started.count--) {
        struct helper *helper = helpers->started.items[helpers->started.count - 1];
        struct child_report report;

        if (helper->child.launch)
            error_free(child_finish(&helper->child, SIGTERM, &report));
        child_close(&helper->child);
    }
}
