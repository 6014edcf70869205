/* For each region with a histogram: how long its calls took, over the runs that went well. */
#include <math.h>
#include <stdlib.h>

#include "chart.h"
#include "common/results/facts.h"
#include "sections.h"

#define TOP 16
#define BOTTOM 250
#define HEIGHT 292
#define MOST_LABELS 5
#define MOST_CHARTS 48

/* Logarithmic, between two powers of ten. */
struct decades {
    int first;
    int last;
};

static int place_of(struct decades axis, double ns)
{
    double share = (log10(fmax(ns, 1)) - axis.first) / (axis.last - axis.first);

    return CHART_LEFT + (int)lround(fmin(fmax(share, 0), 1) * (CHART_RIGHT - CHART_LEFT));
}

static void draw_labels(struct buffer *text, struct decades axis)
{
    int stride = (axis.last - axis.first) / MOST_LABELS + 1;
    LOCAL_BUFFER(label);

    for (int decade = axis.first; decade <= axis.last; decade += stride) {
        double ns = pow(10, decade);
        struct human_scale scale = human_scale(ns, "ns");

        buffer_clear(&label);
        buffer_printf(&label, "%s %s", human_number(round(ns / scale.divisor)).text, scale.unit);
        chart_label(text, "tick", "middle", place_of(axis, ns), BOTTOM + 32, buffer_text(&label));
    }
    text->failed |= label.failed;
}

static void draw_bar(struct buffer *text, struct decades axis, const struct axis *level,
                     const struct bin *bin)
{
    int x = place_of(axis, (double)bin->key.a), end = place_of(axis, (double)bin->key.b);
    int y = axis_place(level, (double)bin->count);
    LOCAL_BUFFER(tip);

    y = y > BOTTOM - 3 ? BOTTOM - 3 : y;
    buffer_printf(text, "<rect class=\"bar\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">", x, y,
                  end > x + 3 ? end - x - 1 : 2, BOTTOM - y);
    add_quantity(&tip, (double)bin->key.a, "ns");
    buffer_puts(&tip, " to ");
    add_quantity(&tip, (double)bin->key.b, "ns");
    buffer_printf(&tip, ": %s", human_count(bin->count).text);
    chart_tip(text, &tip);
    buffer_puts(text, "</rect>");
}

static int by_time(const void *left, const void *right)
{
    const struct bin *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(a->key.b, b->key.b) ?: compare_numbers(a->key.a, b->key.a);
}

/* A bin's key is the bounds of its bucket. */
static void draw_histogram(struct buffer *text, const struct report *report, const char *workload,
                           const char *name, const struct pair_map *buckets)
{
    const struct bin **bins = pair_map_sorted(buckets, by_time);
    double highest = 5; /* so that ticks are whole */
    uint64_t calls = 0;
    LOCAL_BUFFER(detail);

    if ((text->failed |= !bins)) {
        free(bins);
        return;
    }
    for (size_t i = 0; i < buckets->count; i++) {
        calls += bins[i]->count;
        highest = fmax(highest, (double)bins[i]->count);
    }

    struct axis level = axis_over(0, highest, "", BOTTOM, TOP);
    struct decades axis = {(int)log10(fmax((double)bins[0]->key.a, 1)),
                           (int)ceil(log10(fmax((double)bins[buckets->count - 1]->key.b, 1)))};
    axis.last = axis.last > axis.first ? axis.last : axis.first + 1;
    if (report->results->workload_count > 1)
        buffer_printf(&detail, "%s, ", workload);
    buffer_printf(&detail, "%s call%s by time", human_count(calls).text, calls == 1 ? "" : "s");
    chart_open(text, name, buffer_text(&detail), HEIGHT);
    axis_draw_upright(text, &level);
    draw_labels(text, axis);
    buffer_printf(text, "<g class=\"c%zu\">", workload_colour(report, workload));
    for (size_t i = 0; i < buckets->count; i++)
        draw_bar(text, axis, &level, bins[i]);
    buffer_puts(text, "</g></svg></figure>\n");
    text->failed |= detail.failed;
    free(bins);
}

/* A lone run that went wrong is still shown, as its counts are. */
static bool is_counted(const struct perfrig_workload *workload, const struct perfrig_run *run)
{
    return !run_went_wrong(run) || workload_repeats(workload) == 1;
}

static bool add_buckets(struct pair_map *buckets, const struct perfrig_run *run, const char *name)
{
    for (size_t r = 0; r < run->region_count; r++) {
        const struct perfrig_region *region = run->regions[r];

        for (size_t i = 0; i < region->bucket_count && !strcmp(region->name, name); i++) {
            const struct perfrig_bucket *bucket = region->histogram[i];
            struct bin *bin = pair_map_get(buckets, bucket->low_ns, bucket->high_ns);

            if (!bin)
                return false;
            bin->count += bucket->count;
        }
    }
    return true;
}

static void draw_workload(struct buffer *text, const struct report *report,
                          const struct perfrig_workload *workload, size_t *charts)
{
    LOCAL_NAMES(names);

    for (size_t i = 0; i < workload->run_count; i++) {
        const struct perfrig_run *run = workload->runs[i];

        for (size_t r = 0; r < run->region_count && is_counted(workload, run); r++)
            if (run->regions[r]->bucket_count && !strstr(run->regions[r]->name, "/thread:"))
                names_add(&names, run->regions[r]->name);
    }
    for (size_t n = 0; n < names.count && (*charts)++ < MOST_CHARTS; n++) {
        struct pair_map buckets = PAIR_MAP_OF(struct bin);

        for (size_t i = 0; i < workload->run_count; i++)
            if (is_counted(workload, workload->runs[i]))
                text->failed |= !add_buckets(&buckets, workload->runs[i], names_at(&names, n));
        buffer_puts(text, *charts == 1 ? "<div class=\"charts\">" : "");
        if (!text->failed)
            draw_histogram(text, report, workload->label, names_at(&names, n), &buckets);
        pair_map_free(&buckets);
    }
    text->failed |= names.failed;
}

void draw_regions(struct page *page, const struct report *report)
{
    size_t charts = 0;

    for (size_t i = 0; i < report->results->workload_count; i++)
        draw_workload(&page->text, report, report->results->workloads[i], &charts);
    if (charts)
        buffer_puts(&page->text, "</div><p class=\"hint\">The calls of all runs, on a logarithmic "
                                 "scale of time. The summary has their percentiles.</p>");
    if (charts > MOST_CHARTS)
        buffer_printf(&page->text, "<p class=\"hint\">Only the first %d charts are drawn.</p>",
                      MOST_CHARTS);
}
