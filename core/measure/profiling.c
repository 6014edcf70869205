#include "measure/profiling.h"

#include <string.h>

#include "lib/clock.h"
#include "measure/counters/pass_assignment.h"

#define FEWEST_ROUNDS 2
#define USUAL_ROUNDS 10
#define MOST_ROUNDS 100
#define SHORT_NS (2 * NS_PER_S) /* more rounds than usual are run until this has passed */
#define LONG_NS (30 * NS_PER_S) /* and fewer after this */

/* A job of its own, with no sink and no say in the exit status, on the gated job's runner. */
struct profiler {
    struct arena arena;
    struct notices notices;
    struct job *loaded;
    struct job job;
    struct services services;
    struct registry *registry;
    struct reporter reporter;
    struct schedule schedule;
    const char *failure;
};

static void profiler_close(struct profiler *profiler)
{
    planner_close(profiler->schedule.planner);
    stream_close(profiler->reporter.stream);
    registry_close(profiler->registry);
    job_free(profiler->loaded);
    notices_free(&profiler->notices);
    arena_free(&profiler->arena);
}

/* Warnings were given for the gated runs, or are about sampling that nobody asked to see. */
static void keep_failure(void *context, const struct perfrig_error *notice)
{
    struct profiler *profiler = context;

    if (notice->status != PERFRIG_OK && !profiler->failure)
        profiler->failure = arena_strdup(&profiler->arena, notice->cause) ?: "out of memory";
}

static struct perfrig_error *derive_job(struct profiler *profiler, const struct job *gated,
                                        const char *event)
{
    const char *settings[] = {"sampling.frequency=1999", "sampling.callchain=auto"};
    const struct job_request request = {
        .events = {.items = &event, .count = 1},
        .settings = {.items = settings, .count = ARRAY_LENGTH(settings)},
        .command = gated->workloads.items->argv,
    };
    struct job *job = &profiler->job;

    TRY(job_load(&request, &profiler->notices, &profiler->loaded));
    *job = *profiler->loaded;
    job->workloads = gated->workloads;
    job->helpers = gated->helpers;
    job->pmus = gated->pmus;
    job->run = gated->run;
    job->run.repeat = MOST_ROUNDS;
    job->run.interval_ns = 0;
    job->run.per = PER_TOTAL;
    job->run.multiplex = MULTIPLEX_SCALE;
    return NULL;
}

static struct perfrig_error *profiler_open(struct profiler *profiler, const char *event)
{
    struct schedule *schedule = &profiler->schedule;
    struct stream **stream = &profiler->reporter.stream;

    TRY(derive_job(profiler, profiler->services.job, event));
    profiler->services.job = &profiler->job;
    profiler->services.notices = &profiler->notices;
    TRY(registry_open(&profiler->services, &profiler->registry));
    TRY(stream_open_for_profiles(profiler->registry, stream));
    TRY(planner_open(profiler->registry, stream_needs(*stream), &schedule->planner));
    TRY(reporter_describe(&profiler->reporter, planner_plan(schedule->planner), schedule->random,
                          &profiler->arena));
    return passes_assign(schedule->planner);
}

static bool is_involved(const unexplained_list *all, const char *event, const char *label)
{
    VEC_FOREACH (each, all)
        if (!strcmp(each->event, event) &&
            (!strcmp(each->check->workload, label) || !strcmp(each->check->baseline, label)))
            return true;
    return false;
}

/* Its mean run, as the gate measured it. */
static uint64_t usual_ns(const struct perfrig_workload *workload)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < workload->run_count; i++)
        sum += workload->runs[i]->wall_ns;
    return sum / MAX(workload->run_count, 1);
}

/* The number depends on time alone: stopping by what was found would name false causes. */
static bool wants_round(uint64_t done, uint64_t spent_ns)
{
    if (done < SCHEDULE_PROFILING_ROUNDS)
        return true;
    return done < MOST_ROUNDS && spent_ns < (done < USUAL_ROUNDS ? LONG_NS : SHORT_NS);
}

