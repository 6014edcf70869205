#include "results/format.h"

#include <math.h>
#include <string.h>

#include "lib/buffer.h"
#include "lib/map.h"
#include "lib/results/measures.h"

/* These describe members of `struct OWNER`. */
#define FIELD_AS(json_key, member, kind, ...)                                                      \
    {                                                                                              \
        .key = json_key, .type = FIELD_##kind, .offset = offsetof(struct OWNER, member),           \
        __VA_ARGS__                                                                                \
    }
#define FIELD(member, kind, ...) FIELD_AS(#member, member, kind, __VA_ARGS__)
#define FLAG(json_key, flag) FIELD_AS(json_key, flags, FLAG, .bit = flag)
#define NAME FIELD(name, TEXT, .is_required = true)
#define SCOPE FIELD(scope, TEXT, .text = "total")
#define UNIT FIELD(unit, TEXT, .text = "")
#define SHAPE(name, finish, ...)                                                                   \
    static const struct field name##_fields[] = {__VA_ARGS__, {0}};                                \
    static const struct shape name = {sizeof(struct OWNER), name##_fields, finish}

static const char *const statuses[] = {"counted",     "scaled",      "simulated", "not_counted",
                                       "unsupported", "implausible", NULL};
static const char *const directions[] = {"lower", "higher", NULL};
static const char *const verdicts[] = {"pass", "fail", "inconclusive", "error", NULL};
static const char *const statistics[] = {"median", "mean", "p90", NULL};
static const char no_reason[] = "the file gives no reason";

static bool has(json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);

    return value && !json_is_null(value);
}

static struct perfrig_error *finish_count(struct arena *arena, json_t *object, void *item)
{
    struct perfrig_count *count = item;
    json_t *value = json_object_get(object, "value");
    bool has_value = !isnan(count->value);

    (void)arena;
    if (has_value != (count->status < PERFRIG_NOT_COUNTED))
        return error_new(PERFRIG_BAD_INPUT, "its status is \"%s\", but it has %s value",
                         statuses[count->status], has_value ? "a" : "no");
    count->event = count->event ?: count->name;
    count->reason = has_value ? NULL : count->reason ?: no_reason;
    if (!has_value || json_is_real(value) || count->value < 0 || count->value > 0x1p64)
        return NULL;
    count->flags |= PERFRIG_COUNT_INTEGER;
    return fields_read_u64(value, &count->integer);
}

#define OWNER perfrig_count
SHAPE(count_shape, finish_count, NAME, SCOPE, UNIT, FIELD(event, TEXT),
      FIELD(group, TEXT, .text = ""), FIELD(reason, TEXT), FIELD(value, DOUBLE),
      FIELD(status, CHOICE, .choices = statuses), FIELD(enabled_ns, U64), FIELD(running_ns, U64),
      FLAG("gauge", PERFRIG_COUNT_GAUGE), FLAG("machine_wide", PERFRIG_COUNT_MACHINE_WIDE),
      FLAG("exact", PERFRIG_COUNT_EXACT));
#undef OWNER

static struct perfrig_error *finish_metric(struct arena *arena, json_t *object, void *item)
{
    struct perfrig_metric *metric = item;

    (void)arena, (void)object;
    metric->reason = isnan(metric->value) ? metric->reason ?: no_reason : NULL;
    return NULL;
}

#define OWNER perfrig_metric
SHAPE(metric_shape, finish_metric, NAME, SCOPE, UNIT, FIELD(reason, TEXT), FIELD(value, DOUBLE),
      FIELD(better, CHOICE, .choices = directions));
#undef OWNER

#define OWNER perfrig_interval
SHAPE(interval_shape, NULL, FIELD(time_ns, U64, .is_required = true), FIELD(measured_ns, U64),
      FIELD(counts, LIST, .shape = &count_shape), FIELD(metrics, LIST, .shape = &metric_shape));
#undef OWNER

#define OWNER perfrig_event_samples
SHAPE(event_samples_shape, NULL, NAME, FIELD(count, U64), FIELD(period, U64),
      FIELD(coverage, DOUBLE));
