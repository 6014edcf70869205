#include "cli/cli.h"
#include "cli/signals.h"
#include "replay/results.h"

static struct perfrig_error *replay(const struct services *services, const char *old_path,
                                    const char *new_path, const struct perfrig_results *results)
{
    struct registry *registry;
    struct stream *stream = NULL;

    TRY(registry_open(services, &registry));

    struct perfrig_error *error = registry_protect_input(registry, old_path);
    error = error ?: registry_protect_input(registry, new_path);
    error = error ?: stream_open(registry, &stream);
    if (!error) {
        signals_catch(NULL);
        stream_compare_with(stream, old_path);
        error = results_replay(results, stream);
    }
    stream_close(stream);
    registry_close(registry);
    return error;
}

/* The runs that ended well may look fine, but the job that made the file did not pass. */
static void report_failed_runs(struct notices *notices, const char *path,
                               const struct perfrig_results *results)
{
    /* A sum that lacks a rank would pass for an improvement. */
    if (!results->complete && results->workload_count && results->workloads[0]->merged_count)
        notices_fail(notices, error_new(PERFRIG_BAD_INPUT, "%s is from an incomplete merge", path));
    else if (!results->complete)
        notices_warn(notices, "%s is from a job that was cut short", path);
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        size_t failed = 0;

        for (size_t k = 0; k < workload->run_count; k++)
            failed += !!(workload->runs[k]->flags & PERFRIG_RUN_FAILED);
        if (failed)
            notices_fail(notices, error_new(PERFRIG_WORKLOAD_FAILED,
                                            "%s: workload '%s' failed in %zu of %zu runs", path,
                                            workload->label, failed, workload->run_count));
    }
}

static struct perfrig_error *compare(struct cli *cli)
{
    const char *old_path = cli->operands.items[0];
    const char *new_path = cli->operands.items[1];
    const struct perfrig_results *results;
    struct job_request request = cli->request;
    struct job *job;
    struct machine *machine = NULL;

    TRY(saved_load(&cli->arena, new_path, &results));
    report_failed_runs(&cli->notices, new_path, results);
    request.default_sink = "table";
    request.is_replay = true;
    request.stored = results->job;
    request.stored_count = results->section_count;
    TRY(job_load(&request, &cli->notices, &job));

    struct perfrig_error *error = machine_open(NULL, &machine);
    if (!error) {
        struct services services = {.job = job, .machine = machine, .notices = &cli->notices};

        error = replay(&services, old_path, new_path, results);
        machine_close(machine);
    }
    job_free(job);
    return error;
}

const struct cli_command cli_compare = {
    .name = "compare",
    .usage = "OLD.json NEW.json [OPTIONS]",
    .summary = "judge saved results against earlier ones",
    .details =
        "Applies NEW's checks with OLD as their baseline, and shows each measure's ratio to\n"
        "OLD. To add a check: -s check.time.compare=wall_time -s check.time.tolerance=5%\n",
    .options = CLI_SETTINGS | CLI_OUTPUTS,
    .min_operands = 2,
    .max_operands = 2,
    .run = compare,
};
