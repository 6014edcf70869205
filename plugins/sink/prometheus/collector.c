#include "collector.h"

#include <math.h>
#include <time.h>

#include "common/results/facts.h"
#include "common/try.h"

#define FAMILY(name, help) ((struct family){"perfrig_" name, help, NULL})
#define NS_PER_SECOND 1e9L
#define LOWEST_BOUND_POWER 10  /* about 1 us */
#define HIGHEST_BOUND_POWER 36 /* about 69 s */

enum change {
    ADD,    /* an interval's share of a counter */
    SETTLE, /* a counter's total for the run */
    SET,    /* a gauge's level */
};

struct base_unit {
    const char *counter;
    const char *gauge;
};

static const struct base_unit plain = {"perfrig_events_total", "perfrig_event_level"};
static const struct base_unit seconds = {"perfrig_event_seconds_total",
                                         "perfrig_event_level_seconds"};
static const struct base_unit bytes = {"perfrig_event_bytes_total", "perfrig_event_level_bytes"};
static const struct base_unit joules = {"perfrig_event_joules_total", "perfrig_event_level_joules"};

static const struct conversion {
    const char *unit;
    const struct base_unit *base;
    long double per_unit;
} conversions[] = {
    {"ns", &seconds, 1e9L},    {"us", &seconds, 1e6L},    {"ms", &seconds, 1e3L},
    {"msec", &seconds, 1e3L},  {"s", &seconds, 1},        {"seconds", &seconds, 1},
    {"B", &bytes, 1},          {"bytes", &bytes, 1},      {"Bytes", &bytes, 1},
    {"KiB", &bytes, 0x1p-10L}, {"MiB", &bytes, 0x1p-20L}, {"GiB", &bytes, 0x1p-30L},
    {"kB", &bytes, 1e-3L},     {"MB", &bytes, 1e-6L},     {"GB", &bytes, 1e-9L},
    {"Joules", &joules, 1},    {"J", &joules, 1},         {"mJ", &joules, 1e3L},
    {"uJ", &joules, 1e6L},
};

static struct conversion conversion_of(const char *unit)
{
    for (size_t i = 0; i < ARRAY_LENGTH(conversions); i++)
        if (!strcmp(conversions[i].unit, unit))
            return conversions[i];
    return (struct conversion){unit, &plain, 1};
}

static struct buffer *start_labels(struct collector *collector)
{
    buffer_clear(&collector->labels);
    collector->labels.failed |= collector->run_labels.failed;
    buffer_append(&collector->labels, collector->run_labels.data, collector->run_labels.length);
    return &collector->labels;
}

/* Of the series with the current labels. NaN makes it absent until the next value. */
static void update(struct collector *collector, struct family family, enum change change,
                   long double value, long double per_unit, const char *scope)
{
    struct series *series = series_get(&collector->series, family, &collector->labels);

    if (!series)
        return;
    series->per_unit = per_unit;
    /* Threads come and go for as long as a run lasts. */
    series->is_transient = starts_with(scope, "thread:");
    if (isnan(value))
        series->is_absent = true;
    else if (change == ADD)
        series->this_run += value;
    else if (change == SET || value > series->this_run) /* a fall would be read as a restart */
        series->this_run = value;
}

static void collect_times(struct collector *collector, const struct perfrig_count *count,
                          enum change change)
{
    update(collector, FAMILY("event_enabled_seconds_total", "Time for which an event was wanted."),
           change, count->enabled_ns, NS_PER_SECOND, count->scope);
    update(collector, FAMILY("event_running_seconds_total", "Time for which an event was counted."),
           change, count->running_ns, NS_PER_SECOND, count->scope);
    update(collector,
           FAMILY("event_running_ratio",
                  "Share of the latest interval or run for which an event was counted."),
           SET, count->enabled_ns ? (double)count->running_ns / (double)count->enabled_ns : NAN, 1,
           count->scope);
}

static void collect_count(struct collector *collector, const struct perfrig_count *count,
                          enum change change)
{
    struct conversion conversion = conversion_of(count->unit);
    long double value = count->flags & PERFRIG_COUNT_INTEGER ? (long double)count->integer
                                                             : (long double)count->value;
    struct buffer *labels = start_labels(collector);

