#include "measure/schedule.h"

#include <math.h>

#include "lib/clock.h"

/* splitmix64: a seed gives the same order with every C library. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t z = (*state += UINT64_C(0x9e3779b97f4a7c15));

    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

static void shuffle(struct schedule *schedule)
{
    for (size_t left = schedule->workload_count; left > 1; left--) {
        size_t chosen = next_random(&schedule->random) % left;
        const struct commands *last = schedule->order[left - 1];

        schedule->order[left - 1] = schedule->order[chosen];
        schedule->order[chosen] = last;
    }
}

static void tell_progress(const struct schedule *schedule)
{
    const struct job_run *settings = &schedule->rig->job->run;
    double elapsed_ns = (double)(clock_now_ns() - schedule->start_ns);
    double planned =
        (double)(settings->warmup + settings->repeat) * (double)schedule->workload_count;
    double share = settings->repeat ? (double)schedule->runs_done / planned : 0;

    if (settings->budget_ns)
        share = fmin(fmax(share, elapsed_ns / (double)settings->budget_ns), 1);
    /* Intervals are shown as they come, and a live view has the terminal to itself. */
    if (schedule->options->progress && !schedule->rig->plan->interval_ns && share > 0 && share < 1)
        schedule->options->progress(
            schedule->options->context,
            &(struct session_progress){schedule->runs_done, share,
                                       (uint64_t)(elapsed_ns / share - elapsed_ns)});
}

static struct perfrig_error *run_one(struct schedule *schedule, const struct commands *commands,
                                     bool is_warm_up, uint64_t repeat)
{
    struct rig *rig = schedule->rig;
    struct run run = {.rig = rig,
                      .commands = commands,
                      .is_warm_up = is_warm_up,
                      .result.repeat = (uint32_t)repeat};
    struct perfrig_error *error = run_measure(&run);

    arena_free(&run.arena);
    TRY(error);
    schedule->runs_done++;
    /* Checks can never be decided on a workload that fails, so `auto` would spend its budget. */
    schedule->is_cut_short = (run.result.flags & PERFRIG_RUN_INTERRUPTED) || run.could_not_start ||
                             ((run.result.flags & PERFRIG_RUN_FAILED) && !rig->job->run.repeat);
    tell_progress(schedule);
    control_input_has_stop(&rig->input);
    return NULL;
}

static struct perfrig_error *run_round(struct schedule *schedule, bool is_warm_up, uint64_t repeat)
{
    struct rig *rig = schedule->rig;

    shuffle(schedule);
    for (size_t i = 0; i < schedule->workload_count; i++) {
        schedule->is_cut_short |=
            rig->input.is_stopped || (rig->has_begun && !stream_has_sinks(rig->stream));
        if (!schedule->is_cut_short)
            TRY(run_one(schedule, schedule->order[i], is_warm_up, repeat));
    }
    return NULL;
}

/* Whether `rounds` more of the usual length would overrun. A round is never cut, being the unit. */
static bool would_overrun(const struct schedule *schedule, uint64_t rounds)
{
    uint64_t budget_ns = schedule->rig->job->run.budget_ns;
    uint64_t rounds_done = schedule->runs_done / schedule->workload_count;
    uint64_t elapsed_ns = clock_now_ns() - schedule->start_ns;

    return budget_ns && rounds_done && elapsed_ns + rounds * (elapsed_ns / rounds_done) > budget_ns;
}

struct perfrig_error *schedule_run(struct schedule *schedule)
{
    const struct job_run *settings = &schedule->rig->job->run;
    bool is_decided = false;

    for (uint64_t i = 0;
         i < settings->warmup && !schedule->is_cut_short && !would_overrun(schedule, 2); i++)
        TRY(run_round(schedule, true, i));

    for (uint64_t repeat = 0; !schedule->is_cut_short && !is_decided; repeat++) {
        if (repeat && would_overrun(schedule, 1)) {
            if (settings->repeat)
                notices_warn(schedule->rig->notices, "the budget allowed only %llu of %llu repeats",
                             (unsigned long long)repeat, (unsigned long long)settings->repeat);
            break;
        }
        TRY(run_round(schedule, false, repeat));
        is_decided = repeat + 1 == settings->repeat;
        if (!settings->repeat && !schedule->is_cut_short)
            TRY(stream_is_decided(schedule->rig->stream, &is_decided));
    }
    return NULL;
}