#undef OWNER

static struct perfrig_error *finish_samples(struct arena *arena, json_t *object, void *item)
{
    (void)arena;
    ((struct perfrig_sample_totals *)item)->has_truncated_stacks = has(object, "truncated_stacks");
    return NULL;
}

#define OWNER perfrig_sample_totals
SHAPE(samples_shape, finish_samples, FIELD(truncated_stacks, U64), FIELD(count, U64),
      FIELD(lost, U64), FIELD(throttled, U64), FIELD(unknown_records, U64),
      FIELD(events, LIST, .shape = &event_samples_shape));
#undef OWNER

#define OWNER perfrig_region
SHAPE(region_shape, NULL, NAME, FIELD(calls, U64), FIELD(threads, U64), FIELD(wall_ns, U64));
#undef OWNER

#define OWNER perfrig_run
static const struct field plain_run_fields[] = {
    FIELD(hostname, TEXT),
    FIELD(repeat, U32),
    FIELD(rank, RANK),
    FIELD(exit_status, I32),
    FIELD(signal, I32),
    FLAG("failed", PERFRIG_RUN_FAILED),
    FLAG("timed_out", PERFRIG_RUN_TIMED_OUT),
    FLAG("interrupted", PERFRIG_RUN_INTERRUPTED),
    FLAG("children_running", PERFRIG_RUN_CHILDREN_RUNNING),
    FIELD(wall_ns, U64),
    FIELD(measured_ns, U64),
    FIELD(user_ns, U64),
    FIELD(system_ns, U64),
    FIELD(max_rss_bytes, U64),
    FIELD(user_time_reason, TEXT),
    FIELD(system_time_reason, TEXT),
    FIELD(max_rss_reason, TEXT),
    FIELD(counts, LIST, .shape = &count_shape),
    FIELD(metrics, LIST, .shape = &metric_shape),
    FIELD(regions, LIST, .shape = &region_shape),
    FIELD(samples, OBJECT, .shape = &samples_shape),
    {0},
};
#undef OWNER

static struct perfrig_error *finish_run(struct arena *arena, json_t *object, void *item)
{
    struct perfrig_run *run = item;

    TRY(fields_read(arena, object, plain_run_fields, run));
    if (has(object, "wall_ns"))
        run->flags |= PERFRIG_RUN_HAS_WALL_TIME;
    if (has(object, "exit_status"))
        run->flags |= PERFRIG_RUN_HAS_EXIT_STATUS;
    if (has(object, "user_ns"))
        run_measure_set(&run_measures[RUN_USER_TIME], run, run->user_ns);
    if (has(object, "system_ns"))
        run_measure_set(&run_measures[RUN_SYSTEM_TIME], run, run->system_ns);
    if (has(object, "max_rss_bytes"))
        run_measure_set(&run_measures[RUN_MAX_RSS], run, run->max_rss_bytes);
    if (!has(object, "measured_ns"))
        run->measured_ns = run->wall_ns;
    return NULL;
}

#define OWNER saved_run
SHAPE(run_shape, finish_run, FIELD(intervals, LIST, .shape = &interval_shape));
#undef OWNER

#define OWNER perfrig_summary
SHAPE(summary_shape, NULL, NAME, SCOPE, UNIT, FIELD(reason, TEXT),
      FIELD(better, CHOICE, .choices = directions), FIELD(status, CHOICE, .choices = statuses),
      FIELD(n, U64), FIELD(median, DOUBLE), FIELD(ci_low, DOUBLE), FIELD(ci_high, DOUBLE),
      FIELD(mean, DOUBLE), FIELD(stddev, DOUBLE), FIELD(min, DOUBLE), FIELD(max, DOUBLE),
      FIELD(baseline, TEXT), FIELD(ratio, DOUBLE), FIELD(ratio_low, DOUBLE),
      FIELD(ratio_high, DOUBLE));
#undef OWNER

