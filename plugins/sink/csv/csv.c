/* A row for each value, under one header. Rows of a whole run have no time. */
#include <math.h>
#include <stdlib.h>

#include "columns.h"
#include "common/entry.h"
#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/try.h"

#define HEADER "workload,repeat,time_ns,scope,name,value,unit,status,enabled_ns,running_ns"
#define LINE_END "\n"

struct csv {
    const struct perfrig_host *host;
    bool is_live;
    bool has_ranks;       /* merged results: the scope then says whose row it is */
    struct buffer run;    /* the fields that all rows of the run start with */
    struct buffer rank;   /* what goes before their scopes */
    struct buffer time;   /* empty outside intervals */
    struct buffer joined; /* scratch */
    struct buffer rows;
    struct columns columns;
};

static struct perfrig_error *csv_open(const struct perfrig_host *host, void **self)
{
    struct csv *csv = calloc(1, sizeof(*csv));

    TRY_ALLOC(host, csv);
    csv->host = host;

    struct perfrig_error *error = columns_open(&csv->columns, host);
    if (error) {
        columns_free(&csv->columns);
        free(csv);
        return error;
    }
    *self = csv;
    return NULL;
}

static void csv_close(void *self)
{
    struct csv *csv = self;

    buffer_free(&csv->run);
    buffer_free(&csv->rank);
    buffer_free(&csv->time);
    buffer_free(&csv->joined);
    buffer_free(&csv->rows);
    columns_free(&csv->columns);
    free(csv);
}

static void add_joined(struct csv *csv, const char *first, const char *between, const char *second)
{
    buffer_clear(&csv->joined);
    buffer_puts(&csv->joined, first);
    buffer_puts(&csv->joined, *first && *second ? between : "");
    buffer_puts(&csv->joined, second);
    escape_csv(&csv->rows, buffer_text(&csv->joined));
    buffer_putc(&csv->rows, ',');
}

/* The fields before the value. */
static void start_row(struct csv *csv, const char *scope, const char *kind, const char *name)
{
    buffer_append(&csv->rows, csv->run.data, csv->run.length);
    buffer_append(&csv->rows, csv->time.data, csv->time.length);
    buffer_putc(&csv->rows, ',');
    add_joined(csv, buffer_text(&csv->rank), "/",
               csv->rank.length && scope_is_total(scope) ? "" : scope);
    add_joined(csv, kind, ":", name);
}

/* The fields after it. */
static void end_row(struct csv *csv, const char *unit, const char *status,
                    const struct perfrig_count *timed)
{
    buffer_putc(&csv->rows, ',');
    escape_csv(&csv->rows, unit);
    buffer_putc(&csv->rows, ',');
    buffer_puts(&csv->rows, status);
    buffer_putc(&csv->rows, ',');
    if (timed)
        buffer_u64(&csv->rows, timed->enabled_ns);
    buffer_putc(&csv->rows, ',');
    if (timed)
        buffer_u64(&csv->rows, timed->running_ns);
    columns_add_fields(&csv->columns, timed ? timed->group : "", &csv->rows);
    buffer_puts(&csv->rows, LINE_END);
}

static void add_figure(struct csv *csv, const char *scope, const char *kind, const char *name,
                       uint64_t value, const char *unit)
{
    start_row(csv, scope, kind, name);
    buffer_u64(&csv->rows, value);
    end_row(csv, unit, "counted", NULL);
}

static void add_values(struct csv *csv, const struct perfrig_count *const *counts,
                       size_t count_count, const struct perfrig_metric *const *metrics,
                       size_t metric_count)
{
    for (size_t i = 0; i < count_count; i++) {
        const struct perfrig_count *count = counts[i];

        start_row(csv, count->scope, "", count_shown_name(count));
        if (count_has_value(count))
            add_count_value(&csv->rows, count);
        end_row(csv, count->unit, perfrig_count_status_name(count->status), count);
    }
    for (size_t i = 0; i < metric_count; i++) {
        const struct perfrig_metric *metric = metrics[i];
        bool has_value = isfinite(metric->value);

        start_row(csv, metric->scope, "", metric->name);
        if (has_value)
            buffer_real(&csv->rows, metric->value);
        end_row(csv, metric->unit,
                has_value ? "computed"
                          : perfrig_count_status_name(MAX(metric->status, PERFRIG_NOT_COUNTED)),
                NULL);
    }
}

static void add_regions(struct csv *csv, const struct perfrig_run *run)
{
    LOCAL_BUFFER(scope);

    for (size_t i = 0; i < run->region_count; i++) {
        const struct perfrig_region *region = run->regions[i];

        buffer_clear(&scope);
        buffer_printf(&scope, "region:%s", region->name);
        add_figure(csv, buffer_text(&scope), "", "region_calls", region->calls, "");
        add_figure(csv, buffer_text(&scope), "", "wall_time", region->wall_ns, "ns");
    }
    csv->rows.failed |= scope.failed;
}

