#include "measure/schedule.h"

#include <math.h>

#include "lib/clock.h"
#include "measure/drill.h"
#include "measure/pass.h"
#include "measure/wrapped.h"

/* splitmix64: a seed gives the same order with every C library. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t z = (*state += UINT64_C(0x9e3779b97f4a7c15));

    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

static void shuffle(const struct launches **order, size_t count, uint64_t *random)
{
    for (size_t left = count; left > 1; left--) {
        size_t chosen = next_random(random) % left;
        const struct launches *last = order[left - 1];

        order[left - 1] = order[chosen];
        order[chosen] = last;
    }
}

/* Without a workload, a round is one wait. */
static size_t round_length(const struct job *job)
{
    return MAX(job->workloads.count, 1);
}

static void tell_progress(const struct schedule *schedule, const struct plan *plan)
{
    const struct job_run *settings = &plan->job->run;
    double elapsed_ns = (double)(clock_now_ns() - schedule->start_ns);
    double planned =
        (double)(settings->warmup + settings->repeat) * (double)round_length(plan->job);
    double share = settings->repeat ? (double)schedule->runs_done / planned : 0;

    if (settings->budget_ns)
        share = fmin(fmax(share, elapsed_ns / (double)settings->budget_ns), 1);
    /* Intervals are shown as they come, and a live view has the terminal to itself. */
    if (schedule->show_progress && !plan->interval_ns && share > 0 && share < 1)
        schedule->show_progress(schedule->context,
                                &(struct progress){schedule->runs_done, share,
                                                   (uint64_t)(elapsed_ns / share - elapsed_ns)});
}

static struct perfrig_error *end_pass(struct runner *runner, struct run *run)
{
    struct perfrig_error *error = runner_check(runner);

    /* The fault is a helper's, so the workload's status, perhaps from our signal, is no cause. */
    if (error && !(run->result.flags & PERFRIG_RUN_FAILED) && run->result.exit_status > 128) {
        run->result.flags &= ~(uint32_t)PERFRIG_RUN_HAS_EXIT_STATUS;
        run->result.signal = run->result.exit_status = 0;
    }
    run->is_stopped = runner->input.is_stopped;
    return error;
}

static struct perfrig_error *run_pass(const struct schedule *schedule, struct run *run,
                                      size_t number)
{
    run->needs_region_pass = false;
    TRY(runner_prepare(schedule->runner, run->workload));
    if (schedule->runner->input.is_stopped)
        run->result.flags |= PERFRIG_RUN_INTERRUPTED;
    else
        TRY(pass_measure(schedule->planner, schedule->runner, schedule->reporter, run, number));
    return end_pass(schedule->runner, run);
}

static struct perfrig_error *run_passes(const struct schedule *schedule, struct run *run)
{
    size_t pass_count = run->is_warm_up ? 1 : run->plan->pass_count;
    bool wants_profiles = run->plan->job->checks.count ||
                          (stream_needs(schedule->reporter->stream) & PERFRIG_NEED_PROFILES);

    TRY_ALLOC(run->counts = ARENA_ARRAY(&run->arena, count_list, run->plan->events.count));
    for (size_t pass = 0; pass < pass_count && !run_is_cut_short(run); pass++) {
        bool is_skipped = false;

        if (pass)
            TRY(drill_skip_pass(run, pass, &is_skipped));
        if (is_skipped)
            continue;
        TRY(run_pass(schedule, run, pass));
        if (run->needs_region_pass && !run_is_cut_short(run))
            TRY(run_pass(schedule, run, pass_count + pass));
    }
    VEC_FOREACH (event, &run->plan->events)
        if (!run->is_warm_up && !run_is_cut_short(run) &&
            plan_event_is(*event, PERFRIG_EVENT_WRAPPED) && !run->counts[(*event)->index].count &&
            !run_is_settled(run, *event))
            TRY(wrapped_measure(schedule->runner, run, (*event)->resolution.backend, wants_profiles)
                    ?: end_pass(schedule->runner, run));
    return NULL;
}

