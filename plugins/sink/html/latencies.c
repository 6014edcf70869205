/* Histograms of latency, on a logarithmic scale. */
#include <math.h>

#include "chart.h"
#include "sections.h"

#define TOP 16
#define BOTTOM 250
#define HEIGHT 292
#define BARS 252         /* enough for 64 bits */
#define DIGITS_ACROSS 44 /* of the labels, with their gaps */

/* Values below 8 have a bar each. From there on, four bars share a doubling. */
static int bar_of(uint64_t value)
{
    int shift = value < 8 ? 0 : 61 - __builtin_clzll(value);

    return 4 * shift + (int)(value >> shift);
}

/* Past the last bar this wraps to 0, so that one less is still the most of that bar. */
static uint64_t least_of(int bar)
{
    return bar < 8 ? (uint64_t)bar : (uint64_t)(4 + bar % 4) << (bar / 4 - 1);
}

static void draw_bars(struct buffer *text, const struct axis *level, const uint64_t *counts,
                      int first, int last)
{
    int bars = last - first + 1, width = (CHART_RIGHT - CHART_LEFT) / (bars < 8 ? 8 : bars);
    int digits = (int)strlen(human_count(least_of(last)).text) + 2, stride = 1;
    LOCAL_BUFFER(tip);

    while (bars * digits > stride * DIGITS_ACROSS)
        stride *= 2;
    for (int bar = first; bar <= last; bar++) {
        int x = CHART_LEFT + (bar - first) * width, y = axis_place(level, (double)counts[bar]);

        if (bar % stride == 0)
            chart_label(text, "tick", "middle", x, BOTTOM + 32, human_count(least_of(bar)).text);
        if (!counts[bar])
            continue;
        y = y > BOTTOM - 2 ? BOTTOM - 2 : y;
        buffer_printf(text, "<rect class=\"bar\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">",
                      x + 1, y, width - 2, BOTTOM - y);
        buffer_printf(&tip, "%s to %s cycles: %s", human_count(least_of(bar)).text,
                      human_count(least_of(bar + 1) - 1).text, human_count(counts[bar]).text);
        chart_tip(text, &tip);
        buffer_puts(text, "</rect>");
    }
}

static void draw_histogram(struct buffer *text, const char *title,
                           const struct histogram *histogram)
{
    uint64_t counts[BARS] = {0};
    double highest = 5; /* so that ticks are whole */
    LOCAL_BUFFER(detail);

    for (size_t i = 0; i < histogram->bin_count; i++) {
        const struct bin *bin = histogram->bins[i];

        counts[bar_of(bin_value(bin))] += bin->count;
        highest = fmax(highest, (double)counts[bar_of(bin_value(bin))]);
    }
    buffer_printf(&detail, "%s samples by cycles; median %s, 99th percentile %s",
                  human_count(histogram->count).text,
                  human_count(histogram_percentile(histogram, 50)).text,
                  human_count(histogram_percentile(histogram, 99)).text);

    struct axis level = axis_over(0, highest, "", BOTTOM, TOP);
    chart_open(text, title, buffer_text(&detail), HEIGHT);
    axis_draw_upright(text, &level);
    draw_bars(text, &level, counts, bar_of(bin_value(histogram->bins[0])),
              bar_of(bin_value(histogram->bins[histogram->bin_count - 1])));
    buffer_puts(text, "</svg></figure>\n");
    text->failed |= detail.failed;
}

void draw_latencies(struct page *page, struct profile_series *series)
{
    static const char *const titles[PROFILE_LATENCY_KINDS] = {
        [PROFILE_LOAD_LATENCY] = "load latency",
        [PROFILE_INSTRUCTION_LATENCY] = "instruction latency",
        [PROFILE_RETIRE_LATENCY] = "retire latency",
    };
    size_t drawn = 0;

    page->text.failed |= !histograms_sort(&series->latencies, NULL, NULL);
    for (size_t kind = 0; kind < PROFILE_LATENCY_KINDS && !page->text.failed; kind++) {
        struct histogram histogram = histograms_read(&series->latencies, kind);

        if (!histogram.count)
            continue;
        buffer_puts(&page->text, drawn++ ? "" : "<h4>Latency</h4><div class=\"charts c0\">");
        draw_histogram(&page->text, titles[kind], &histogram);
    }
    buffer_puts(&page->text, drawn ? "</div>" : "");
}
