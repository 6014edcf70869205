#include "lib/results/format.h"

#include <string.h>
#include <strings.h>

/* These describe members of `struct OWNER`. */
#define AT(member) offsetof(struct OWNER, member)
#define FIELD_AS(json_key, member, field_kind, ...)                                                \
    {                                                                                              \
        .key = json_key, .offset = AT(member), .kind = FIELD_##field_kind, __VA_ARGS__             \
    }
#define FIELD(member, kind, ...) FIELD_AS(#member, member, kind, __VA_ARGS__)
#define REQUIRED .presence = FIELD_REQUIRED
#define OPTIONAL .presence = FIELD_OPTIONAL
#define FLAG(json_key, flag) FIELD_AS(json_key, flags, FLAG, .bit = flag, OPTIONAL)
#define NAME FIELD(name, TEXT, REQUIRED)
#define SCOPE FIELD(scope, TEXT, .text = "total")
#define UNIT FIELD(unit, TEXT, .text = "")
#define STATUS FIELD(status, CHOICE, .word = perfrig_count_status_name)
#define BETTER FIELD(better, CHOICE, .word = direction_name)
#define TYPE(name, ...)                                                                            \
    const struct item_type name = {sizeof(struct OWNER), (const struct field[]){__VA_ARGS__, {0}}}

static const char *direction_name(uint32_t better)
{
    static const char *const names[] = {"lower", "higher"};

    return better <= PERFRIG_HIGHER_IS_BETTER ? names[better] : "unknown";
}

#define OWNER perfrig_count
TYPE(count_type, NAME, FIELD(event, TEXT), FIELD(group, TEXT, .text = ""), SCOPE, STATUS,
     FIELD(value, COUNT), UNIT, FIELD(enabled_ns, U64), FIELD(running_ns, U64),
     FLAG("gauge", PERFRIG_COUNT_GAUGE), FLAG("machine_wide", PERFRIG_COUNT_MACHINE_WIDE),
     FLAG("untimed", PERFRIG_COUNT_UNTIMED), FLAG("exact", PERFRIG_COUNT_EXACT),
     FLAG("quiet", PERFRIG_COUNT_QUIET), FIELD(pass, U32, OPTIONAL), FIELD(reason, TEXT));
#undef OWNER

static bool is_judged(const void *metric)
{
    return ((const struct perfrig_metric *)metric)->flags & PERFRIG_METRIC_JUDGED;
}

#define OWNER perfrig_metric
TYPE(metric_type, NAME, SCOPE, FIELD(value, DOUBLE), UNIT, BETTER,
     FIELD(status, CHOICE, .word = perfrig_count_status_name, OPTIONAL),
     FLAG("mixed_times", PERFRIG_METRIC_MIXED_TIMES), FIELD(reason, TEXT), FIELD(parent, TEXT),
     FIELD(level, U32, OPTIONAL),
     FIELD_AS("flagged", flags, FLAG, .bit = PERFRIG_METRIC_FLAGGED, .applies = is_judged,
              .given_bit = PERFRIG_METRIC_JUDGED),
     FLAG("quiet", PERFRIG_METRIC_QUIET), FIELD(description, TEXT), FIELD(locate, TEXT));
#undef OWNER

#define OWNER perfrig_interval
TYPE(interval_type, FIELD(time_ns, U64, REQUIRED), FIELD(measured_ns, U64),
     FIELD(counts, LIST, .type = &count_type), FIELD(metrics, LIST, .type = &metric_type));
#undef OWNER

#define OWNER perfrig_event_samples
TYPE(event_samples_type, NAME, FIELD(count, U64), FIELD(period, U64),
     FIELD(coverage, DOUBLE, OPTIONAL));
#undef OWNER

#define OWNER perfrig_sample_totals
TYPE(samples_type, FIELD(count, U64), FIELD(lost, U64), FIELD(throttled, U64),
     FIELD(unknown_records, U64),
     FIELD(truncated_stacks, U64, .known_in = AT(has_truncated_stacks), .bit = 1),
     FIELD(events, LIST, .type = &event_samples_type));
#undef OWNER