    if (count->status == PERFRIG_UNSUPPORTED)
        return;
    if (!count_has_value(count))
        value = NAN;
    add_label(labels, "event", count->name);
    add_label(labels, "spec", count->event);
    add_label(labels, "group", count->group);
    add_label(labels, "scope", count->scope);
    add_label(labels, "unit", conversion.base == &plain ? count->unit : "");
    if (count->flags & PERFRIG_COUNT_GAUGE)
        update(collector,
               (struct family){conversion.base->gauge, "The last level read of an event.", NULL},
               SET, value, conversion.per_unit, count->scope);
    else
        update(collector,
               (struct family){conversion.base->counter,
                               "An event's count, scaled up where it was multiplexed.", NULL},
               change, value, conversion.per_unit, count->scope);
    collect_times(collector, count, change);
}

static void collect_metrics(struct collector *collector,
                            const struct perfrig_metric *const *metrics, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer *labels = start_labels(collector);

        add_label(labels, "metric", metrics[i]->name);
        add_label(labels, "scope", metrics[i]->scope);
        add_label(labels, "unit", metrics[i]->unit);
        update(collector, FAMILY("metric", "A metric of the job, over the latest interval or run."),
               SET, metrics[i]->value, 1, metrics[i]->scope);
    }
}

static void collect_measured(struct collector *collector, enum change change, uint64_t nanoseconds)
{
    start_labels(collector);
    update(collector, FAMILY("measured_seconds_total", "Time that was measured."), change,
           nanoseconds, NS_PER_SECOND, "");
}

static void collect_sample_totals(struct collector *collector, enum change change, uint64_t count,
                                  uint64_t lost, uint64_t throttled)
{
    start_labels(collector);
    update(collector, FAMILY("samples_total", "Samples taken."), change, count, 1, "");
    update(collector, FAMILY("samples_lost_total", "Samples that the kernel dropped."), change,
           lost, 1, "");
    update(collector,
           FAMILY("samples_throttled_total", "Times that the kernel suspended sampling."), change,
           throttled, 1, "");
}

void collector_samples(struct collector *collector, uint64_t count, uint64_t lost,
                       uint64_t throttled)
{
    collect_sample_totals(collector, ADD, count, lost, throttled);
}

static void name_source(struct buffer *labels, const char *workload, int32_t rank)
{
    buffer_clear(labels);
    add_label(labels, "workload", workload);
    if (rank >= 0)
        buffer_printf(labels, "%srank=\"%d\"", labels->length ? "," : "", rank);
}

void collector_begin_run(struct collector *collector, const struct perfrig_run *run,
                         bool is_sampled)
{
    name_source(&collector->run_labels, run->workload, run->rank);
    if (is_sampled)
        collector_samples(collector, 0, 0, 0);
}

void collector_interval(struct collector *collector, const struct perfrig_interval *interval)
{
    for (size_t i = 0; i < interval->count_count; i++)
        collect_count(collector, interval->counts[i], ADD);
    collect_metrics(collector, interval->metrics, interval->metric_count);
    collect_measured(collector, ADD, interval->measured_ns);
    series_sweep(&collector->series);
}

static void collect_outcome(struct collector *collector, const struct perfrig_run *run)
{
    start_labels(collector);
    update(collector, FAMILY("runs_total", "Runs that have ended."), ADD, 1, 1, "");
    update(collector, FAMILY("runs_failed_total", "Runs whose workload failed."), ADD,
           run->flags & PERFRIG_RUN_FAILED ? 1 : 0, 1, "");
    if (run->flags & PERFRIG_RUN_HAS_WALL_TIME)
        update(collector, FAMILY("wall_seconds_total", "Length of the runs that have ended."), ADD,
               run->wall_ns, NS_PER_SECOND, "");
    if (run_measure_is_known(&run_measures[RUN_USER_TIME], run))
        update(collector, FAMILY("user_seconds_total", "CPU time of the workload in user mode."),
               ADD, run->user_ns, NS_PER_SECOND, "");
    if (run_measure_is_known(&run_measures[RUN_SYSTEM_TIME], run))
        update(collector, FAMILY("system_seconds_total", "CPU time of the workload in the kernel."),
               ADD, run->system_ns, NS_PER_SECOND, "");
    if (run_measure_is_known(&run_measures[RUN_MAX_RSS], run))
        update(collector, FAMILY("max_rss_bytes", "Peak resident memory in the latest run."), SET,
               run->max_rss_bytes, 1, "");
}

static void add_to_histogram(struct collector *collector, const char *part, long double value,
                             long double per_unit)
{
    const struct family family = {"perfrig_region_latency_seconds",
                                  "How long the calls of a probed region took.", part};

    update(collector, family, ADD, value, per_unit, "");
}

