#include "measure/session.h"

#include <sys/syscall.h>

#include "lib/clock.h"
#include "measure/counters/passes.h"
#include "measure/own_files.h"
#include "measure/schedule.h"

/* The name that results give to the system or a process, when the job runs no command. */
#define NO_WORKLOAD "main"

struct session {
    struct session_options options;
    struct arena arena;
    struct services services;
    struct registry *registry;
    struct rig rig;
    bool has_ended;
    int stop_signal;
};

static struct perfrig_error *open_parts(struct session *session)
{
    struct rig *rig = &session->rig;

    TRY(own_files_choose(&session->arena, rig->notices, session->options.job, &rig->job));
    session->options.job = session->services.job = rig->job;
    TRY(machine_open(session->options.sysroot, &session->services.machine));
    TRY(registry_open(&session->services, &session->registry));
    TRY(stream_open(session->registry, &rig->stream));
    if (stream_takes_stdout(rig->stream))
        own_files_spare_stdout(rig->job);
    TRY(planner_open(session->registry, stream_needs(rig->stream), &rig->planner));
    rig->plan = planner_plan(rig->planner);
    return NULL;
}

struct perfrig_error *session_open(const struct session_options *options, struct session **opened)
{
    struct session *session = malloc(sizeof(*session));

    TRY_ALLOC(session);
    *session = (struct session){
        .options = *options,
        .services = {.job = options->job, .notices = options->notices, .control = options->control},
        .rig = {.job = options->job, .notices = options->notices, .target_exit_fd = -1},
    };

    struct perfrig_error *error = open_parts(session);
    if (error)
        session_close(session);
    *opened = error ? NULL : session;
    return error;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    planner_close(session->rig.planner);
    if (session->rig.stream)
        stream_close(session->rig.stream);
    if (session->registry)
        registry_close(session->registry);
    if (session->services.machine)
        machine_close(session->services.machine);
    arena_free(&session->arena);
    free(session);
}

static struct perfrig_error *add_workload(struct session *session,
                                          const struct job_workload *section,
                                          struct commands *commands,
                                          struct perfrig_workload *outline)
{
    struct arena *arena = &session->arena;
    const struct perfrig_pair **params =
        ARENA_ARRAY(arena, const struct perfrig_pair *, section->params.count);

    *commands = (struct commands){.workload = section, .label = section->label};
    TRY_ALLOC(params && (commands->title = arena_printf(arena, "workload %s", section->label)));
    TRY(launch_prepare(arena, section, section->argv, &commands->main));
    TRY(launch_set_variable(arena, &commands->main, session->rig.region_link.setting));
    TRY(launch_prepare_aside(arena, section, section->prepare, &commands->prepare));
    commands->main.is_measured = session->rig.job->run.target == TARGET_WORKLOAD;
    commands->main.input = commands->prepare.input = session->rig.stdin_replay;
    for (size_t i = 0; i < ARRAY_LENGTH(session->rig.capture.fds); i++)
        commands->main.capture_fds[i] = commands->prepare.capture_fds[i] =
            session->rig.capture.fds[i];

    for (size_t i = 0; i < section->params.count; i++)
        params[i] = &section->params.items[i];
    *outline = (struct perfrig_workload){.name = section->name,
                                         .label = section->label,
                                         .command = section->command,
                                         .params = params,
                                         .param_count = section->params.count};
    return NULL;
}

static struct perfrig_error *add_workloads(struct session *session, struct schedule *schedule)
{
    const struct job *job = session->options.job;
    struct arena *arena = &session->arena;
    size_t count = MAX(job->workloads.count, 1);
    const struct perfrig_workload **outlines =
        ARENA_ARRAY(arena, const struct perfrig_workload *, count);

    TRY_ALLOC(outlines && (schedule->order = ARENA_ARRAY(arena, const struct commands *, count)));
    for (size_t i = 0; i < count; i++) {
        struct commands *commands = ARENA_NEW(arena, struct commands);
        struct perfrig_workload *outline = ARENA_NEW(arena, struct perfrig_workload);

        TRY_ALLOC(commands && outline);
        schedule->order[i] = commands;
        outlines[i] = outline;
        commands->label = outline->name = outline->label = NO_WORKLOAD;
        outline->command = "";
        if (job->workloads.count)
            TRY(add_workload(session, &job->workloads.items[i], commands, outline));
    }
    session->rig.outline.workloads = outlines;
    session->rig.outline.workload_count = schedule->workload_count = count;
    return NULL;
}

