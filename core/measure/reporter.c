#include "measure/reporter.h"

/* The name that results give to the system or a process, when the job runs no command. */
#define NO_WORKLOAD "main"

static const struct perfrig_workload *describe_workload(const struct job_workload *section,
                                                        struct arena *arena)
{
    struct perfrig_workload *outline = ARENA_NEW(arena, struct perfrig_workload);
    const struct perfrig_pair **params =
        ARENA_ARRAY(arena, const struct perfrig_pair *, section->params.count);

    if (!outline || !params)
        return NULL;
    for (size_t i = 0; i < section->params.count; i++)
        params[i] = &section->params.items[i];
    *outline = (struct perfrig_workload){.name = section->name,
                                         .label = section->label,
                                         .command = section->command,
                                         .params = params,
                                         .param_count = section->params.count};
    return outline;
}

struct perfrig_error *reporter_describe(struct reporter *reporter, const struct plan *plan,
                                        uint64_t seed, struct arena *arena)
{
    static const struct perfrig_workload none = {
        .name = NO_WORKLOAD, .label = NO_WORKLOAD, .command = ""};
    const struct job *job = plan->job;
    size_t count = MAX(job->workloads.count, 1);
    const struct perfrig_workload **workloads =
        ARENA_ARRAY(arena, const struct perfrig_workload *, count);

    TRY_ALLOC(workloads);
    workloads[0] = &none;
    for (size_t i = 0; i < job->workloads.count; i++)
        TRY_ALLOC(workloads[i] = describe_workload(&job->workloads.items[i], arena));
    TRY(machine_origin(plan->machine, &reporter->origin));
    reporter->origin.is_live = true;
    reporter->outline = (struct perfrig_results){.origin = &reporter->origin,
                                                 .job = job->sections.items,
                                                 .section_count = job->sections.count,
                                                 .workloads = workloads,
                                                 .workload_count = count,
                                                 .seed = seed};
    return NULL;
}

void reporter_spare_files(const struct reporter *reporter, const struct run *run)
{
    if (run->could_not_start && !run->result.repeat)
        stream_spare_files(reporter->stream);
}

struct perfrig_error *reporter_begin(struct reporter *reporter, struct run *run,
                                     const struct perfrig_recording *recording)
{
    if (!reporter->has_begun)
        TRY(stream_begin(reporter->stream, &reporter->outline));
    reporter->has_begun = true;
    reporter_spare_files(reporter, run);
    if (run->has_begun || run->is_warm_up)
        return NULL;
    run->result.workload = run->workload ? run->workload->main.workload->label : NO_WORKLOAD;
    run->result.hostname = reporter->origin.hostname;
    run->result.rank = reporter->origin.rank;
    TRY(stream_begin_run(reporter->stream, &run->result, recording));
    run->has_begun = true;
    return NULL;
}