#define OWNER perfrig_latency
static TYPE(latency_type, FIELD(p50_ns, U64, REQUIRED), FIELD(p90_ns, U64, REQUIRED),
            FIELD(p99_ns, U64, REQUIRED), FIELD(max_ns, U64, REQUIRED));
#undef OWNER

#define OWNER perfrig_bucket
static TYPE(bucket_type, FIELD(low_ns, U64, REQUIRED), FIELD(high_ns, U64, REQUIRED),
            FIELD(count, U64, REQUIRED));
#undef OWNER

static bool is_probed(const void *region)
{
    return ((const struct perfrig_region *)region)->flags & PERFRIG_REGION_PROBED;
}

#define OWNER perfrig_region
TYPE(region_type, NAME, FIELD(calls, U64), FIELD(threads, U64), FIELD(wall_ns, U64),
     FLAG("probed", PERFRIG_REGION_PROBED), FIELD(unmatched, U64, .applies = is_probed),
     FIELD(latency, OBJECT, .type = &latency_type, OPTIONAL),
     FIELD(histogram, LIST, .type = &bucket_type, OPTIONAL),
     FIELD(total_ns, U64, .applies = is_probed), FIELD(probe_ns, U64, OPTIONAL));
#undef OWNER

#define OWNER perfrig_function_part
static TYPE(part_type, FIELD(symbol, TEXT, REQUIRED), FIELD(library, TEXT, .text = ""),
            FIELD(callee, TEXT), FIELD(inlined, TEXTS, OPTIONAL), FIELD(period, U64));
#undef OWNER

#define OWNER perfrig_function
static TYPE(function_type, FIELD(symbol, TEXT, REQUIRED), FIELD(library, TEXT, .text = ""),
            FIELD(samples, U64), FIELD(period, U64), FIELD(total_period, U64),
            FLAG("only_inlined", PERFRIG_FUNCTION_INLINED), FLAG("wait", PERFRIG_FUNCTION_WAIT),
            FLAG("imposed", PERFRIG_FUNCTION_IMPOSED),
            FIELD(parts, LIST, .type = &part_type, OPTIONAL));
#undef OWNER

#define OWNER perfrig_profile
static TYPE(profile_type, FIELD(event, TEXT, REQUIRED), UNIT, FIELD(scale, DOUBLE, REQUIRED),
            FIELD(resolution, DOUBLE, REQUIRED), FIELD(samples, U64), FIELD(period, U64),
            FIELD(cutoff, U64), FLAG("exact", PERFRIG_PROFILE_EXACT),
            FLAG("stacks", PERFRIG_PROFILE_STACKS), FIELD(functions, LIST, .type = &function_type));
#undef OWNER

#define OWNER perfrig_thread_time
static TYPE(thread_time_type, FIELD(name, TEXT, .text = ""), FIELD(pid, U32), FIELD(tid, U32),
            FIELD(start_ns, U64), FIELD(running_ns, U64), FIELD(runnable_ns, U64),
            FIELD(blocked_ns, U64));
#undef OWNER

#define OWNER perfrig_time
static TYPE(time_type, FIELD(running_ns, U64), FIELD(runnable_ns, U64), FIELD(blocked_ns, U64),
            FIELD_AS("wake_ups", has_wake_ups, FLAG, .bit = 1),
            FIELD(threads, LIST, .type = &thread_time_type));
#undef OWNER

#define OWNER perfrig_syscall
static TYPE(syscall_type, NAME, FIELD(calls, U64), FIELD(errors, U64), FIELD(total_ns, U64));
#undef OWNER

static bool has_measured_time(const void *item)
{
    const struct perfrig_run *run = item;

    return run->measured_ns || run->flags & PERFRIG_RUN_HAS_WALL_TIME;
}