static void add_samples(struct csv *csv, const struct perfrig_sample_totals *samples)
{
    add_figure(csv, "total", "", "samples_taken", samples->count, "");
    add_figure(csv, "total", "", "samples_lost", samples->lost, "");
    add_figure(csv, "total", "", "samples_throttled", samples->throttled, "");
    for (size_t i = 0; i < samples->event_count; i++)
        add_figure(csv, "total", "samples", samples->events[i]->name, samples->events[i]->count,
                   "");
}

static void add_outcome(struct csv *csv, const struct perfrig_run *run)
{
    start_row(csv, "total", "", "exit_status");
    if (run->flags & PERFRIG_RUN_HAS_EXIT_STATUS)
        buffer_i64(&csv->rows, run->exit_status);
    end_row(csv, "",
            run->flags & PERFRIG_RUN_TIMED_OUT     ? "timed_out"
            : run->flags & PERFRIG_RUN_INTERRUPTED ? "interrupted"
                                                   : "failed",
            NULL);
}

static struct perfrig_error *write_rows(struct csv *csv)
{
    csv->rows.failed |=
        csv->run.failed || csv->rank.failed || csv->time.failed || csv->joined.failed;
    TRY(buffer_write(&csv->rows, csv->host));
    if (csv->is_live)
        csv->host->output->flush(csv->host);
    return NULL;
}

static struct perfrig_error *csv_begin(void *self, const struct perfrig_results *results)
{
    struct csv *csv = self;

    csv->is_live = results->origin->is_live;
    csv->has_ranks = results->origin->rank < 0;
    TRY(columns_begin(&csv->columns, csv->host, results));
    if (csv->host->output->info(csv->host)->has_content)
        return NULL;
    buffer_puts(&csv->rows, HEADER);
    columns_add_header(&csv->columns, &csv->rows);
    buffer_puts(&csv->rows, LINE_END);
    return NULL;
}

static struct perfrig_error *csv_begin_run(void *self, const struct perfrig_run *run,
                                           const struct perfrig_recording *recording)
{
    struct csv *csv = self;

    (void)recording;
    buffer_clear(&csv->run);
    buffer_clear(&csv->rank);
    columns_choose_workload(&csv->columns, run->workload);
    escape_csv(&csv->run, run->workload);
    buffer_printf(&csv->run, ",%u,", run->repeat);
    if (csv->has_ranks && run->rank >= 0)
        buffer_printf(&csv->rank, "rank:%d", run->rank);
    return NULL;
}

static struct perfrig_error *csv_interval(void *self, const struct perfrig_interval *interval)
{
    struct csv *csv = self;

    buffer_u64(&csv->time, interval->time_ns);
    add_values(csv, interval->counts, interval->count_count, interval->metrics,
               interval->metric_count);
    buffer_clear(&csv->time);
    return write_rows(csv);
}

static struct perfrig_error *csv_end_run(void *self, const struct perfrig_run *run)
{
    struct csv *csv = self;
    struct usage usage = usage_of(run);

    add_values(csv, run->counts, run->count_count, run->metrics, run->metric_count);
    for (const struct perfrig_count *it = usage.counts; it < usage.counts + usage.count; it++) {
        start_row(csv, it->scope, "", it->name);
        if (count_has_value(it))
            add_count_value(&csv->rows, it);
        end_row(csv, it->unit, perfrig_count_status_name(it->status), NULL);
    }
    add_regions(csv, run);
    if (run->samples)
        add_samples(csv, run->samples);
    if (run_went_wrong(run))
        add_outcome(csv, run);
    return write_rows(csv);
}

static struct perfrig_error *csv_end(void *self, const struct perfrig_results *results)
{
    struct csv *csv = self;

    csv->has_ranks = false;
    for (size_t w = 0; w < results->workload_count; w++)
        for (size_t i = 0; i < results->workloads[w]->merged_count; i++) {
            TRY(csv_begin_run(csv, results->workloads[w]->merged[i], NULL));
            TRY(csv_end_run(csv, results->workloads[w]->merged[i]));
        }
    return write_rows(csv);
}

static const struct perfrig_option options[] = {
    {.name = "columns",
     .help = "more columns, after the fixed ones: all, or a list of group, param:NAME and tag:KEY"},
    {0},
};

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_STREAM | PERFRIG_SINK_APPENDABLE,
    .begin = csv_begin,
    .begin_run = csv_begin_run,
    .interval = csv_interval,
    .end_run = csv_end_run,
    .end = csv_end,
};

PLUGIN_ENTRY(SINK, .name = "csv", .description = "a row for each value of each interval and run",
             .options = options, .open = csv_open, .close = csv_close, .sink = &sink)