static struct perfrig_error *run_one(struct schedule *schedule, struct run *run)
{
    struct perfrig_error *error = run_passes(schedule, run);

    map_free(&run->regions.known);
    if (error)
        run->result.flags |= PERFRIG_RUN_FAILED;
    if (run->has_begun)
        error = error_worst(error, run_gather(run)
                                       ?: stream_end_run(schedule->reporter->stream, &run->result));
    arena_free(&run->arena);
    TRY(error);
    schedule->runs_done++;
    /* Checks can never be decided on a workload that fails, so `auto` would spend its budget. */
    schedule->is_cut_short =
        (run->result.flags & PERFRIG_RUN_INTERRUPTED) || run->could_not_start ||
        ((run->result.flags & PERFRIG_RUN_FAILED) && !run->plan->job->run.repeat);
    tell_progress(schedule, run->plan);
    return NULL;
}

struct perfrig_error *schedule_round(struct schedule *schedule, const struct launches **order,
                                     size_t count, bool is_warm_up, uint64_t repeat)
{
    const struct plan *plan = planner_plan(schedule->planner);
    const struct reporter *reporter = schedule->reporter;

    shuffle(order, count, &schedule->random);
    for (size_t i = 0; i < count; i++) {
        struct control_input *input = &schedule->runner->input;

        /* A stop sent before the job began interrupts its first run, so that there are results. */
        schedule->is_cut_short |= input->is_stopped ||
                                  (schedule->runs_done && control_input_has_stop(input)) ||
                                  (reporter->has_begun && !stream_has_sinks(reporter->stream));
        if (!schedule->is_cut_short)
            TRY(run_one(schedule, &(struct run){.plan = plan,
                                                .workload = order[i],
                                                .is_warm_up = is_warm_up,
                                                .result.repeat = (uint32_t)repeat}));
    }
    return NULL;
}

/* Whether `rounds` more of the usual length would overrun. A round is never cut, being the unit. */
static bool would_overrun(const struct schedule *schedule, const struct job *job, uint64_t rounds)
{
    uint64_t budget_ns = job->run.budget_ns;
    uint64_t rounds_done = schedule->runs_done / round_length(job);
    uint64_t elapsed_ns = clock_now_ns() - schedule->start_ns;

    return budget_ns && rounds_done && elapsed_ns + rounds * (elapsed_ns / rounds_done) > budget_ns;
}

struct perfrig_error *schedule_run(struct schedule *schedule)
{
    const struct plan *plan = planner_plan(schedule->planner);
    const struct job *job = plan->job;
    AUTO_FREE const struct launches **order = calloc(round_length(job), sizeof(void *));
    bool is_decided = false;

    TRY_ALLOC(order);
    for (size_t i = 0; i < job->workloads.count; i++)
        order[i] = &schedule->runner->workloads[i];
    for (uint64_t i = 0;
         i < job->run.warmup && !schedule->is_cut_short && !would_overrun(schedule, job, 2); i++)
        TRY(schedule_round(schedule, order, round_length(job), true, i));

    for (uint64_t repeat = 0; !schedule->is_cut_short && !is_decided; repeat++) {
        bool saves_time = stream_expects_profiling(schedule->reporter->stream);

        if (repeat &&
            would_overrun(schedule, job, saves_time ? 1 + SCHEDULE_PROFILING_ROUNDS : 1)) {
            if (job->run.repeat)
                notices_warn(plan->notices, "the budget allowed only %llu of %llu repeats",
                             (unsigned long long)repeat, (unsigned long long)job->run.repeat);
            break;
        }
        TRY(schedule_round(schedule, order, round_length(job), false, repeat));
        is_decided = repeat + 1 == job->run.repeat;
        if (!job->run.repeat && !schedule->is_cut_short)
            TRY(stream_is_decided(schedule->reporter->stream, &is_decided));
    }
    return NULL;
}
