#include "common/results/figures.h"

#include <math.h>
#include <stdlib.h>

#include "common/results/facts.h"
#include "lib/human.h"

static void add(struct figures *figures, struct figure figure, const char *measure)
{
    figure.measure = names_add(&figures->measures, measure);
    figure.place = names_add(&figures->scopes, figure.scope);
    figure.order = figures->list.length / sizeof(figure);
    if (!figures_failed(figures))
        buffer_append(&figures->list, &figure, sizeof(figure));
}

static struct figure figure_of(const struct perfrig_count *count)
{
    const char *name = count_shown_name(count);

    return (struct figure){
        .name = name,
        .event = *count->event && strcmp(name, count->event) != 0 ? count->event : NULL,
        .scope = count->scope,
        .unit = count->unit,
        .reason = count->reason,
        .value = count_has_value(count) ? count->value : NAN,
        .share = count->status == PERFRIG_SCALED && count->running_ns < count->enabled_ns
                     ? (double)count->running_ns / (double)count->enabled_ns
                     : NAN,
        .integer = count->integer,
        .status = count->status,
        .flags = count->flags,
    };
}

static void add_count(struct figures *figures, const struct perfrig_workload *workload,
                      const struct perfrig_count *count, enum figure_kind kind)
{
    struct figure figure = figure_of(count);

    figure.workload = workload;
    figure.kind = kind;
    add(figures, figure, count->name);
}

static void add_metric(struct figures *figures, const struct perfrig_workload *workload,
                       const struct perfrig_metric *metric)
{
    struct figure figure = {
        .workload = workload,
        .metric = metric,
        .name = metric->name,
        .scope = metric->scope,
        .unit = metric->unit,
        .reason = metric->reason,
        .value = isfinite(metric->value) ? metric->value : NAN,
        .share = NAN,
        .status = metric->status,
        .metric_flags = metric->flags,
        .kind = FIGURE_METRIC,
    };

    add(figures, figure, metric->name);
}

void figures_add_interval(struct figures *figures, const struct perfrig_interval *interval)
{
    for (size_t i = 0; i < interval->count_count; i++)
        add_count(figures, NULL, interval->counts[i], FIGURE_COUNT);
    for (size_t i = 0; i < interval->metric_count; i++)
        add_metric(figures, NULL, interval->metrics[i]);
}

static bool is_jobs_own(const struct perfrig_run *run, const char *name)
{
    for (size_t i = 0; i < run->count_count; i++)
        if (!strcmp(run->counts[i]->name, name))
            return true;
    for (size_t i = 0; i < run->metric_count; i++)
        if (!strcmp(run->metrics[i]->name, name))
            return true;
    return false;
}

/* The calls are among the figures of every region. */
static void add_latencies(struct figures *figures, const struct perfrig_workload *workload,
                          const struct perfrig_run *run, const struct perfrig_region *region)
{
    LOCAL_BUFFER(scope);

    buffer_printf(&scope, "region:%s", region->name);
    figures->list.failed |= scope.failed;

    size_t place = names_add(&figures->scopes, buffer_text(&scope));
    FOR_EACH_REGION_MEASURE (measure) {
        struct figure figure = {.workload = workload,
                                .name = measure->name,
                                .unit = measure->unit,
                                .value = region_measure_value(measure, region),
                                .share = NAN,
                                .kind = FIGURE_REGION};

        if (place == NO_NAME || !*measure->unit || is_jobs_own(run, measure->name))
            continue;
        figure.scope = names_at(&figures->scopes, place);
        add(figures, figure, measure->name);
    }
}

void figures_add_run(struct figures *figures, const struct perfrig_workload *workload,
                     const struct perfrig_run *run)
{
    struct usage usage = usage_of(run);

    for (size_t i = 0; i < run->region_count; i++)
        if (run->regions[i]->latency)
            add_latencies(figures, workload, run, run->regions[i]);
    for (size_t i = 0; i < run->count_count; i++)
        add_count(figures, workload, run->counts[i], FIGURE_COUNT);
    for (size_t i = 0; i < run->metric_count; i++)
        add_metric(figures, workload, run->metrics[i]);
    for (size_t i = 0; i < usage.count; i++)
        add_count(figures, workload, &usage.counts[i], FIGURE_USAGE);
}

