/* perfrig report: a recording or a results file, through any sinks. */
#include "cli/cli.h"
#include "cli/signals.h"
#include "replay/perfdata/header.h"
#include "replay/perfdata/perf_data.h"
#include "replay/results.h"

struct report {
    struct input input;
    struct job *job;
    struct machine *machine;
    struct services services;
    struct registry *registry;
    struct stream *stream;
    struct perf_data *recording;
};

static void close_report(struct report *report)
{
    stream_close(report->stream);
    perf_data_close(report->recording);
    registry_close(report->registry);
    machine_close(report->machine);
    job_free(report->job);
    input_close(&report->input);
}

static struct perfrig_error *open_stream(struct report *report, struct cli *cli,
                                         const char *default_sink)
{
    const char *path = cli->operands.items[0];

    cli->request.is_replay = true;
    cli->request.default_sink = default_sink;
    TRY(job_load(&cli->request, &cli->notices, &report->job));
    TRY(machine_open(NULL, &report->machine));
    report->services = (struct services){report->job, report->machine, &cli->notices, NULL};
    TRY(registry_open(&report->services, &report->registry));
    TRY(registry_protect_input(report->registry, strcmp(path, "-") != 0 ? path : "/dev/stdin"));
    return stream_open(report->registry, &report->stream);
}

static struct perfrig_error *report_recording(struct report *report, struct cli *cli)
{
    signals_catch(NULL);
    report->input.stop = &signals_stop;

    struct perfrig_error *error = perf_data_open(&report->input, &report->recording);
    if (!error)
        error = open_stream(report, cli,
                            perf_data_has_counts(report->recording) ? "table" : "hotspots");
    if (!error)
        error = perf_data_replay(report->recording, report->stream, report->registry);
    cli->stop_signal = signals_stop;
    return error;
}

/* A results file is JSON, perhaps after a byte order mark. */
static struct perfrig_error *check_is_text(const struct input *input)
{
    if (input->available && !memchr(input->next, '\0', MIN(input->available, HEADER_MAGIC_SIZE)))
        return NULL;
    if (input->available >= 2 && input->next[0] >= 0xfe && input->next[1] >= 0xfe)
        return NULL;
    return error_at(error_new(PERFRIG_BAD_INPUT,
                              input->available ? "this is neither perf.data nor a results file"
                                               : "the file is empty: it ends at byte offset 0"),
                    input->name);
}

static struct perfrig_error *load_results(struct input *input, struct arena *arena,
                                          const struct perfrig_results **results)
{
    LOCAL_BUFFER(text);

    if (input->size <= SAVED_SIZE_LIMIT)
        TRY(input_skip(input, SAVED_SIZE_LIMIT + 1, &text));
    if (MAX(input->size, text.length) > SAVED_SIZE_LIMIT)
        return error_at(error_new(PERFRIG_BAD_INPUT,
                                  "this is not perf.data, and is over the limit of %zu MB for a "
                                  "results file",
                                  SAVED_SIZE_LIMIT >> 20),
                        input->name);
    return saved_parse(arena, input->name, text.data, text.length, results);
}

static struct perfrig_error *report_results(struct report *report, struct cli *cli)
{
    const struct perfrig_results *results = NULL;

    TRY(check_is_text(&report->input));
    TRY(load_results(&report->input, &cli->arena, &results));
    TRY(results_fill_request(&cli->arena, results, &cli->request));
    TRY(open_stream(report, cli, "table"));
    signals_catch(NULL);
    return results_replay(results, report->stream);
}

static struct perfrig_error *run_report(struct cli *cli)
{
    CLEANUP(close_report) struct report report = {0};
    bool is_recording;

    TRY(input_open(&report.input, cli->operands.items[0]));
    TRY(perf_data_recognise(&report.input, &is_recording));
    return is_recording ? report_recording(&report, cli) : report_results(&report, cli);
}

const struct cli_command cli_report = {
    .name = "report",
    .usage = "FILE [-s SECTION.KEY=VALUE]... [-o TYPE[:PATH]]...",
    .summary = "send a perf.data recording or a results file through any sinks",
    .details = "FILE may be a directory from `perf record --threads`, or - for standard input.\n"
               "Without -o, a recording shows its hot spots; counts and results show as a table.\n"
               "A damaged recording gives its whole records, the byte offset, and exit status 2.\n",
    .options = CLI_SETTINGS | CLI_OUTPUTS,
    .min_operands = 1,
    .max_operands = 1,
    .run = run_report,
};
