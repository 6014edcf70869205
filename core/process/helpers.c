#include "process/helpers.h"

#include <string.h>

#include "lib/clock.h"

#define READY_PATIENCE_NS (30 * NS_PER_S)
#define READY_RETRY_NS (20 * NS_PER_MS)
/* For a client to notice that its server has gone. */
#define STOP_ECHO_NS (100 * NS_PER_MS)

struct helper {
    struct launches launches;
    struct child child;
    bool may_end; /* a workload was stopped while it ran */
    bool ran_with_workload;
};

static bool command_has_exited(const struct helper *helper)
{
    return !helper->child.launch || is_readable(helper->child.socket);
}

/* A helper may end by itself, as a load generator does, or leave a daemon and end. */
static struct perfrig_error *check_helper(const struct helper *helper)
{
    const struct child *child = &helper->child;

    if (!child->launch || helper->may_end || !command_has_exited(helper))
        return NULL;
    return child->report->end_ns ? child_judge(child->launch, child->report) : child_lost_touch();
}

static struct perfrig_error *await_ready(struct helper *helper, struct control_input *input)
{
    const struct job_workload *section = helper->launches.main.workload;
    uint64_t patience_ns = section->timeout_ns ?: READY_PATIENCE_NS;
    uint64_t deadline_ns = clock_now_ns() + patience_ns;
    CLEANUP(child_close) struct child probe = {0};

    while (clock_now_ns() < deadline_ns) {
        struct child_report report;
        bool has_exited;

        TRY(child_run_until(&probe, &helper->launches.ready, input, deadline_ns, &report,
                            &has_exited));
        if (input->is_stopped)
            return NULL;
        TRY(check_helper(helper));
        if (report.code)
            return child_judge(&helper->launches.ready, &report);
        if (has_exited && report.wait_status == 0)
            return NULL;
        TRY(control_input_wait(input, -1, clock_now_ns() + READY_RETRY_NS, &has_exited));
    }

    struct perfrig_error *error =
        error_remedy(error_new(PERFRIG_WORKLOAD_FAILED, "%s was not ready after %g s",
                               helper->launches.main.title, (double)patience_ns / NS_PER_S),
                     "check its `ready` command, or give it a longer `timeout`");
    return error_at(child_point_to_log(error, &helper->launches.main), section->place);
}

static struct perfrig_error *start_helper(struct helper *helper, struct control_input *input)
{
    if (helper->launches.prepare.argv)
        TRY(child_run(&helper->child, &helper->launches.prepare, input));
    if (input->is_stopped)
        return NULL;
    TRY(child_start(&helper->child, &helper->launches.main));
    if (helper->child.report->code)
        return child_judge(&helper->launches.main, helper->child.report);
    TRY(child_empty_outputs(&helper->child));
    TRY(child_release(&helper->child));
    return helper->launches.ready.argv ? await_ready(helper, input) : NULL;
}

struct perfrig_error *helpers_start(helper_list *helpers, const struct job *job, bool spares_stdout,
                                    struct control_input *input, struct arena *arena)
{
    VEC_FOREACH (section, &job->helpers) {
        struct helper *helper = ARENA_NEW(arena, struct helper);

        TRY_ALLOC(helper && VEC_PUSH(arena, helpers, helper));
        TRY(launches_prepare(arena, "helper", section, spares_stdout, &helper->launches));
        TRY(start_helper(helper, input));
    }
    return NULL;
}

void helpers_expect_stop(helper_list *helpers)
{
    VEC_FOREACH (helper, helpers)
        (*helper)->may_end = !command_has_exited(*helper);
}

/* With no daemon left behind: its supervisor has nothing but the command's remains. */
static bool has_gone(const struct helper *helper)
{
    pid_list running = {0};
    bool is_empty = command_has_exited(helper) &&
                    !procfs_list_descendants(helper->child.supervisor, true, &running) &&
                    !running.count;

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
                     helper->launches.main.title);
    helper->ran_with_workload = runs;
    return NULL;
}

struct perfrig_error *helpers_renew(helper_list *helpers, struct control_input *input)
{
    uint64_t deadline_ns = clock_now_ns() + STOP_ECHO_NS;

    VEC_FOREACH (helper, helpers)
        TRY(renew_helper(*helper, input, deadline_ns));
    return NULL;
}

const struct child *helpers_find(const helper_list *helpers, const char *name)
{
    VEC_FOREACH (helper, helpers)
        if (!strcmp((*helper)->launches.main.workload->label, name))
            return &(*helper)->child;
    return NULL;
}

struct perfrig_error *helpers_check(helper_list *helpers)
{
    VEC_FOREACH (helper, helpers)
        TRY(check_helper(*helper));
    return NULL;
}

void helpers_stop(helper_list *helpers)
{
    for (; helpers->count; helpers->count--) {
        struct helper *helper = helpers->items[helpers->count - 1];
        struct child_report report;

        if (helper->child.launch)
            error_free(child_finish(&helper->child, SIGTERM, &report));
        child_close(&helper->child);
    }
}
