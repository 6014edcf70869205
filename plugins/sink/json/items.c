#include "items.h"

#include <math.h>

#include "common/results/facts.h"
#include "lib/results/measures.h"

static void set_text(json_t **item, const char *key, const char *string)
{
    if (string)
        value_set(item, key, value_text(string));
}

static void set_u64(json_t **item, const char *key, uint64_t number)
{
    value_set(item, key, value_u64(number));
}

static void set_number(json_t **item, const char *key, double number)
{
    value_set(item, key, value_number(number));
}

static void set_flag(json_t **item, const char *key, bool is_set)
{
    if (is_set)
        value_set(item, key, json_true());
}

static void set_direction(json_t **item, uint32_t better)
{
    set_text(item, "better", better == PERFRIG_HIGHER_IS_BETTER ? "higher" : "lower");
}

json_t *host_item(const struct perfrig_origin *origin)
{
    json_t *item = json_object();

    set_text(&item, "hostname", origin->hostname);
    set_text(&item, "kernel", origin->kernel);
    set_text(&item, "cpu", origin->cpu);
    set_text(&item, "arch", origin->arch);
    value_set(&item, "cpu_count", origin->cpu_count ? value_u64(origin->cpu_count) : json_null());
    return item;
}

json_t *start_item(const struct perfrig_origin *origin)
{
    return origin->start_unix_ns ? value_u64(origin->start_unix_ns) : json_null();
}

static void set_usage(json_t **item, const char *key, const char *reason_key,
                      enum run_measure_id id, const struct perfrig_run *run)
{
    const struct run_measure *measure = &run_measures[id];

    if (run_measure_is_known(measure, run))
        set_u64(item, key, run_measure_integer(measure, run));
    else if (run_measure_reason(measure, run))
        value_set(item, key, json_null());
    set_text(item, reason_key, run_measure_reason(measure, run));
}

json_t *run_outcome_item(const struct perfrig_run *run)
{
    bool has_status = run->flags & PERFRIG_RUN_HAS_EXIT_STATUS;
    bool has_wall_time = run->flags & PERFRIG_RUN_HAS_WALL_TIME;
    json_t *item = json_object();

    set_text(&item, "hostname", run->hostname);
    value_set(&item, "exit_status", has_status ? json_integer(run->exit_status) : json_null());
    if (run->signal)
        value_set(&item, "signal", json_integer(run->signal));
    set_flag(&item, "failed", run->flags & PERFRIG_RUN_FAILED);
    set_flag(&item, "timed_out", run->flags & PERFRIG_RUN_TIMED_OUT);
    set_flag(&item, "interrupted", run->flags & PERFRIG_RUN_INTERRUPTED);
    set_flag(&item, "children_running", run->flags & PERFRIG_RUN_CHILDREN_RUNNING);
    value_set(&item, "wall_ns", has_wall_time ? value_u64(run->wall_ns) : json_null());
    value_set(&item, "measured_ns",
              has_wall_time || run->measured_ns ? value_u64(run->measured_ns) : json_null());
    set_usage(&item, "user_ns", "user_time_reason", RUN_USER_TIME, run);
    set_usage(&item, "system_ns", "system_time_reason", RUN_SYSTEM_TIME, run);
    set_usage(&item, "max_rss_bytes", "max_rss_reason", RUN_MAX_RSS, run);
    return item;
}

json_t *section_item(const struct perfrig_section *section)
{
    json_t *item = json_object(), *keys = json_array();

    for (size_t i = 0; i < section->key_count; i++) {
        json_t *pair = json_array();

        value_append(&pair, value_text(section->keys[i]->key));
        value_append(&pair, value_text(section->keys[i]->value));
        value_append(&keys, pair);
    }
    set_text(&item, "kind", section->kind);
    set_text(&item, "name", section->name);
    value_set(&item, "keys", keys);
    return item;
}

json_t *params_item(const struct perfrig_workload *workload)
{
    json_t *item = json_object();

    for (size_t i = 0; i < workload->param_count; i++)
        set_text(&item, workload->params[i]->key, workload->params[i]->value);
    return item;
}

static json_t *count_value(const struct perfrig_count *count)
{
    if (!count_has_value(count))
        return json_null();
    return count->flags & PERFRIG_COUNT_INTEGER ? value_u64(count->integer)
                                                : json_real(count->value);
}

json_t *count_item(const struct perfrig_count *count)
{
    json_t *item = json_object();

    set_text(&item, "name", count->name);
    set_text(&item, "event", count->event);
    set_text(&item, "group", count->group);
    set_text(&item, "scope", count->scope);
    set_text(&item, "status", perfrig_count_status_name(count->status));
    value_set(&item, "value", count_value(count));
    set_text(&item, "unit", count->unit);
    set_u64(&item, "enabled_ns", count->enabled_ns);
    set_u64(&item, "running_ns", count->running_ns);
    set_flag(&item, "gauge", count->flags & PERFRIG_COUNT_GAUGE);
    set_flag(&item, "machine_wide", count->flags & PERFRIG_COUNT_MACHINE_WIDE);
    set_flag(&item, "exact", count->flags & PERFRIG_COUNT_EXACT);
    set_text(&item, "reason", count->reason);
    return item;
}