/* A summary does not say how its event was counted. This has a figure for each event that does. */
static void add_events(struct figures *events, const struct perfrig_workload *workload)
{
    for (size_t r = 0; r < workload->run_count; r++)
        for (size_t i = 0; i < workload->runs[r]->count_count; i++) {
            const struct perfrig_count *count = workload->runs[r]->counts[i];
            size_t index = names_find(&events->measures, count->name);

            if (index == NO_NAME) {
                add_count(events, workload, count, FIGURE_COUNT);
            } else if (!figures_failed(events)) {
                struct figure *known = (struct figure *)figures_first(events) + index;

                known->share = fmin(known->share, figure_of(count).share);
                known->flags |= count->flags;
            }
        }
}

/* Likewise for metrics. `integer` counts the runs in which the total was flagged. */
static void add_metrics(struct figures *known, const struct perfrig_workload *workload)
{
    for (size_t r = 0; r < workload_repeats(workload); r++) {
        const struct perfrig_run *run =
            workload->merged_count ? workload->merged[r] : workload->runs[r];

        for (size_t i = 0; i < run->metric_count; i++) {
            const struct perfrig_metric *metric = run->metrics[i];

            if (names_find(&known->measures, metric->name) == NO_NAME)
                add_metric(known, workload, metric);
            if (figures_failed(known))
                return;

            struct figure *figure =
                (struct figure *)figures_first(known) + names_find(&known->measures, metric->name);
            if (!figure->metric)
                continue;
            figure->metric_flags =
                (figure->metric_flags | metric->flags) & ~(uint32_t)PERFRIG_METRIC_FLAGGED;
            figure->integer += scope_is_total(metric->scope) && !run_went_wrong(run) &&
                               (metric->flags & PERFRIG_METRIC_FLAGGED);
        }
    }
}

static enum figure_kind kind_of_other(const char *name)
{
    FOR_EACH_RUN_MEASURE (measure)
        if (!strcmp(measure->name, name))
            return FIGURE_USAGE;
    return FIGURE_METRIC;
}

void figures_add_summaries(struct figures *figures, const struct perfrig_workload *workload)
{
    LOCAL_FIGURES(events);

    add_events(&events, workload);
    add_metrics(&events, workload);
    figures->list.failed |= figures_failed(&events);
    for (size_t i = 0; i < workload->summary_count && !figures->list.failed; i++) {
        const struct perfrig_summary *summary = workload->summaries[i];
        size_t index = names_find(&events.measures, summary->name);
        struct figure figure = {
            .workload = workload,
            .name = summary->name,
            .share = NAN,
            .kind = kind_of_other(summary->name),
        };

        if (index != NO_NAME)
            figure = figures_first(&events)[index];
        if (figure.metric && 2 * figure.integer > summary->n)
            figure.metric_flags |= PERFRIG_METRIC_FLAGGED;
        figure.summary = summary;
        figure.scope = summary->scope;
        figure.unit = summary->unit;
        figure.reason = summary->reason;
        figure.value = summary->n && isfinite(summary->median) ? summary->median : NAN;
        figure.status = summary->status;
        figure.flags &= ~(uint32_t)PERFRIG_COUNT_INTEGER;
        add(figures, figure, summary->name);
    }
}

static void add_region_figure(struct figures *figures, const struct perfrig_workload *workload,
                              const char *scope, const char *name, const char *unit, double value)
{
    size_t place = names_add(&figures->scopes, scope);
    struct figure figure = {
        .workload = workload, .name = name, .unit = unit, .value = value, .kind = FIGURE_REGION};

    if (place != NO_NAME) {
        figure.scope = names_at(&figures->scopes, place);
        add(figures, figure, name);
    }
}