static struct perfrig_error *run_rounds(struct profiler *profiler, const struct schedule *gated,
                                        const unexplained_list *all, const char *event)
{
    const struct perfrig_results *results = stream_results(gated->reporter->stream);
    struct schedule *schedule = &profiler->schedule;
    uint64_t budget_ns = profiler->job.run.budget_ns, start_ns = clock_now_ns(), round_ns = 0;
    VEC(const struct launches *) order = {0};

    for (size_t i = 0; i < results->workload_count; i++) {
        if (!is_involved(all, event, results->workloads[i]->label))
            continue;
        TRY_ALLOC(VEC_PUSH(&profiler->arena, &order, &gated->runner->workloads[i]));
        round_ns += usual_ns(results->workloads[i]);
    }
    for (uint64_t done = 0; !schedule->is_cut_short && !profiler->failure; done++) {
        uint64_t now_ns = clock_now_ns();
        uint64_t ahead_ns = done ? (now_ns - start_ns) / done : FEWEST_ROUNDS * round_ns;

        if (!wants_round(done, now_ns - start_ns) ||
            (budget_ns && now_ns - gated->start_ns + ahead_ns > budget_ns))
            break;
        TRY(schedule_round(schedule, order.items, order.count, false, done));
    }
    return NULL;
}

static const struct perfrig_workload *find_workload(const struct perfrig_results *results,
                                                    const char *label)
{
    for (size_t i = 0; i < results->workload_count; i++)
        if (!strcmp(results->workloads[i]->label, label) && results->workloads[i]->run_count)
            return results->workloads[i];
    return NULL;
}

static struct perfrig_error *explain(struct profiler *profiler, struct stream *gated,
                                     struct perfrig_check *check)
{
    const struct perfrig_workload *baseline = NULL, *workload = NULL;
    const char *note = "the budget left no time for profiling rounds";

    if (profiler->reporter.has_begun) {
        baseline = find_workload(stream_results(profiler->reporter.stream), check->baseline);
        workload = find_workload(stream_results(profiler->reporter.stream), check->workload);
    }
    if (profiler->failure)
        TRY_ALLOC(note = arena_printf(&profiler->arena, "the profiling rounds failed: %s",
                                      profiler->failure));
    else if (profiler->schedule.is_cut_short)
        note = "the profiling rounds were stopped";
    else if (baseline && workload && workload->runs[0]->profile_count)
        return stream_explain(gated, check, baseline, workload);
    else if (workload)
        note = "the profiling rounds could not sample its event";
    return stream_excuse(gated, check, note);
}

static struct perfrig_error *profile_event(const struct schedule *gated,
                                           const struct services *services,
                                           const unexplained_list *all, const char *event)
{
    CLEANUP(profiler_close)
    struct profiler profiler = {
        .notices = NOTICES_INIT,
        .services = *services,
        .schedule = {.runner = gated->runner,
                     .reporter = &profiler.reporter,
                     .random = gated->random,
                     .is_cut_short = gated->runner->input.is_stopped},
    };

    profiler.notices.show = keep_failure;
    profiler.notices.context = &profiler;
    notices_fail(&profiler.notices,
                 profiler_open(&profiler, event) ?: run_rounds(&profiler, gated, all, event));
    VEC_FOREACH (each, all)
        if (!strcmp(each->event, event))
            TRY(explain(&profiler, gated->reporter->stream, each->check));
    return NULL;
}

struct perfrig_error *profiling_run(const struct schedule *gated, const struct services *services)
{
    const unexplained_list *all;

    if (!job_has_profiling_rounds(services->job))
        return NULL;
    TRY(stream_judge(gated->reporter->stream, &all));
    VEC_FOREACH (each, all)
        if (!each->check->causes_note)
            TRY(profile_event(gated, services, all, each->event));
    return NULL;
}
