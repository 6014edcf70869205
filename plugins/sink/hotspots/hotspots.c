/* Where the samples fell: a table for each event. */
#include <stdlib.h>

#include "common/entry.h"
#include "common/profile/sink.h"
#include "common/profile/text.h"
#include "common/try.h"
#include "lib/human.h"

static const struct perfrig_option options[] = {
    {.name = "by",
     .help = "what a row stands for",
     .fallback = "symbol",
     .choices = PROFILE_BY_CHOICES,
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "sort",
     .help = "the share that orders the rows; total takes in the callees",
     .fallback = "self",
     .choices = "self|total",
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "limit",
     .help = "the most rows for an event; 0 for all",
     .fallback = "30",
     .type = PERFRIG_OPTION_INTEGER},
    {.name = "addresses",
     .help = "a row for each function or address that has no name, rather than one for its library",
     .fallback = "yes",
     .type = PERFRIG_OPTION_BOOL},
    PROFILE_OPTIONS,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

static struct perfrig_error *hotspots_open(const struct perfrig_host *host, void **self)
{
    struct profile_settings settings = {
        .parts = PROFILE_ROWS,
        .by = host->option_number(host, "by"),
        .unnamed = host->option_number(host, "addresses") ? UNNAMED_BY_ADDRESS : UNNAMED_BY_LIBRARY,
    };

    return profile_sink_open(host, settings, sizeof(struct profile), self);
}

static void draw_rest(struct buffer *text, const struct perfrig_output_info *output,
                      const struct profile_series *series, const struct profile_row *const *rows,
                      size_t count)
{
    uint64_t weight = 0;
    LOCAL_BUFFER(line);

    for (size_t i = 0; i < count; i++)
        weight += rows[i]->weight;
    buffer_printf(&line, "  and %s more, with %s between them (limit=0 shows all)",
                  human_count(count).text,
                  human_share((double)weight / (double)series->weight).text);
    style_add(text, output, STYLE_DIM, buffer_text(&line));
    buffer_putc(text, '\n');
    text->failed |= line.failed;
}

static struct perfrig_error *draw_table(struct buffer *text, struct profile *profile,
                                        const struct profile_series *series)
{
    const struct perfrig_host *host = profile->host;
    const struct perfrig_output_info *output = host->output->info(host);
    const struct profile_row **rows =
        profile_sorted_rows(series, host->option_number(host, "sort"));
    uint64_t limit = host->option_number(host, "limit");
    size_t count = series->rows.count, shown = limit && limit < count ? limit : count;
    LOCAL_GRID(grid);
    LOCAL_BUFFER(notes);

    TRY_ALLOC(host, rows);

    struct perfrig_error *error = profile_fill_grid(profile, series, rows, shown, &grid);
    if (!error)
        grid_draw(&grid, output, 2, text);
    if (shown < count)
        draw_rest(text, output, series, rows + shown, count - shown);
    free(rows);
    profile_add_caveats(&notes, series);
    profile_draw_notes(text, output, &notes);
    return error;
}

static struct perfrig_error *hotspots_end(void *self, const struct perfrig_results *results)
{
    return profile_sink_draw(self, results, draw_table);
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_FOR_PEOPLE | PERFRIG_SINK_APPENDABLE,
    .needs = profile_sink_needs,
    .begin = profile_sink_begin,
    .begin_run = profile_sink_begin_run,
    .samples = profile_sink_samples,
    .end_run = profile_sink_end_run,
    .end = hotspots_end,
};

PLUGIN_ENTRY(SINK, .name = "hotspots",
             .description = "where samples fell, by function, library, thread or source line",
             .options = options, .open = hotspots_open, .close = profile_sink_close, .sink = &sink)