#define OWNER perfrig_spread
SHAPE(spread_shape, NULL, NAME, UNIT, FIELD(over, TEXT, .is_required = true),
      FIELD(min_at, TEXT, .text = ""), FIELD(max_at, TEXT, .text = ""), FIELD(n, U64),
      FIELD(sum, DOUBLE), FIELD(min, DOUBLE), FIELD(max, DOUBLE), FIELD(imbalance, DOUBLE));
#undef OWNER

static struct perfrig_error *read_pair(struct arena *arena, const char *key, json_t *value,
                                       const struct perfrig_pair **kept)
{
    struct perfrig_pair *pair = ARENA_NEW(arena, struct perfrig_pair);

    TRY_ALLOC(pair && (pair->key = arena_strdup(arena, key)));
    *kept = pair;
    return fields_read_text(arena, value, &pair->value);
}

static struct perfrig_error *read_params(struct arena *arena, json_t *params,
                                         struct perfrig_workload *workload)
{
    const struct perfrig_pair **pairs =
        arena_alloc(arena, json_object_size(params), sizeof(*pairs));
    LOCAL_BUFFER(label);
    const char *key;
    json_t *value;

    if (!fields_is_empty(params) && !json_is_object(params))
        return fields_expected("an object");
    TRY_ALLOC(workload->params = pairs);
    buffer_puts(&label, workload->name);
    json_object_foreach (params, key, value) {
        TRY(read_pair(arena, key, value, &pairs[workload->param_count]));
        buffer_printf(&label, "%c%s=%s", workload->param_count++ ? ',' : '[', key,
                      json_string_value(value));
    }
    buffer_puts(&label, workload->param_count ? "]" : "");
    if (!workload->label)
        TRY_ALLOC(!label.failed && (workload->label = arena_strdup(arena, buffer_text(&label))));
    return NULL;
}

static struct perfrig_error *finish_workload(struct arena *arena, json_t *object, void *item)
{
    struct perfrig_workload *workload = item;

    TRY(fields_within(read_params(arena, json_object_get(object, "params"), workload), "params"));
    for (size_t i = 1; i < workload->run_count && !workload->merged_count; i++)
        if (workload->runs[i]->rank != workload->runs[0]->rank)
            return error_new(PERFRIG_BAD_INPUT, "it has several ranks' runs, but no \"merged\"");
    return NULL;
}

#define OWNER perfrig_workload
SHAPE(workload_shape, finish_workload, NAME, FIELD(label, TEXT), FIELD(command, TEXT, .text = ""),
      FIELD(runs, LIST, .shape = &run_shape, .is_required = true),
      FIELD_AS("summary", summaries, LIST, .shape = &summary_shape),
      FIELD(merged, LIST, .shape = &run_shape), FIELD(spreads, LIST, .shape = &spread_shape));
#undef OWNER

static struct perfrig_error *finish_check(struct arena *arena, json_t *object, void *item)
{
    struct perfrig_check *check = item;

    (void)arena, (void)object;
    if (check->verdict != PERFRIG_VERDICT_INCONCLUSIVE)
        check->is_fatal = check->verdict != PERFRIG_VERDICT_PASS;
    check->baseline = check->measure ? check->baseline ?: "" : NULL;
    return NULL;
}

#define OWNER perfrig_check
SHAPE(check_shape, finish_check, NAME, SCOPE, FIELD(workload, TEXT, .text = ""),
      FIELD(measure, TEXT), FIELD(baseline, TEXT), FIELD(reason, TEXT, .text = ""),
      FIELD(verdict, CHOICE, .choices = verdicts, .is_required = true),
      FIELD_AS("fatal", is_fatal, FLAG, .bit = 1), FIELD(ratio, DOUBLE), FIELD(ci_low, DOUBLE),
      FIELD(ci_high, DOUBLE), FIELD(tolerance, DOUBLE), FIELD(confidence, DOUBLE),
      FIELD(statistic, CHOICE, .choices = statistics));
#undef OWNER

static struct perfrig_error *finish_section(struct arena *arena, json_t *object, void *item)
{
    struct perfrig_section *section = item;
    json_t *keys = json_object_get(object, "keys");
    const struct perfrig_pair **pairs = arena_alloc(arena, json_array_size(keys), sizeof(*pairs));

