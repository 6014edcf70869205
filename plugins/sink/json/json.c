/* The results file. */
#include <stdlib.h>

#include "common/results/facts.h"
#include "common/try.h"
#include "intervals.h"
#include "items.h"

#define UNASKED_INTERVALS_MIB 64

#define PUT_LIST(document, key, list, count, make_item)                                            \
    do {                                                                                           \
        document_open(document, key, '[');                                                         \
        for (size_t index = 0; index < (count); index++)                                           \
            document_put(document, NULL, make_item((list)[index]));                                \
        document_close(document, ']');                                                             \
    } while (0)

enum keep {
    KEEP_AUTO,
    KEEP_YES,
    KEEP_NO,
};

struct json {
    const struct perfrig_host *host;
    enum keep keep;
    struct intervals intervals;
};

static struct perfrig_error *json_open(const struct perfrig_host *host, void **self)
{
    struct json *json = calloc(1, sizeof(*json));

    TRY_ALLOC(host, json);
    json->host = host;
    json->keep = (enum keep)host->option_number(host, "intervals");
    *self = json;
    return NULL;
}

static void json_close(void *self)
{
    struct json *json = self;

    intervals_free(&json->intervals);
    free(json);
}

static bool has_an_end(const struct perfrig_results *results)
{
    return !results->origin->is_live || job_setting(results, "run", "duration") ||
           (results->workload_count && *results->workloads[0]->command);
}

static struct perfrig_error *json_begin(void *self, const struct perfrig_results *results)
{
    struct json *json = self;

    if (json->keep == KEEP_AUTO && !has_an_end(results))
        json->keep = KEEP_NO;
    return NULL;
}

static struct perfrig_error *json_interval(void *self, const struct perfrig_interval *interval)
{
    struct json *json = self;

    if (json->keep == KEEP_AUTO && json->intervals.lines.length >> 20 >= UNASKED_INTERVALS_MIB) {
        json->host->warn(json->host,
                         "the results file keeps only the first %d MiB of intervals; for all, "
                         "set intervals = yes, or add a csv or jsonl sink",
                         UNASKED_INTERVALS_MIB);
        json->keep = KEEP_NO;
    }
    if (json->keep != KEEP_NO)
        TRY_ALLOC(json->host, intervals_add(&json->intervals, interval));
    return NULL;
}

static struct perfrig_error *json_end_run(void *self, const struct perfrig_run *run)
{
    struct json *json = self;

    TRY_ALLOC(json->host, intervals_end_run(&json->intervals, run));
    return NULL;
}

static void put_run(struct document *document, const struct perfrig_run *run,
                    const struct intervals *intervals)
{
    document_open(document, NULL, '{');
    document_put(document, "repeat", json_integer(run->repeat));
    if (run->rank >= 0)
        document_put(document, "rank", json_integer(run->rank));
    document_put_members(document, run_outcome_item(run));
    PUT_LIST(document, "counts", run->counts, run->count_count, count_item);
    PUT_LIST(document, "metrics", run->metrics, run->metric_count, metric_item);
    if (run->region_count)
        PUT_LIST(document, "regions", run->regions, run->region_count, region_item);
    if (run->samples)
        document_put(document, "samples", samples_item(run->samples));
    if (intervals)
        intervals_put(intervals, run, document);
    document_close(document, '}');
}

static void put_runs(struct document *document, const char *key,
                     const struct perfrig_run *const *runs, size_t count,
                     const struct intervals *intervals)
{
    document_open(document, key, '[');
    for (size_t i = 0; i < count; i++)
        put_run(document, runs[i], intervals);
    document_close(document, ']');
}

static void put_workload(struct document *document, const struct perfrig_workload *workload,
                         const struct intervals *intervals)
{
    document_open(document, NULL, '{');
    document_put(document, "name", value_text(workload->name));
    document_put(document, "label", value_text(workload->label));
    document_put(document, "command", value_text(workload->command));
    document_put(document, "params", params_item(workload));
    put_runs(document, "runs", workload->runs, workload->run_count, intervals);
    PUT_LIST(document, "summary", workload->summaries, workload->summary_count, summary_item);
    if (workload->merged_count)
        put_runs(document, "merged", workload->merged, workload->merged_count, NULL);
    if (workload->spread_count)
        PUT_LIST(document, "spreads", workload->spreads, workload->spread_count, spread_item);
    document_close(document, '}');
}

static void put_head(struct document *document, const struct perfrig_results *results)
{
    const struct perfrig_origin *origin = results->origin;

    document_put(document, "format", json_string("perfrig-results"));
    document_put(document, "version", json_integer(1));
    document_put(document, "complete", json_boolean(results->complete));
    document_put(document, "tool", value_text(origin->tool));
    document_put(document, "start_unix_ns", start_item(origin));
    if (results->seed || job_setting(results, "run", "seed"))
        document_put(document, "seed", value_u64(results->seed));
    if (origin->rank >= 0)
        document_put(document, "rank", json_integer(origin->rank));
    if (origin->rank_count)
        document_put(document, "rank_count", json_integer(origin->rank_count));
    if (origin->launch)
        document_put(document, "launch", value_text(origin->launch));
    document_put(document, "host", host_item(origin));
}

static struct perfrig_error *json_end(void *self, const struct perfrig_results *results)
{
    struct json *json = self;
    struct document document = {.host = json->host};

    document_open(&document, NULL, '{');
    put_head(&document, results);
    document_open(&document, "workloads", '[');
    for (size_t i = 0; i < results->workload_count; i++)
        put_workload(&document, results->workloads[i], &json->intervals);
    document_close(&document, ']');
    PUT_LIST(&document, "checks", results->checks, results->check_count, check_item);
    PUT_LIST(&document, "warnings", results->warnings, results->warning_count, value_text);
    PUT_LIST(&document, "job", results->job, results->section_count, section_item);
    document_close(&document, '}');
    return document_finish(&document);
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_option options[] = {
        {
            .name = "intervals",
            .help = "keep intervals in the file; auto does if a workload or duration ends the run",
            .fallback = "auto",
            .choices = "auto|yes|no",
            .type = PERFRIG_OPTION_CHOICE,
        },
        {0},
    };
    static const struct perfrig_sink sink = {
        .size = sizeof(sink),
        .begin = json_begin,
        .interval = json_interval,
        .end_run = json_end_run,
        .end = json_end,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_SINK),
        .name = "json",
        .version = PERFRIG_VERSION,
        .description = "all results as one document, which report, compare and merge read",
        .options = options,
        .open = json_open,
        .close = json_close,
        .sink = &sink,
    };

    return &plugin;
}