json_t *metric_item(const struct perfrig_metric *metric)
{
    json_t *item = json_object();

    set_text(&item, "name", metric->name);
    set_text(&item, "scope", metric->scope);
    set_number(&item, "value", metric->value);
    set_text(&item, "unit", metric->unit);
    set_direction(&item, metric->better);
    set_text(&item, "reason", metric->reason);
    return item;
}

json_t *interval_item(const struct perfrig_interval *interval)
{
    json_t *item = json_object(), *counts = json_array(), *metrics = json_array();

    for (size_t i = 0; i < interval->count_count; i++)
        value_append(&counts, count_item(interval->counts[i]));
    for (size_t i = 0; i < interval->metric_count; i++)
        value_append(&metrics, metric_item(interval->metrics[i]));
    set_u64(&item, "time_ns", interval->time_ns);
    set_u64(&item, "measured_ns", interval->measured_ns);
    value_set(&item, "counts", counts);
    value_set(&item, "metrics", metrics);
    return item;
}

json_t *region_item(const struct perfrig_region *region)
{
    json_t *item = json_object();

    set_text(&item, "name", region->name);
    set_u64(&item, "calls", region->calls);
    set_u64(&item, "threads", region->threads);
    set_u64(&item, "wall_ns", region->wall_ns);
    return item;
}

static json_t *sampled_event_item(const struct perfrig_event_samples *event)
{
    json_t *item = json_object();

    set_text(&item, "name", event->name);
    set_u64(&item, "count", event->count);
    set_u64(&item, "period", event->period);
    if (isfinite(event->coverage))
        set_number(&item, "coverage", event->coverage);
    return item;
}

json_t *samples_item(const struct perfrig_sample_totals *samples)
{
    json_t *item = json_object(), *events = json_array();

    for (size_t i = 0; i < samples->event_count; i++)
        value_append(&events, sampled_event_item(samples->events[i]));
    set_u64(&item, "count", samples->count);
    set_u64(&item, "lost", samples->lost);
    set_u64(&item, "throttled", samples->throttled);
    set_u64(&item, "unknown_records", samples->unknown_records);
    value_set(&item, "truncated_stacks",
              samples->has_truncated_stacks ? value_u64(samples->truncated_stacks) : json_null());
    value_set(&item, "events", events);
    return item;
}

json_t *summary_item(const struct perfrig_summary *summary)
{
    json_t *item = json_object();

    set_text(&item, "name", summary->name);
    set_text(&item, "scope", summary->scope);
    set_text(&item, "unit", summary->unit);
    set_direction(&item, summary->better);
    set_text(&item, "status", perfrig_count_status_name(summary->status));
    set_u64(&item, "n", summary->n);
    set_number(&item, "median", summary->median);
    set_number(&item, "ci_low", summary->ci_low);
    set_number(&item, "ci_high", summary->ci_high);
    set_number(&item, "mean", summary->mean);
    set_number(&item, "stddev", summary->stddev);
    set_number(&item, "min", summary->min);
    set_number(&item, "max", summary->max);
    if (summary->baseline) {
        set_text(&item, "baseline", summary->baseline);
        set_number(&item, "ratio", summary->ratio);
        set_number(&item, "ratio_low", summary->ratio_low);
        set_number(&item, "ratio_high", summary->ratio_high);
    }
    set_text(&item, "reason", summary->reason);
    return item;
}

json_t *spread_item(const struct perfrig_spread *spread)
{
    json_t *item = json_object();

    set_text(&item, "name", spread->name);
    set_text(&item, "unit", spread->unit);
    set_text(&item, "over", spread->over);
    set_u64(&item, "n", spread->n);
    set_number(&item, "sum", spread->sum);
    set_number(&item, "min", spread->min);
    set_text(&item, "min_at", spread->min_at);
    set_number(&item, "max", spread->max);
    set_text(&item, "max_at", spread->max_at);
    set_number(&item, "imbalance", spread->imbalance);
    return item;
}

json_t *check_item(const struct perfrig_check *check)
{
    json_t *item = json_object();

    set_text(&item, "name", check->name);
    set_text(&item, "workload", check->workload);
    set_text(&item, "scope", check->scope);
    set_text(&item, "verdict", perfrig_verdict_name(check->verdict));
    set_flag(&item, "fatal", check->is_fatal);
    if (check->statistic != PERFRIG_STATISTIC_MEDIAN)
        set_text(&item, "statistic", perfrig_statistic_name(check->statistic));
    if (check->measure) {
        set_text(&item, "measure", check->measure);
        set_text(&item, "baseline", check->baseline);
        set_number(&item, "ratio", check->ratio);
        set_number(&item, "ci_low", check->ci_low);
        set_number(&item, "ci_high", check->ci_high);
        set_number(&item, "tolerance", check->tolerance);
        set_number(&item, "confidence", check->confidence);
    }
    set_text(&item, "reason", check->reason);
    return item;
}
