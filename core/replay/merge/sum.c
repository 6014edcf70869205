#include "replay/merge/sum.h"

#include <math.h>
#include <string.h>

#include "lib/buffer.h"
#include "lib/map.h"
#include "lib/results/format.h"
#include "machine/ranks.h"

#define REGION_PREFIX "region:"
#define FAULT_FLAGS                                                                                \
    (PERFRIG_RUN_FAILED | PERFRIG_RUN_TIMED_OUT | PERFRIG_RUN_INTERRUPTED |                        \
     PERFRIG_RUN_CHILDREN_RUNNING)
/* A host's counters should run for this share of the longest rank's time. */
#define LEAST_COVER 0.9

struct total {
    struct perfrig_count count;
    const struct perfrig_run *last_seen, *last_added;
    size_t ranks_seen, hosts_added;
};

struct metric_total {
    struct perfrig_metric metric;
    size_t values;
};

struct adder {
    struct merge *merge;
    struct metrics *metrics;
    const struct sum_request *request;
    struct perfrig_run *sum;
    size_t host_count;
    uint64_t host_counters_ns; /* the longest time for which a host's counters ran */
    struct map items;
    struct buffer key;
    VEC(struct total *) totals;
    VEC(struct metric_total *) stored_metrics;
    VEC(const struct perfrig_region *) regions;
    struct perfrig_sample_totals *samples;
    VEC(const struct perfrig_event_samples *) events;
};

static void adder_free(struct adder *adder)
{
    map_free(&adder->items);
    buffer_free(&adder->key);
}

/* The zeroed or earlier item of that kind and those names. NULL without memory. */
static void *find_item(struct adder *adder, const char *const names[static 4], size_t size,
                       bool *is_new)
{
    buffer_clear(&adder->key);
    for (size_t i = 0; i < 4; i++)
        buffer_append(&adder->key, names[i], strlen(names[i]) + 1);

    void **slot =
        adder->key.failed ? NULL : map_slot(&adder->items, adder->key.data, adder->key.length);
    *is_new = slot && !*slot;
    if (*is_new)
        *slot = arena_alloc(adder->merge->arena, 1, size);
    return slot ? *slot : NULL;
}

