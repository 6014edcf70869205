/* perfrig merge: the results of ranks or hosts as one, through any sinks. */
#include "replay/merge/merge.h"

#include "cli/cli.h"
#include "cli/signals.h"
#include "replay/results.h"

struct merging {
    struct job *job;
    struct services services;
    struct registry *registry;
    struct stream *stream;
};

static void close_merging(struct merging *merging)
{
    stream_close(merging->stream);
    registry_close(merging->registry);
    machine_close(merging->services.machine);
    job_free(merging->job);
}

static struct perfrig_error *run_merge(struct cli *cli)
{
    CLEANUP(close_merging) struct merging merging = {.services.notices = &cli->notices};
    struct merge merge = {.arena = &cli->arena, .notices = &cli->notices};
    const struct perfrig_results *results;

    TRY(merge_load(&merge, &cli->operands));
    TRY(results_fill_request(&cli->arena, merge.files.items[0].results, &cli->request));
    cli->request.default_sink = "table";
    TRY(job_load(&cli->request, &cli->notices, &merging.job));
    merging.services.job = merging.job;
    TRY(machine_open(NULL, &merging.services.machine));
    TRY(registry_open(&merging.services, &merging.registry));
    VEC_FOREACH (path, &cli->operands)
        TRY(registry_protect_input(merging.registry, *path));
    TRY(stream_open(merging.registry, &merging.stream));
    TRY(merge_join(&merge, merging.job, &results));
    signals_catch(NULL);
    return results_replay(results, merging.stream);
}

const struct cli_command cli_merge = {
    .name = "merge",
    .usage = "RESULTS.json... [-s SECTION.KEY=VALUE]... [-o TYPE[:PATH]]...",
    .summary = "join the results of ranks or hosts into one",
    .details = "Sums the counts, computes the metrics anew, and shows how ranks and hosts differ.\n"
               "A file that is missing, given twice, damaged, or from another job or launch is\n"
               "named; the rest are merged, and the exit status is 2.\n",
    .options = CLI_SETTINGS | CLI_OUTPUTS,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_merge,
};