#define OWNER perfrig_run
TYPE(run_type, FIELD(repeat, U32), FIELD(rank, RANK, OPTIONAL), FIELD(hostname, TEXT),
     FIELD(exit_status, U32, .known_in = AT(flags), .bit = PERFRIG_RUN_HAS_EXIT_STATUS),
     FIELD(signal, U32, OPTIONAL), FLAG("failed", PERFRIG_RUN_FAILED),
     FLAG("timed_out", PERFRIG_RUN_TIMED_OUT), FLAG("interrupted", PERFRIG_RUN_INTERRUPTED),
     FLAG("children_running", PERFRIG_RUN_CHILDREN_RUNNING),
     FIELD(wall_ns, MEASURE, .measure = &run_measures[RUN_WALL_TIME]),
     FIELD(measured_ns, U64, .is_known = has_measured_time, .default_from = AT(wall_ns)),
     FIELD(user_time_reason, TEXT),
     FIELD(user_ns, MEASURE, .measure = &run_measures[RUN_USER_TIME], OPTIONAL),
     FIELD(system_time_reason, TEXT),
     FIELD(system_ns, MEASURE, .measure = &run_measures[RUN_SYSTEM_TIME], OPTIONAL),
     FIELD(max_rss_reason, TEXT),
     FIELD(max_rss_bytes, MEASURE, .measure = &run_measures[RUN_MAX_RSS], OPTIONAL),
     FIELD(counts, LIST, .type = &count_type), FIELD(metrics, LIST, .type = &metric_type),
     FIELD(regions, LIST, .type = &region_type, OPTIONAL),
     FIELD(time, OBJECT, .type = &time_type, OPTIONAL),
     FIELD(syscalls, LIST, .type = &syscall_type, OPTIONAL),
     FIELD(samples, OBJECT, .type = &samples_type, OPTIONAL),
     FIELD_AS("profile", profiles, LIST, .type = &profile_type, OPTIONAL));
#undef OWNER

#define OWNER saved_run
TYPE(saved_run_type, FIELD(intervals, LIST, .type = &interval_type, OPTIONAL));
#undef OWNER

static bool has_ratio(const void *summary)
{
    return ((const struct perfrig_summary *)summary)->baseline;
}

#define OWNER perfrig_summary
TYPE(summary_type, NAME, SCOPE, UNIT, BETTER, STATUS, FIELD(n, U64), FIELD(median, DOUBLE),
     FIELD(ci_low, DOUBLE), FIELD(ci_high, DOUBLE), FIELD(mean, DOUBLE), FIELD(stddev, DOUBLE),
     FIELD(min, DOUBLE), FIELD(max, DOUBLE), FIELD(baseline, TEXT),
     FIELD(ratio, DOUBLE, .applies = has_ratio), FIELD(ratio_low, DOUBLE, .applies = has_ratio),
     FIELD(ratio_high, DOUBLE, .applies = has_ratio), FIELD(reason, TEXT));
#undef OWNER

#define OWNER perfrig_spread
TYPE(spread_type, NAME, UNIT, FIELD(over, TEXT, REQUIRED), FIELD(n, U64), FIELD(sum, DOUBLE),
     FIELD(min, DOUBLE), FIELD(min_at, TEXT, .text = ""), FIELD(max, DOUBLE),
     FIELD(max_at, TEXT, .text = ""), FIELD(imbalance, DOUBLE));
#undef OWNER

#define OWNER perfrig_pair
TYPE(pair_type, FIELD(key, TEXT), FIELD(value, TEXT));
#undef OWNER

#define OWNER perfrig_workload
TYPE(workload_type, NAME, FIELD(label, TEXT), FIELD(command, TEXT, .text = ""),
     FIELD(params, MAP, .type = &pair_type), FIELD(runs, LIST, .type = &run_type, REQUIRED),
     FIELD_AS("summary", summaries, LIST, .type = &summary_type),
     FIELD(merged, LIST, .type = &run_type, OPTIONAL),
     FIELD(spreads, LIST, .type = &spread_type, OPTIONAL));
#undef OWNER

#define OWNER perfrig_cause
TYPE(cause_type, FIELD(symbol, TEXT, REQUIRED), FIELD(library, TEXT, .text = ""),
     FIELD(callee, TEXT), FIELD(delta, DOUBLE), FIELD(ci_low, DOUBLE), FIELD(ci_high, DOUBLE), UNIT,
     FIELD(before, DOUBLE), FLAG("new", PERFRIG_CAUSE_NEW), FLAG("gone", PERFRIG_CAUSE_GONE));
#undef OWNER