static uint64_t choose_seed(const struct rig *rig)
{
    if (rig->job->run.has_seed)
        return rig->job->run.seed;
    /* Ranks must run the workloads in the same order, and cannot agree on a random one. */
    if (rank_has_others(rig->plan->rank))
        return 1;
    /* A seed of our own is short enough to type, and for any JSON reader to keep whole. */
    return (uint32_t)clock_now_ns() ?: 1;
}

static void warn_of_ranks_repeating(const struct rig *rig)
{
    const struct job *job = rig->job;

    if (job->run.budget_ns)
        notices_warn(
            rig->notices,
            "with `budget` or `repeat = auto`, each rank decides for itself how often it runs");
    if (job->workloads.count && (job->run.repeat != 1 || job->run.warmup ||
                                 job->workloads.count > 1 || rig->plan->pass_count > 1))
        notices_warn(rig->notices,
                     "each rank runs several commands, but a launcher may allow it only one "
                     "MPI_Init; for an MPI program, repeat the launch instead");
}

static bool may_run_again(const struct plan *plan)
{
    const struct job *job = plan->job;

    VEC_FOREACH (event, &plan->events)
        if (plan_event_is(*event, PERFRIG_EVENT_WRAPPED))
            return true;
    return job->run.repeat != 1 || job->run.warmup || job->run.multiplex == MULTIPLEX_PASSES;
}

static struct perfrig_error *open_stdin_replay(struct rig *rig)
{
    const struct job *job = rig->job;

    if (!job->workloads.count || (job->workloads.count == 1 && !may_run_again(rig->plan)))
        return NULL;
    VEC_FOREACH (workload, &job->workloads)
        if (may_run_again(rig->plan) || strcmp(workload->label, workload->name) != 0)
            TRY(error_at(input_replay_check_path(workload->stdin_path), workload->place));
    return input_replay_open(&rig->stdin_replay);
}

static struct perfrig_error *run_job(struct session *session, struct schedule *schedule)
{
    struct rig *rig = &session->rig;
    const struct job *job = rig->job;

    TRY(own_files_check(job));
    TRY(machine_origin(session->services.machine, &rig->origin));
    rig->origin.is_live = true;
    schedule->random = choose_seed(rig);
    rig->outline = (struct perfrig_results){.origin = &rig->origin,
                                            .job = job->sections.items,
                                            .section_count = job->sections.count,
                                            .seed = schedule->random};
    TRY(control_input_open(&rig->input, &job->run, session->options.control, rig->notices));
    if (job->run.pid)
        rig->target_exit_fd = (int)syscall(SYS_pidfd_open, job->run.pid, 0);
    TRY(open_stdin_replay(rig));
    TRY(capture_open(job, &rig->capture));
    TRY(region_link_open(&rig->region_link));
    TRY(add_workloads(session, schedule));
    TRY(passes_assign(rig->planner));
    if (rank_has_others(rig->plan->rank))
        warn_of_ranks_repeating(rig);
    TRY(helpers_start(&rig->helpers, job, &rig->input, &session->arena));
    return schedule_run(schedule);
}

struct perfrig_error *session_run(struct session *session)
{
    struct rig *rig = &session->rig;
    struct schedule schedule = {
        .rig = rig, .options = &session->options, .start_ns = clock_now_ns()};

    struct perfrig_error *error = run_job(session, &schedule);
    bool complete = !error && !schedule.is_cut_short;
    /* Told now, so that the results carry it among their warnings. */
    if (rig->has_begun) {
        notices_fail(rig->notices, error);
        error = NULL;
    }

    child_dismiss(&rig->child);
    helpers_stop(&rig->helpers);
    close_fd(&rig->target_exit_fd);
    input_replay_close(&rig->stdin_replay);
    capture_close(&rig->capture);
    region_link_close(&rig->region_link);
    control_input_close(&rig->input);
    if (!complete)
        session->stop_signal = rig->input.stop_signal;
    if (session->options.progress)
        session->options.progress(session->options.context, NULL);
    if (rig->has_begun) {
        error = stream_end(rig->stream, complete);
        session->has_ended = !error;
    }
    child_close(&rig->child);
    return error;
}

const struct plan *session_plan(const struct session *session)
{
    return session->rig.plan;
}

const struct perfrig_results *session_results(const struct session *session)
{
    return session->has_ended ? stream_results(session->rig.stream) : NULL;
}

int session_stop_signal(const struct session *session)
{
    return session->stop_signal;
}
