#include "measure/session.h"

#include "lib/clock.h"
#include "measure/counters/pass_assignment.h"
#include "measure/own_files.h"
#include "measure/profiling.h"

struct session {
    struct session_options options;
    struct arena arena;
    struct services services;
    struct registry *registry;
    struct planner *planner;
    struct reporter reporter;
    bool has_ended;
    int stop_signal;
};

static struct perfrig_error *open_parts(struct session *session)
{
    struct services *services = &session->services;

    TRY(own_files_choose(&session->arena, services->notices, session->options.job, &services->job));
    TRY(machine_open(session->options.sysroot, &services->machine));
    TRY(registry_open(services, &session->registry));
    TRY(stream_open(session->registry, &session->reporter.stream));
    TRY(planner_open(session->registry, stream_needs(session->reporter.stream), &session->planner));
    return passes_check(planner_plan(session->planner));
}

struct perfrig_error *session_open(const struct session_options *options, struct session **opened)
{
    struct session *session = malloc(sizeof(*session));

    TRY_ALLOC(session);
    *session =
        (struct session){.options = *options,
                         .services = {.notices = options->notices, .control = options->control}};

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
    planner_close(session->planner);
    stream_close(session->reporter.stream);
    registry_close(session->registry);
    machine_close(session->services.machine);
    arena_free(&session->arena);
    free(session);
}

static uint64_t choose_seed(const struct plan *plan)
{
    if (plan->job->run.has_seed)
        return plan->job->run.seed;
    /* Ranks must run the workloads in the same order, and cannot agree on a random one. */
    if (rank_has_others(plan->rank))
        return 1;
    /* A seed of our own is short enough to type, and for any JSON reader to keep whole. */
    return (uint32_t)clock_now_ns() ?: 1;
}

static void warn_of_ranks_repeating(const struct plan *plan)
{
    const struct job *job = plan->job;

    if (job->run.budget_ns)
        notices_warn(
            plan->notices,
            "with `budget` or `repeat = auto`, each rank decides for itself how often it runs");
    if (job->workloads.count && (job->run.repeat != 1 || job->run.warmup ||
                                 job->workloads.count > 1 || plan->pass_count > 1))
        notices_warn(plan->notices,
                     "each rank runs several commands, but a launcher may allow it only one "
                     "MPI_Init; for an MPI program, repeat the launch instead");
}

static struct perfrig_error *run_job(struct schedule *schedule, const struct control *control,
                                     struct arena *arena)
{
    const struct plan *plan = planner_plan(schedule->planner);
    struct runner *runner = schedule->runner;
    bool spares_stdout = stream_takes_stdout(schedule->reporter->stream);

    TRY(runner_open(runner, plan, control, spares_stdout, arena));
    TRY(own_files_check(plan->job));
    TRY(reporter_describe(schedule->reporter, plan, schedule->random, arena));
    TRY(passes_assign(schedule->planner));
    if (rank_has_others(plan->rank))
        warn_of_ranks_repeating(plan);
    TRY(helpers_start(&runner->helpers, plan->job, spares_stdout, &runner->input, arena));
    return schedule_run(schedule);
}

struct perfrig_error *session_run(struct session *session)
{
    const struct session_options *options = &session->options;
    struct runner runner = {0};
    struct schedule schedule = {.planner = session->planner,
                                .runner = &runner,
                                .reporter = &session->reporter,
                                .show_progress = options->progress,
                                .context = options->context,
                                .start_ns = clock_now_ns(),
                                .random = choose_seed(session_plan(session))};

    struct perfrig_error *error = run_job(&schedule, options->control, &session->arena);
    bool complete = !error && !schedule.is_cut_short;
    if (complete && session->reporter.has_begun)
        error = profiling_run(&schedule, &session->services);
    /* Told now, so that the results carry it among their warnings. */
    if (session->reporter.has_begun) {
        notices_fail(options->notices, error);
        error = NULL;
    }

    runner_end(&runner);
    if (!complete)
        session->stop_signal = runner.input.stop_signal;
    if (options->progress)
        options->progress(options->context, NULL);
    if (session->reporter.has_begun) {
        error = stream_end(session->reporter.stream, complete);
        session->has_ended = !error;
    }
    child_close(&runner.child);
    return error;
}

const struct plan *session_plan(const struct session *session)
{
    return planner_plan(session->planner);
}

const struct perfrig_results *session_results(const struct session *session)
{
    return session->has_ended ? stream_results(session->reporter.stream) : NULL;
}

int session_stop_signal(const struct session *session)
{
    return session->stop_signal;
}