    if (!fields_is_empty(keys) && !json_is_array(keys))
        return fields_within(fields_expected("an array"), "keys");
    TRY_ALLOC(section->keys = pairs);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        json_t *pair = json_array_get(keys, i);
        const char *key = json_string_value(json_array_get(pair, 0));

        TRY(fields_within(key ? read_pair(arena, key, json_array_get(pair, 1), &pairs[i])
                              : fields_expected("pairs of strings"),
                          "keys"));
        section->key_count++;
    }
    return NULL;
}

#define OWNER perfrig_section
SHAPE(section_shape, finish_section, FIELD(kind, TEXT, .is_required = true),
      FIELD(name, TEXT, .text = ""));
#undef OWNER

#define OWNER perfrig_origin
static const struct field host_fields[] = {
    FIELD(hostname, TEXT, .text = ""),
    FIELD(kernel, TEXT, .text = ""),
    FIELD(cpu, TEXT, .text = ""),
    FIELD(arch, TEXT, .text = ""),
    FIELD(cpu_count, U32),
    {0},
};
static const struct field origin_fields[] = {
    FIELD(tool, TEXT, .text = ""), FIELD(start_unix_ns, U64), FIELD(rank, RANK),
    FIELD(rank_count, U32),        FIELD(launch, TEXT),       {0},
};
#undef OWNER

#define OWNER perfrig_results
static const struct field results_fields[] = {
    FIELD(complete, FLAG, .bit = 1, .is_required = true),
    FIELD(seed, U64),
    FIELD(job, LIST, .shape = &section_shape),
    FIELD(workloads, LIST, .shape = &workload_shape, .is_required = true),
    FIELD(checks, LIST, .shape = &check_shape),
    {0},
};
#undef OWNER

static struct perfrig_error *read_origin(struct arena *arena, json_t *root,
                                         struct perfrig_results *results)
{
    struct perfrig_origin *origin = ARENA_NEW(arena, struct perfrig_origin);

    TRY_ALLOC(results->origin = origin);
    TRY(fields_read(arena, root, origin_fields, origin));
    origin->hostname = origin->kernel = origin->cpu = origin->arch = "";
    if (!has(root, "host"))
        return NULL;
    return fields_within(fields_read(arena, json_object_get(root, "host"), host_fields, origin),
                         "host");
}

static struct perfrig_error *read_warnings(struct arena *arena, json_t *list,
                                           struct perfrig_results *results)
{
    const char **texts = arena_alloc(arena, json_array_size(list), sizeof(*texts));

    if (!fields_is_empty(list) && !json_is_array(list))
        return fields_expected("an array");
    TRY_ALLOC(results->warnings = texts);
    results->warning_count = json_array_size(list);
    for (size_t i = 0; i < results->warning_count; i++)
        TRY(fields_read_text(arena, json_array_get(list, i), &texts[i]));
    return NULL;
}

static void link_runs(const struct perfrig_run *const *runs, size_t count, const char *label,
                      const char *hostname)
{
    for (size_t i = 0; i < count; i++) {
        struct perfrig_run *run = (struct perfrig_run *)runs[i];

        run->workload = label;
        run->hostname = run->hostname ?: hostname;
    }
}

struct perfrig_error *shapes_read_results(struct arena *arena, json_t *root,
                                          struct perfrig_results *results)
{
    CLEANUP(map_free) struct map labels = {0};

    TRY(fields_read(arena, root, results_fields, results));
    TRY(read_origin(arena, root, results));
    TRY(fields_within(read_warnings(arena, json_object_get(root, "warnings"), results),
                      "warnings"));
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        const char *hostname = results->origin->hostname;
        void **seen = map_slot(&labels, workload->label, strlen(workload->label));

        TRY_ALLOC(seen);
        if (*seen)
            return error_new(PERFRIG_BAD_INPUT, "two workloads are called '%s'", workload->label);
        *seen = results;
        link_runs(workload->runs, workload->run_count, workload->label, hostname);
        link_runs(workload->merged, workload->merged_count, workload->label, hostname);
    }
    return NULL;
}
