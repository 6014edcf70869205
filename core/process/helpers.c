#include "process/helpers.h"

#include "lib/clock.h"

#define READY_PATIENCE_NS (30 * NS_PER_S)
#define READY_RETRY_NS (20 * NS_PER_MS)

struct helper {
    const char *title;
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

/* A helper may end by itself, as a load generator does, or leave a daemon and end. */
static struct perfrig_error *check_helper(struct helper *helper)
{
    struct pollfd news = {helper->child.socket, POLLIN, 0};
    struct child_report report;

    if (!helper->child.launch || poll(&news, 1, 0) <= 0)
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

static struct perfrig_error *start_helper(struct helper *helper, const struct job_workload *section,
                                          struct control_input *input, struct arena *arena)
{
    const char *preparing = arena_printf(arena, "`prepare` of helper %s", section->label);

    TRY_ALLOC(preparing && (helper->title = arena_printf(arena, "helper %s", section->label)));
    TRY(launch_prepare(arena, section, section->argv, &helper->main));
    TRY(launch_prepare_aside(arena, section, section->prepare, &helper->prepare));
    TRY(launch_prepare_aside(arena, section, section->ready, &helper->ready));
    helper->ready.is_quiet = true;

    if (section->prepare)
        TRY(run_unmeasured(&helper->child, &helper->prepare, input, preparing, 0));
    if (input->is_stopped)
        return NULL;
    TRY(child_start(&helper->child, &helper->main));
    TRY(child_release(&helper->child));
    return section->ready ? await_ready(helper, input) : NULL;
}

struct perfrig_error *helpers_start(struct helpers *helpers, const struct job *job,
                                    struct control_input *input, struct arena *arena)
{
    VEC_FOREACH (section, &job->helpers) {
        struct helper *helper = ARENA_NEW(arena, struct helper);

        TRY_ALLOC(helper && VEC_PUSH(arena, &helpers->started, helper));
        TRY(start_helper(helper, section, input, arena));
    }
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
