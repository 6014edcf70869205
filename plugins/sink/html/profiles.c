/* For each sampled event: its flame graph, hot spots and latencies. */
#include <stdlib.h>

#include "common/profile/text.h"
#include "common/try.h"
#include "lib/human.h"
#include "sections.h"

#define MOST_FRAMES 60000 /* of all flame graphs together */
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

static struct perfrig_error *draw_hot_spots(struct page *page, const struct profile *profile,
                                            const struct profile_series *series)
{
    const struct profile_row **rows = profile_sorted_rows(series, false);
    uint64_t limit = profile->host->option_number(profile->host, "limit");
    size_t count = series->rows.count, shown = limit && limit < count ? limit : count;
    LOCAL_GRID(grid);

    TRY_ALLOC(profile->host, rows);

    struct perfrig_error *error = profile_fill_grid(profile, series, rows, shown, &grid);
    free(rows);
    TRY(error);
    buffer_puts(&page->text, "<div class=\"hot\"><h4>Hot spots</h4>");
    page_grid(page, &grid);
    if (shown < count)
        buffer_printf(
            &page->text,
            "<p class=\"hint\">The first %s of %s rows; <code>limit = 0</code> gives all.</p>",
            human_count(shown).text, human_count(count).text);
    buffer_puts(&page->text, "</div>");
    return NULL;
}

static struct perfrig_error *draw_series(struct page *page, const struct profile *profile,
                                         struct profile_series *series, size_t most_frames)
{
    LOCAL_BUFFER(title);
    LOCAL_BUFFER(words);

    profile_add_title(&title, profile, series);
    profile_add_amount(&words, series);
    buffer_puts(&page->text, "<article>");
    page_title(page, buffer_text(&title), &words);
    page->text.failed |= title.failed;
    if (series->samples) {
        if (series->has_stacks)
            draw_flame(page, series, most_frames);
        TRY(draw_hot_spots(page, profile, series));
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
    size_t flames = 0;
    LOCAL_BUFFER(gaps);

    for (const struct profile_series *series = profile->series; series; series = series->next)
        flames += series->has_stacks;
    for (struct profile_series *series = profile->series; series; series = series->next)
        if (series->samples || series->filtered_out)
            TRY(draw_series(page, profile, series, MOST_FRAMES / (flames ? flames : 1)));
    profile_add_gaps(&gaps, profile, MOST_GAPS);
    draw_notes(page, &gaps);
    return NULL;
}
