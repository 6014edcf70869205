/* Intervals over time. */
#include <math.h>

#include "chart.h"
#include "sections.h"

#define TOP 16
#define BOTTOM 280
#define HEIGHT 322

struct extent {
    double low;
    double high;
    double end_ns;
    unsigned halvings;
};

/* Low and high are NaN if there is no value at all. */
static struct extent extent_of(const struct plot *plot)
{
    struct extent extent = {.low = NAN, .high = NAN};

    for (size_t i = 0; i < plot->track_keys.count; i++) {
        const struct track *track = plot->tracks[i];

        if (track->halvings > extent.halvings)
            extent.halvings = track->halvings;
        for (const struct step *step = track->steps; step < track->steps + track->count; step++) {
            extent.low = fmin(extent.low, step->min);
            extent.high = fmax(extent.high, step->max);
            extent.end_ns = fmax(extent.end_ns, (double)step->end_ns);
        }
    }
    return extent;
}

/* A shade for each step: from least to most where it stands for several, else down to zero. */
static void draw_shade(struct buffer *text, const struct track *track, const struct axis *time,
                       const struct axis *level)
{
    buffer_printf(text, "<path class=\"%s\" d=\"", track->halvings ? "spread" : "area");
    for (const struct step *step = track->steps; step < track->steps + track->count; step++) {
        int start = axis_place(time, (double)step->start_ns);
        int end = axis_place(time, (double)step->end_ns);

        if (step->seconds > 0)
            buffer_printf(text, "M%d %dH%dV%dH%dz", start, axis_place(level, step->max),
                          end > start ? end : start + 1,
                          axis_place(level, track->halvings ? step->min : 0), start);
    }
    buffer_puts(text, "\"/>");
}

static void draw_line(struct buffer *text, const struct track *track, const struct axis *time,
                      const struct axis *level)
{
    int pen = -2;

    buffer_puts(text, "<path class=\"line\" d=\"");
    for (const struct step *step = track->steps; step < track->steps + track->count; step++) {
        int start = axis_place(time, (double)step->start_ns);

        if (step->seconds == 0) {
            pen = -2;
            continue;
        }
        buffer_printf(text, "%c%d %d", start > pen + 1 ? 'M' : 'L', start,
                      axis_place(level, step->mean));
        pen = axis_place(time, (double)step->end_ns);
        buffer_printf(text, "H%d", pen);
    }
    buffer_puts(text, "\"/>");
}

/* For scripts/readout.js: the times and the value of each step that draw_line draws. */
static void add_readout(struct buffer *text, const struct track *track, const struct axis *time,
                        const struct axis *level)
{
    buffer_puts(text, " data-steps=\"");
    for (const struct step *step = track->steps; step < track->steps + track->count; step++)
        if (step->seconds > 0)
            buffer_printf(text, "%s to %s=%s;",
                          human_scaled((double)step->start_ns, time->scale).text,
                          human_scaled((double)step->end_ns, time->scale).text,
                          human_scaled(step->mean, level->scale).text);
    buffer_putc(text, '"');
}

static size_t colour_of(const struct plot *plot, size_t legend)
{
    const struct track *const *track = (const struct track *const *)plot->tracks;

    while ((*track)->legend != legend)
        track++;
    return plot->has_parts ? legend % CHART_COLOURS : (*track)->colour;
}

static void draw_key(struct buffer *text, const struct plot *plot, const struct extent *extent)
{
    buffer_puts(text, "<p class=\"hint\">");
    for (size_t i = 0; i < plot->legends.count; i++)
        if (*names_at(&plot->legends, i)) {
            buffer_printf(text, "<span class=\"key c%zu\">", colour_of(plot, i));
            add_element(text, "span", "dim", names_at(&plot->legends, i));
            buffer_puts(text, "</span> ");
        }
    if (plot->track_keys.count > plot->legends.count)
        buffer_puts(text, "A line for each run. ");
    if (extent->halvings)
        buffer_printf(text,
                      "Thinned: a step is the mean over time of up to %s intervals, and the shade "
                      "spans their least and most. ",
                      human_count(UINT64_C(1) << extent->halvings).text);
    if (plot->lacks_values)
        buffer_puts(text, "Intervals with no value are left out. ");
    if (plot->is_scaled)
        buffer_puts(text, "Some values are scaled from part of their interval. ");
    if (plot->lacks_tracks)
        buffer_printf(text, "Only the first %d lines are drawn; the peak is that of all.",
                      MOST_TRACKS);
    buffer_puts(text, "</p>");
}

static void draw_plot(struct buffer *text, const struct plot *plot, const struct extent *extent)
{
    struct axis time = axis_over(0, extent->end_ns, "ns", CHART_LEFT, CHART_RIGHT);
    struct axis level =
        axis_over(fmin(extent->low, 0), fmax(extent->high, 0), plot->unit.data, BOTTOM, TOP);
    const char *per = !plot->is_rate ? "" : *level.scale.unit ? " per second" : "per second";
    LOCAL_BUFFER(words);

    axis_end_at(&time, extent->end_ns);
    buffer_printf(&words, "%s%s", level.scale.unit, per);
    buffer_printf(&words, "%s%s", words.length && *plot->marks.data ? ", " : "", plot->marks.data);
    buffer_printf(&words, "%speak ", words.length ? "; " : "");
    buffer_puts(&words, human_scaled(plot->peak, level.scale).text);
    chart_open(text, plot->title.data, buffer_text(&words), HEIGHT);
    axis_draw_level(text, &time, BOTTOM - 6, BOTTOM + 4);
    axis_draw_upright(text, &level);
    chart_label(text, "tick", "end", CHART_LEFT - 34, BOTTOM + 34, time.scale.unit);
    for (size_t i = 0; i < plot->track_keys.count; i++) {
        const struct track *track = plot->tracks[i];

        buffer_printf(text, "<g class=\"track c%zu\"", colour_of(plot, track->legend));
        add_attribute(text, "data-name", names_at(&plot->legends, track->legend));
        add_readout(text, track, &time, &level);
        buffer_putc(text, '>');
        if (track->halvings || plot->track_keys.count == 1)
            draw_shade(text, track, &time, &level);
        draw_line(text, track, &time, &level);
        buffer_puts(text, "</g>");
    }
    buffer_clear(&words);
    buffer_printf(&words, "%s%s", level.scale.unit, per);
    buffer_printf(text, "<path class=\"cursor\" d=\"M0 %dV%d\"", TOP, BOTTOM);
    add_attribute(text, "data-time", time.scale.unit);
    add_attribute(text, "data-unit", buffer_text(&words));
    buffer_puts(text, "/></svg>");
    draw_key(text, plot, extent);
    buffer_puts(text, "</figure>\n");
    text->failed |= words.failed;
}

void draw_plots(struct page *page, const struct report *report)
{
    const struct timeline *timeline = &report->timeline;
    size_t drawn = 0;

    for (size_t i = 0; i < timeline->plot_keys.count; i++) {
        struct extent extent = extent_of(&timeline->plots[i]);

        if (isnan(extent.high))
            continue;
        buffer_puts(&page->text, drawn++ ? "" : "<div class=\"charts\">");
        draw_plot(&page->text, &timeline->plots[i], &extent);
    }
    buffer_puts(&page->text, drawn ? "</div>" : "");
    if (timeline->lacks_plots)
        buffer_printf(&page->text, "<p class=\"hint\">Only the first %d plots are drawn.</p>",
                      MOST_PLOTS);
}
