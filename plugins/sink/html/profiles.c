/* For each sampled event and workload: its hot spots, its latencies, and what the scripts draw. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "assets.h"
#include "chart.h"
#include "common/profile/text.h"
#include "common/try.h"
#include "sections.h"
#include "stacks.h"

/* Of all series together. */
#define MOST_FRAMES 60000
#define MOST_CELL_BYTES 3600000
#define MOST_GAPS 8

/* The lines each end in a NUL. Empties them. */
static void draw_notes(struct page *page, struct buffer *lines)
{
    LOCAL_BUFFER(note);

    page->text.failed |= lines->failed;
    for (size_t at = 0; !lines->failed && at < lines->length; at += strlen(lines->data + at) + 1) {
        buffer_puts(&note, lines->data + at);
        page_note(page, STYLE_CAUTION, "note:", &note);
    }
    buffer_clear(lines);
}

/* Tells the scripts which function each row is. */
static void add_row_places(struct buffer *text, const struct profile_row *const *rows, size_t count,
                           struct names *places)
{
    buffer_puts(text, " data-places=\"");
    for (size_t i = 0; i < count; i++) {
        const struct profile_node node = {.symbol = rows[i]->symbol,
                                          .address = rows[i]->address,
                                          .file = rows[i]->file,
                                          .line = rows[i]->line};

        buffer_printf(text, "%s%zu", i ? " " : "", place_number(places, &node));
    }
    buffer_putc(text, '"');
}

static struct perfrig_error *draw_hot_spots(struct page *page, const struct report *report,
                                            const struct profile_series *series,
                                            struct names *places)
{
    const struct profile *profile = &report->profile;
    const struct profile_row **rows = profile_sorted_rows(series, false);
    uint64_t limit = profile->host->option_number(profile->host, "limit");
    size_t count = series->rows.count, shown = limit && limit < count ? limit : count;
    LOCAL_GRID(grid);

    TRY_ALLOC(profile->host, rows);
    buffer_puts(&page->text, "<div class=\"panes\"><div class=\"hot whole\"");
    buffer_puts(&page->text, profile->settings.by == PROFILE_BY_SYMBOL ? " data-by-function" : "");
    if (profile->settings.by == PROFILE_BY_SYMBOL || profile->settings.by == PROFILE_BY_LINE)
        add_row_places(&page->text, rows, shown, places);

    struct perfrig_error *error = profile_fill_grid(profile, series, rows, shown, &grid);
    free(rows);
    TRY(error);
    buffer_puts(&page->text, "><h4>Hot spots</h4>");
    explain_shares(&page->text, report, series);
    page_grid(page, &grid);
    if (shown < count)
        buffer_printf(
            &page->text,
            "<p class=\"hint\">The first %s of %s rows; <code>limit = 0</code> gives all.</p>",
            human_count(shown).text, human_count(count).text);
    buffer_puts(&page->text, "</div></div>");
    return NULL;
}

static void open_series(struct buffer *text, const struct report *report,
                        const struct profile_series *series)
{
    LOCAL_BUFFER(event);

    profile_add_event(&event, series);
    buffer_printf(text, "<article class=\"series\" data-runs=\"%zu\" data-colour=\"c%zu\"",
                  slicer_find(&report->slicer, series)->runs,
                  workload_colour(report, series->workload));
    add_attribute(text, "data-workload", series->workload);
    add_attribute(text, "data-event", buffer_text(&event));
    add_attribute(text, "data-unit", series->unit.name);
    buffer_puts(text, " data-scale=\"");
    buffer_real(text, isfinite(series->unit.scale) ? series->unit.scale : 1);
    buffer_printf(text, "\"%s%s>", series->has_stacks || series->has_inlined ? " data-stacks" : "",
                  series->lacks_periods ? " data-unweighed" : "");
    text->failed |= event.failed;
}

static struct perfrig_error *draw_series(struct page *page, const struct report *report,
                                         struct profile_series *series, struct allowance allowance)
{
    const struct profile *profile = &report->profile;
    LOCAL_NAMES(places);
    LOCAL_BUFFER(title);
    LOCAL_BUFFER(words);

    profile_add_title(&title, profile, series);
    profile_add_amount(&words, series);
    buffer_puts(&words, series->has_waits ? ", summed over threads" : "");
    open_series(&page->text, report, series);
    page_title(page, buffer_text(&title), &words);
    page->text.failed |= title.failed;
    if (series->samples) {
        TRY(draw_hot_spots(page, report, series, &places));

        size_t kept = add_stacks(&page->text, series, slicer_find(&report->slicer, series), &places,
                                 allowance);
        if (kept < series->nodes.count)
            buffer_printf(&words,
                          "Thinned to the %s widest of %s frames. The rest lie in [thinned], so "
                          "searches, callers, callees and narrowed views give lower bounds.%c",
                          human_count(kept).text, human_count(series->nodes.count).text, '\0');
        draw_latencies(page, series);
    }
    profile_add_caveats(&words, series);
    draw_notes(page, &words);
    buffer_puts(&page->text, "</article>\n");
    return NULL;
}

struct perfrig_error *draw_profiles(struct page *page, const struct report *report)
{
    const struct profile *profile = &report->profile;
    size_t count = 0;
    LOCAL_BUFFER(gaps);

    for (const struct profile_series *series = profile->series; series; series = series->next)
        count += series->samples > 0;
    buffer_puts(&page->text, count ? EXPLORER_HTML : "");

    struct allowance allowance = {MOST_FRAMES / MAX(count, 1), MOST_CELL_BYTES / MAX(count, 1)};
    for (struct profile_series *series = profile->series; series; series = series->next)
        if (series->samples || series->filtered_out)
            TRY(draw_series(page, report, series, allowance));
    profile_add_gaps(&gaps, profile, MOST_GAPS);
    draw_notes(page, &gaps);
    return NULL;
}