#define FIND_ITEM(adder, type, is_new, group, name, scope)                                         \
    ((type *)find_item(adder, (const char *[]){#type, group, name, scope}, sizeof(type), is_new))

static void add_saturating(uint64_t *sum, uint64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = UINT64_MAX;
}

/* For items whose whole numbers all add up. */
static void add_numbers(const struct item_type *type, void *sum, const void *more)
{
    FOR_EACH_FIELD (field, type) {
        if (field->kind == FIELD_U64)
            add_saturating((void *)((char *)sum + field->offset),
                           *(const uint64_t *)(const void *)((const char *)more + field->offset));
    }
}

/* The first reason stays. */
static struct perfrig_error *withhold(struct perfrig_count *count, uint32_t status,
                                      const char *reason)
{
    TRY_ALLOC(reason);
    if (count->reason)
        return NULL;
    count->status = status;
    count->reason = reason;
    count->value = NAN;
    count->flags &= ~(uint32_t)PERFRIG_COUNT_INTEGER;
    return NULL;
}

static struct perfrig_error *withhold_mismatch(struct adder *adder, struct perfrig_count *count,
                                               const char *reason)
{
    if (reason && adder->request->reports)
        merge_fault(adder->merge,
                    error_new(PERFRIG_BAD_INPUT, "%s has no sum: %s", count->name, reason));
    return withhold(count, PERFRIG_NOT_COUNTED, reason);
}

static struct perfrig_error *add_value(struct adder *adder, const struct perfrig_run *run,
                                       struct total *total, const struct perfrig_count *more)
{
    struct arena *arena = adder->merge->arena;
    struct perfrig_count *count = &total->count;

    if (more->reason)
        return withhold(count, more->status,
                        arena_printf(arena, "rank %d: %s", run->rank, more->reason));
    if (count->reason)
        return NULL;
    if (strcmp(count->event, more->event) != 0 || strcmp(count->unit, more->unit) != 0)
        return withhold_mismatch(
            adder, count,
            arena_printf(arena, "rank %d measured %s (%s), but rank %d %s (%s)", run->rank,
                         more->event, *more->unit ? more->unit : "events", total->last_added->rank,
                         count->event, *count->unit ? count->unit : "events"));
    if (count->flags & PERFRIG_COUNT_GAUGE)
        return withhold(count, PERFRIG_NOT_COUNTED, "it is a level, and levels cannot be added");

    count->flags &= more->flags | ~(uint32_t)(PERFRIG_COUNT_INTEGER | PERFRIG_COUNT_EXACT);
    if (__builtin_add_overflow(count->integer, more->integer, &count->integer))
        count->flags &= ~(uint32_t)PERFRIG_COUNT_INTEGER;
    count->value =
        count->flags & PERFRIG_COUNT_INTEGER ? (double)count->integer : count->value + more->value;
    count->status = MAX(count->status, more->status);
    add_saturating(&count->enabled_ns, more->enabled_ns);
    add_saturating(&count->running_ns, more->running_ns);
    return isfinite(count->value) ? NULL
                                  : withhold(count, PERFRIG_IMPLAUSIBLE, "the sum is too large");
}

/* A thread is one rank's, and a CPU or socket one host's. */
static bool scope_is_shared(const struct adder *adder, const char *scope)
{
    if (!strcmp(scope, "total") || starts_with(scope, REGION_PREFIX))
        return true;
    return adder->host_count == 1 && !starts_with(scope, "thread:");
}

static struct perfrig_error *add_count(struct adder *adder, const struct perfrig_run *run,
                                       const struct perfrig_count *count)
{
    bool is_left = count->reason && !strcmp(count->reason, LEFT_TO_ANOTHER_RANK), is_new;

    /* A level that is read in several places has no total to stand in for. */
    if (!scope_is_shared(adder, count->scope) || (is_left && (count->flags & PERFRIG_COUNT_GAUGE)))
        return NULL;

    struct total *total =
        FIND_ITEM(adder, struct total, &is_new, count->group, count->name, count->scope);
    TRY_ALLOC(total && (!is_new || VEC_PUSH(adder->merge->arena, &adder->totals, total)));
    if (total->last_seen == run)
        return NULL;
    total->last_seen = run;
    total->ranks_seen++;
    if (!total->last_added)
        total->count = *count;

    bool is_new_host =
        !total->last_added || strcmp(total->last_added->hostname, run->hostname) != 0;
    bool is_hosts = count->flags & PERFRIG_COUNT_MACHINE_WIDE;
    if (is_left || (is_hosts && !is_new_host))
        return NULL;
    if (is_hosts && !count->reason)
        adder->host_counters_ns = MAX(adder->host_counters_ns, run->measured_ns);
    if (!total->last_added && count->status != PERFRIG_UNSUPPORTED)
        total->count.reason = NULL;
    if (total->last_added || count->reason)
        TRY(add_value(adder, run, total, count));
    total->last_added = run;
    total->hosts_added += is_new_host;
    return NULL;
}

static struct perfrig_error *finish_count(struct adder *adder, struct total *total)
{
    const struct sum_request *request = adder->request;
    struct perfrig_count *count = &total->count;
    struct arena *arena = adder->merge->arena;

    if (!total->last_added)
        count->reason = NULL;
    if (request->count < request->expected)
        return withhold(count, PERFRIG_NOT_COUNTED, "not every rank made this run");
    if (strcmp(count->scope, "total") != 0 && total->last_added)
        return NULL;
    if (total->hosts_added < adder->host_count && total->ranks_seen == request->count)
        return withhold(count, PERFRIG_NOT_COUNTED,
                        arena_printf(arena,
                                     "on %zu of %zu hosts, the rank that counts it is missing",
                                     adder->host_count - total->hosts_added, adder->host_count));
    if (count->flags & (PERFRIG_COUNT_MACHINE_WIDE | PERFRIG_COUNT_GAUGE) &&
        total->hosts_added == adder->host_count)
        return NULL;
    if (total->ranks_seen < request->count)
        return withhold_mismatch(
            adder, count,
            arena_printf(arena, "only %zu of %zu ranks have it, such as rank %d", total->ranks_seen,
                         request->count, total->last_seen->rank));
    return NULL;
}

/* For the metrics that cannot be computed anew. Whether such figures add up, nobody has said. */
static struct perfrig_error *add_metric(struct adder *adder, const struct perfrig_metric *metric)
{
    bool is_new;

    if (metrics_operands(adder->metrics, metric->name) || strcmp(metric->scope, "total") != 0)
        return NULL;

    struct metric_total *total =
        FIND_ITEM(adder, struct metric_total, &is_new, "", metric->name, "");
    TRY_ALLOC(total && (!is_new || VEC_PUSH(adder->merge->arena, &adder->stored_metrics, total)));
    if (is_new || !metric->reason)
        total->metric = *metric;
    total->values += !metric->reason;
    if (!metrics_find(adder->metrics, metric->name) && adder->request->count > 1)
        total->metric.reason = "its definition is not stored whole; give its `expr` with -s";
    else if (total->values > 1)
        total->metric.reason = "several ranks each gave a value of their own";
    if (total->metric.reason)
        total->metric.value = NAN;
    return NULL;
}

/* As for wall_time, the slowest rank stands for all. */
static struct perfrig_error *add_latency(struct arena *arena, struct perfrig_region *region,
                                         const struct perfrig_latency *more)
{
    const struct perfrig_latency *known = region->latency ?: more;
    const struct perfrig_latency worst = {
        MAX(known->p50_ns, more->p50_ns), MAX(known->p90_ns, more->p90_ns),
        MAX(known->p99_ns, more->p99_ns), MAX(known->max_ns, more->max_ns)};

    TRY_ALLOC(region->latency = arena_copy(arena, &worst, sizeof(worst)));
    return NULL;
}

static struct perfrig_error *add_histogram(struct arena *arena, struct perfrig_region *region,
                                           const struct perfrig_region *more)
{
    VEC(const struct perfrig_bucket *) all = {0};

    for (size_t a = 0, b = 0; a < region->bucket_count || b < more->bucket_count;) {
        const struct perfrig_bucket *own = a < region->bucket_count ? region->histogram[a] : NULL;
        const struct perfrig_bucket *other = b < more->bucket_count ? more->histogram[b] : NULL;
        bool takes_own = own && (!other || own->high_ns <= other->high_ns);
        struct perfrig_bucket *bucket = arena_copy(arena, takes_own ? own : other, sizeof(*bucket));

        TRY_ALLOC(bucket && VEC_PUSH(arena, &all, bucket));
        if (takes_own && other && other->high_ns == bucket->high_ns)
            add_saturating(&bucket->count, other->count);
        a += takes_own;
        b += other && other->high_ns == bucket->high_ns;
    }
    region->histogram = all.items;
    region->bucket_count = all.count;
    return NULL;
}

static struct perfrig_error *add_region(struct adder *adder, const struct perfrig_region *more)
{
    bool is_new;
    struct perfrig_region *region =
        FIND_ITEM(adder, struct perfrig_region, &is_new, "", more->name, "");

    TRY_ALLOC(region && (!is_new || VEC_PUSH(adder->merge->arena, &adder->regions, region)));
    region->name = more->name;
    region->flags |= more->flags;

    uint64_t probe_ns = MAX(region->probe_ns, more->probe_ns);
    add_numbers(&region_type, region, more);
    region->probe_ns = probe_ns;
    if (more->latency)
        TRY(add_latency(adder->merge->arena, region, more->latency));
    return add_histogram(adder->merge->arena, region, more);
}

static struct perfrig_error *add_samples(struct adder *adder,
                                         const struct perfrig_sample_totals *more)
{
    struct arena *arena = adder->merge->arena;
    bool is_new;

    if (!adder->samples) {
        TRY_ALLOC(adder->samples = ARENA_NEW(arena, struct perfrig_sample_totals));
        adder->samples->has_truncated_stacks = true;
    }
    adder->samples->has_truncated_stacks &= more->has_truncated_stacks;
    add_numbers(&samples_type, adder->samples, more);
    for (size_t i = 0; i < more->event_count; i++) {
        const struct perfrig_event_samples *own = more->events[i];
        struct perfrig_event_samples *event =
            FIND_ITEM(adder, struct perfrig_event_samples, &is_new, "", own->name, "");

        TRY_ALLOC(event && (!is_new || VEC_PUSH(arena, &adder->events, event)));
        /* Coverage is the period over the true count, so it is the true counts that add up. */
        double true_count =
            (double)event->period / event->coverage + (double)own->period / own->coverage;
        event->name = own->name;
        add_numbers(&event_samples_type, event, own);
        event->coverage = is_new ? own->coverage : (double)event->period / true_count;
    }
    adder->samples->events = adder->events.items;
    adder->samples->event_count = adder->events.count;
    return NULL;
}

static struct perfrig_error *add_measure(struct adder *adder, const struct run_measure *measure,
                                         const struct perfrig_run *run)
{
    struct perfrig_run *sum = adder->sum;
    const char *reason = run_measure_reason(measure, run);
    uint64_t total = run_measure_integer(measure, sum), own = run_measure_integer(measure, run);

    if (run_measure_reason(measure, sum))
        return NULL;
    if (reason)
        TRY_ALLOC(reason = arena_printf(adder->merge->arena, "rank %d: %s", run->rank, reason));
    if (measure->is_additive)
        add_saturating(&total, own);
    if (run_measure_is_known(measure, run) && run_measure_is_known(measure, sum))
        run_measure_set(measure, sum, MAX(total, own));
    else
        run_measure_withhold(measure, sum, reason);
    return NULL;
}

static void add_outcome(struct perfrig_run *sum, const struct perfrig_run *run)
{
    bool is_first_failure = run->flags & ~sum->flags & PERFRIG_RUN_FAILED;

    if (is_first_failure || (!sum->exit_status && !(sum->flags & PERFRIG_RUN_FAILED))) {
        sum->exit_status = run->exit_status;
        sum->signal = run->signal;
    }
    sum->flags &= run->flags | ~(uint32_t)PERFRIG_RUN_HAS_EXIT_STATUS;
    sum->flags |= run->flags & FAULT_FLAGS;
    sum->measured_ns = MAX(sum->measured_ns, run->measured_ns);
}

static struct perfrig_error *add_run(struct adder *adder, const struct perfrig_run *run)
{
    add_outcome(adder->sum, run);
    FOR_EACH_RUN_MEASURE (measure)
        TRY(add_measure(adder, measure, run));
    for (size_t i = 0; i < run->count_count; i++)
        TRY(add_count(adder, run, run->counts[i]));
    for (size_t i = 0; i < run->metric_count; i++)
        TRY(add_metric(adder, run->metrics[i]));
    for (size_t i = 0; i < run->region_count; i++)
        TRY(add_region(adder, run->regions[i]));
    return run->samples ? add_samples(adder, run->samples) : NULL;
}

static bool rests_on_hosts_alone(const struct adder *adder, const char *name)
{
    const string_list *operands = metrics_operands(adder->metrics, name);
    bool has_one = false;

    for (size_t i = 0; operands && i < operands->count; i++) {
        VEC_FOREACH (total, &adder->totals) {
            if (strcmp((*total)->count.name, operands->items[i]) != 0)
                continue;
            if (!((*total)->count.flags & PERFRIG_COUNT_MACHINE_WIDE))
                return false;
            has_one = true;
        }
    }
    return has_one;
}

/* Adds the job's metrics to the sum: all that it lacks, or only those of the hosts' counters. */
static struct perfrig_error *compute_metrics(struct adder *adder, bool of_hosts, metric_list *kept)
{
    struct arena *arena = adder->merge->arena;
    struct perfrig_run run = *adder->sum;
    metric_list found;

    run.metrics = kept->items;
    run.metric_count = kept->count;
    if (of_hosts)
        run.measured_ns = adder->host_counters_ns;
    TRY(metrics_evaluate(
        adder->metrics,
        &(struct metric_input){run.counts, run.count_count, run_seconds(&run), &run}, &found));
    *kept = (metric_list){0};
    VEC_FOREACH (item, &found) {
        if (of_hosts && metrics_operands(adder->metrics, (*item)->name) &&
            !rests_on_hosts_alone(adder, (*item)->name))
            continue;

        struct perfrig_metric *metric = arena_copy(arena, *item, sizeof(**item));
        TRY_ALLOC(metric && VEC_PUSH(arena, kept, metric) &&
                  (metric->scope = arena_strdup(arena, metric->scope)));
        TRY_ALLOC(!metric->reason || (metric->reason = arena_strdup(arena, metric->reason)));
    }
    return NULL;
}

static struct perfrig_error *finish_sum(struct adder *adder)
{
    struct arena *arena = adder->merge->arena;
    struct perfrig_run *sum = adder->sum;
    VEC(const struct perfrig_count *) counts = {0};
    metric_list metrics = {0};

    VEC_FOREACH (total, &adder->totals) {
        TRY(finish_count(adder, *total));
        TRY_ALLOC(VEC_PUSH(arena, &counts, &(*total)->count));
    }
    sum->counts = counts.items;
    sum->count_count = counts.count;
    if (adder->request->count < adder->request->expected) {
        sum->flags = (sum->flags & FAULT_FLAGS) | PERFRIG_RUN_INTERRUPTED;
        sum->measured_ns = 0;
        return NULL;
    }
    sum->regions = adder->regions.items;
    sum->region_count = adder->regions.count;
    sum->samples = adder->samples;

    VEC_FOREACH (total, &adder->stored_metrics)
        TRY_ALLOC(VEC_PUSH(arena, &metrics, &(*total)->metric));
    if (adder->host_counters_ns)
        TRY(compute_metrics(adder, true, &metrics));
    TRY(compute_metrics(adder, false, &metrics));
    sum->metrics = metrics.items;
    sum->metric_count = metrics.count;
    if (adder->request->reports && adder->host_counters_ns &&
        (double)adder->host_counters_ns < LEAST_COVER * (double)sum->measured_ns)
        notices_warn(adder->merge->notices, "machine-wide counts cover only the time of the ranks "
                                            "that made them, and others ran longer");
    return NULL;
}

size_t runs_on_first_host(const struct perfrig_run *const *runs, size_t count)
{
    size_t same = 1;

    while (same < count && !strcmp(runs[same]->hostname, runs[0]->hostname))
        same++;
    return same;
}

struct perfrig_error *merge_sum(struct merge *merge, struct metrics *metrics,
                                const struct sum_request *request, struct perfrig_run **sum)
{
    CLEANUP(adder_free)
    struct adder adder = {.merge = merge, .metrics = metrics, .request = request};
    const struct perfrig_run *first = request->runs[0];

    for (size_t i = 0; i < request->count; adder.host_count++)
        i += runs_on_first_host(request->runs + i, request->count - i);
    TRY_ALLOC(*sum = adder.sum = ARENA_NEW(merge->arena, struct perfrig_run));
    *adder.sum = (struct perfrig_run){
        .workload = first->workload,
        .hostname = adder.host_count == 1 ? first->hostname : "",
        .repeat = first->repeat,
        .flags = first->flags & ~(uint32_t)FAULT_FLAGS,
        .rank = -1,
    };
    for (size_t i = 0; i < request->count; i++)
        TRY(add_run(&adder, request->runs[i]));
    return finish_sum(&adder);
}
