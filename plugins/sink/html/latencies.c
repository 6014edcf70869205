/* Histograms of latency, with a bar for each power of two. */
#include <math.h>

#include "chart.h"
#include "html.h"

#define TOP 16
#define BOTTOM 250
#define HEIGHT 292
#define MOST_LABELS 10

static int power_of(uint64_t value)
{
    return 63 - __builtin_clzll(value);
}

static void draw_bars(struct text *text, const struct axis *level, const uint64_t *counts,
                      int first, int last)
{
    int bars = last - first + 1, width = (CHART_RIGHT - CHART_LEFT) / bars;
    int stride = last > 16 ? (bars + 2) / 3 : (bars + MOST_LABELS - 1) / MOST_LABELS;
    LOCAL_TEXT(tip);

    for (int power = first; power <= last; power++) {
        int x = CHART_LEFT + (power - first) * width, y = axis_place(level, (double)counts[power]);
        uint64_t least = UINT64_C(1) << power;

        if ((power - first) % stride == 0)
            chart_label(text, "tick", "middle", x, BOTTOM + 28, human_count(least).text);
        if (!counts[power])
            continue;
        y = y > BOTTOM - 2 ? BOTTOM - 2 : y;
        text_printf(text, "<rect class=\"bar\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\">",
                    x + 2, y, width - 4, BOTTOM - y);
        text_printf(&tip, "%s to %s cycles: %s", human_count(least).text,
                    human_count(least + (least - 1)).text, human_count(counts[power]).text);
        chart_tip(text, &tip);
        text_puts(text, "</rect>");
    }
}

static void draw_histogram(struct text *text, const char *title, const struct histogram *histogram)
{
    uint64_t counts[64] = {0};
    double highest = 5; /* so that ticks are whole */
    LOCAL_TEXT(detail);

    for (size_t i = 0; i < histogram->bin_count; i++) {
        const struct bin *bin = histogram->bins[i];

        counts[power_of(bin_value(bin))] += bin->count;
        highest = fmax(highest, (double)counts[power_of(bin_value(bin))]);
    }
    text_printf(&detail, "%s samples by cycles; median %s, 99th percentile %s",
                human_count(histogram->count).text,
                human_count(histogram_percentile(histogram, 50)).text,
                human_count(histogram_percentile(histogram, 99)).text);

    struct axis level = axis_over(0, highest, "", BOTTOM, TOP);
    chart_open(text, title, text_string(&detail), HEIGHT);
    axis_draw_upright(text, &level);
    draw_bars(text, &level, counts, power_of(bin_value(histogram->bins[0])),
              power_of(bin_value(histogram->bins[histogram->bin_count - 1])));
    text_puts(text, "</svg></figure>\n");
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
        text_puts(&page->text, drawn++ ? "" : "<h4>Latency</h4><div class=\"charts c0\">");
        draw_histogram(&page->text, titles[kind], &histogram);
    }
    text_puts(&page->text, drawn ? "</div>" : "");
}