void figures_add_regions(struct figures *figures, const struct perfrig_workload *workload)
{
    LOCAL_NAMES(regions);
    LOCAL_BUFFER(list);
    LOCAL_BUFFER(scope);
    size_t repeats = workload_repeats(workload);
    double runs = 0;

    for (size_t r = 0; r < repeats; r++) {
        const struct perfrig_run *run =
            workload->merged_count ? workload->merged[r] : workload->runs[r];

        if (repeats > 1 && run_went_wrong(run))
            continue;
        runs++;
        for (size_t i = 0; i < run->region_count; i++) {
            size_t index = names_add(&regions, run->regions[i]->name);
            struct perfrig_region *sum = buffer_element(&list, index, sizeof(*sum));

            if (sum) {
                sum->calls += run->regions[i]->calls;
                sum->threads += run->regions[i]->threads;
                sum->wall_ns += run->regions[i]->wall_ns;
            }
        }
    }
    for (size_t i = 0; i < regions.count && !list.failed; i++) {
        const struct perfrig_region *sum = buffer_element(&list, i, sizeof(*sum));

        buffer_clear(&scope);
        buffer_printf(&scope, "region:%s", names_at(&regions, i));
        add_region_figure(figures, workload, buffer_text(&scope), runs > 1 ? "calls/run" : "calls",
                          "", (double)sum->calls / runs);
        add_region_figure(figures, workload, buffer_text(&scope), runs > 1 ? "time/run" : "time",
                          "ns", (double)sum->wall_ns / runs);
        if ((double)sum->threads > runs)
            add_region_figure(figures, workload, buffer_text(&scope), "threads", "",
                              (double)sum->threads / runs);
    }
    figures->list.failed |= list.failed || scope.failed;
}

void figures_add_losses(struct figures *figures, const struct perfrig_workload *workload)
{
    struct perfrig_sample_totals sum;
    struct figure figure = {.workload = workload, .scope = "total", .unit = ""};

    if (!workload_samples(workload, &sum))
        return;
    figure.name = "samples_lost";
    figure.value = (double)sum.lost;
    add(figures, figure, figure.name);
    figure.name = "samples_throttled";
    figure.value = (double)sum.throttled;
    add(figures, figure, figure.name);
}

static int compare_figures(const void *left, const void *right)
{
    const struct figure *a = left, *b = right;

    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    if (a->measure != b->measure)
        return a->measure < b->measure ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void figures_sort(struct figures *figures)
{
    if (figures->list.length)
        qsort(figures->list.data, figures->list.length / sizeof(struct figure),
              sizeof(struct figure), compare_figures);
}

bool figures_failed(const struct figures *figures)
{
    return figures->list.failed || figures->measures.failed || figures->scopes.failed;
}

void figures_free(struct figures *figures)
{
    buffer_free(&figures->list);
    names_free(&figures->measures);
    names_free(&figures->scopes);
}

static void add_mark(struct buffer *text, size_t start, const char *mark)
{
    buffer_puts(text, text->length > start ? ", " : "");
    buffer_puts(text, mark);
}

void add_figure_marks(struct buffer *text, const struct figure *figure)
{
    size_t start = text->length;

    if (figure->event)
        add_mark(text, start, figure->event);
    if (figure->status == PERFRIG_SCALED || figure->status == PERFRIG_SIMULATED)
        add_mark(text, start, perfrig_count_status_name(figure->status));
    if (figure->status == PERFRIG_SCALED && figure->kind == FIGURE_COUNT && !isnan(figure->share))
        buffer_printf(text, " from %s%s of the time", figure->summary ? "at least " : "",
                      human_share(figure->share).text);
    if (figure->metric_flags & PERFRIG_METRIC_MIXED_TIMES)
        add_mark(text, start, "mixed times");
    if (figure->flags & PERFRIG_COUNT_MACHINE_WIDE)
        add_mark(text, start, "machine-wide");
    if (figure->flags & PERFRIG_COUNT_GAUGE)
        add_mark(text, start, "last level");
}

void add_benchmark_name(struct buffer *text, const struct figure *figure)
{
    buffer_puts(text, figure->workload->label);
    if (!scope_is_total(figure->scope))
        buffer_printf(text, " %s", figure->scope);
}