/* The bounds are powers of two, which the results' buckets share, and the same in every scrape. */
static void collect_latency(struct collector *collector, const struct perfrig_region *region)
{
    struct buffer *labels = &collector->labels;
    size_t length = labels->length, next = 0;
    uint64_t calls = 0;

    for (int power = LOWEST_BOUND_POWER; power <= HIGHEST_BOUND_POWER; power++) {
        uint64_t bound_ns = UINT64_C(1) << power;

        while (next < region->bucket_count && region->histogram[next]->high_ns <= bound_ns)
            calls += region->histogram[next++]->count;
        buffer_puts(labels, ",le=\"");
        buffer_real(labels, (double)bound_ns / 1e9);
        buffer_putc(labels, '"');
        add_to_histogram(collector, "_bucket", calls, 1);
        buffer_set_length(labels, length);
    }
    add_label(labels, "le", "+Inf");
    add_to_histogram(collector, "_bucket", region->calls, 1);
    buffer_set_length(labels, length);
    add_to_histogram(collector, "_sum", region->total_ns, NS_PER_SECOND);
    add_to_histogram(collector, "_count", region->calls, 1);
    update(collector,
           FAMILY("region_unmatched_total", "Begins and ends of a region that made no call."), ADD,
           region->unmatched, 1, "");
}

/* A thread's share gets a scope, so that it is not added to the whole by mistake. */
static void collect_region(struct collector *collector, const struct perfrig_region *region)
{
    const char *thread = strstr(region->name, "/thread:");
    const char *scope = thread ? thread + 1 : "total";
    struct buffer *labels = start_labels(collector);
    LOCAL_BUFFER(name);

    buffer_append(&name, region->name,
                  thread ? (size_t)(thread - region->name) : strlen(region->name));
    add_label(labels, "region", buffer_text(&name));
    add_label(labels, "scope", scope);
    labels->failed |= name.failed;
    update(collector, FAMILY("region_calls_total", "Times that a region was run."), ADD,
           region->calls, 1, scope);
    update(collector, FAMILY("region_seconds_total", "Time in a region, summed over threads."), ADD,
           region->wall_ns, NS_PER_SECOND, scope);
    if (region->flags & PERFRIG_REGION_PROBED && !labels->failed)
        collect_latency(collector, region);
}

void collector_end_run(struct collector *collector, const struct perfrig_run *run)
{
    const struct perfrig_sample_totals *samples = run->samples;

    for (size_t i = 0; i < run->count_count; i++)
        collect_count(collector, run->counts[i], SETTLE);
    collect_metrics(collector, run->metrics, run->metric_count);
    if (run->measured_ns)
        collect_measured(collector, SETTLE, run->measured_ns);
    if (samples)
        collect_sample_totals(collector, SETTLE, samples->count, samples->lost, samples->throttled);
    for (size_t i = 0; samples && i < samples->event_count; i++) {
        add_label(start_labels(collector), "event", samples->events[i]->name);
        update(collector,
               FAMILY("samples_coverage_ratio",
                      "Share of an event's count that the latest run's samples stand for."),
               SET, samples->events[i]->coverage, 1, "");
    }
    for (size_t i = 0; i < run->region_count; i++)
        collect_region(collector, run->regions[i]);
    collect_outcome(collector, run);
    series_end_run(&collector->series);
    series_sweep(&collector->series);
}

void collector_checks(struct collector *collector, const struct perfrig_results *results)
{
    for (size_t i = 0; i < results->check_count; i++) {
        const struct perfrig_check *check = results->checks[i];

        name_source(&collector->labels, check->workload, results->origin->rank);
        add_label(&collector->labels, "check", check->name);
        add_label(&collector->labels, "measure", check->measure ? check->measure : "");
        add_label(&collector->labels, "scope", check->scope);
        if (check->statistic != PERFRIG_STATISTIC_MEDIAN)
            add_label(&collector->labels, "statistic", perfrig_statistic_name(check->statistic));
        add_label(&collector->labels, "verdict", perfrig_verdict_name(check->verdict));
        update(collector, FAMILY("check_info", "A check of the job, with its verdict as a label."),
               SET, 1, 1, "");
    }
}

void collector_stamp(struct collector *collector)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    start_labels(collector);
    update(collector,
           FAMILY("last_update_timestamp_seconds", "When these values were last updated."), SET,
           now.tv_sec * 1000.0L + floorl(now.tv_nsec / 1e6L), 1000, "");
}

void collector_free(struct collector *collector)
{
    series_free(&collector->series);
    buffer_free(&collector->run_labels);
    buffer_free(&collector->labels);
}