static bool has_causes(const void *check)
{
    return ((const struct perfrig_check *)check)->cause_count;
}

static bool compares(const void *check)
{
    return ((const struct perfrig_check *)check)->measure;
}

#define OWNER perfrig_check
TYPE(check_type, NAME, FIELD(workload, TEXT, .text = ""), SCOPE,
     FIELD(verdict, CHOICE, .word = perfrig_verdict_name, REQUIRED),
     FIELD_AS("fatal", is_fatal, FLAG, .bit = 1, OPTIONAL),
     FIELD(statistic, CHOICE, .word = perfrig_statistic_name, OPTIONAL), FIELD(measure, TEXT),
     FIELD(baseline, TEXT, .applies = compares), FIELD(ratio, DOUBLE, .applies = compares),
     FIELD(ci_low, DOUBLE, .applies = compares), FIELD(ci_high, DOUBLE, .applies = compares),
     FIELD(tolerance, DOUBLE, .applies = compares), FIELD(confidence, DOUBLE, .applies = compares),
     FIELD(reason, TEXT, .text = ""), FIELD(causes, LIST, .type = &cause_type, OPTIONAL),
     FIELD(causes_event, TEXT), FIELD(causes_share, DOUBLE, .applies = has_causes),
     FIELD(causes_note, TEXT));
#undef OWNER

#define OWNER perfrig_section
static TYPE(section_type, FIELD(kind, TEXT, REQUIRED), FIELD(name, TEXT, .text = ""),
            FIELD(keys, PAIRS, .type = &pair_type));
#undef OWNER

#define OWNER perfrig_origin
static TYPE(host_type, FIELD(hostname, TEXT, .text = ""), FIELD(kernel, TEXT, .text = ""),
            FIELD(cpu, TEXT, .text = ""), FIELD(arch, TEXT, .text = ""),
            FIELD(cpu_count, U32, .presence = FIELD_NULL_IF_0));
TYPE(origin_type, FIELD(tool, TEXT, .text = ""),
     FIELD(start_unix_ns, U64, .presence = FIELD_NULL_IF_0), FIELD(rank, RANK, OPTIONAL),
     FIELD(rank_count, U32, OPTIONAL), FIELD(launch, TEXT),
     {.key = "host", .kind = FIELD_GROUP, .type = &host_type});
#undef OWNER

static bool has_seed(const void *item)
{
    const struct perfrig_results *results = item;

    return results->seed || job_setting(results, "run", "seed");
}

#define OWNER perfrig_results
TYPE(results_type, FIELD(complete, FLAG, .bit = 1, REQUIRED),
     FIELD(origin, INLINE, .type = &origin_type), FIELD(seed, U64, .applies = has_seed),
     FIELD(tags, MAP, .type = &pair_type, OPTIONAL),
     FIELD(workloads, LIST, .type = &workload_type, REQUIRED),
     FIELD(checks, LIST, .type = &check_type), FIELD(warnings, TEXTS),
     FIELD(job, LIST, .type = &section_type));
#undef OWNER

/* The members have other pointer types than these, so only memcpy may touch them. */
struct item_list field_list(const struct field *field, const void *item)
{
    struct item_list list;

    memcpy(&list, (const char *)item + field->offset, sizeof(list));
    return list;
}

void field_set_list(const struct field *field, void *item, struct item_list list)
{
    memcpy((char *)item + field->offset, &list, sizeof(list));
}

const void *field_object(const struct field *field, const void *item)
{
    const void *object;

    memcpy(&object, (const char *)item + field->offset, sizeof(object));
    return object;
}

void field_set_object(const struct field *field, void *item, const void *object)
{
    memcpy((char *)item + field->offset, &object, sizeof(object));
}

const char *job_setting(const struct perfrig_results *results, const char *kind, const char *key)
{
    const char *value = NULL;

    for (size_t i = 0; i < results->section_count && !value; i++) {
        const struct perfrig_section *section = results->job[i];

        for (size_t k = 0; k < section->key_count && !strcasecmp(section->kind, kind); k++)
            if (!strcasecmp(section->keys[k]->key, key))
                value = section->keys[k]->value;
    }
    return value;
}
