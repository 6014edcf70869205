/* Who calls what: a tree for each event. */
#include "common/entry.h"
#include "common/profile/call_tree.h"
#include "common/profile/sink.h"
#include "common/profile/text.h"
#include "common/try.h"

static const struct perfrig_option options[] = {
    {.name = "symbol",
     .help = "start from the functions whose name matches this regular expression"},
    {.name = "direction",
     .help = "down to what is called, or up to the callers",
     .fallback = "down",
     .choices = "down|up",
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "by",
     .help = "what a row stands for",
     .fallback = "symbol",
     .choices = "symbol|line",
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "least",
     .help = "the smallest branch that is shown, in percent of the tree",
     .fallback = "1",
     .type = PERFRIG_OPTION_INTEGER},
    {.name = "depth",
     .help = "the most levels; 0 for all",
     .fallback = "0",
     .type = PERFRIG_OPTION_INTEGER},
    PROFILE_OPTIONS_BUT_SYMBOL,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

static struct perfrig_error *callers_open(const struct perfrig_host *host, void **self)
{
    struct profile_settings settings = {
        .parts = PROFILE_TREE,
        .by = host->option_number(host, "by") ? PROFILE_BY_LINE : PROFILE_BY_SYMBOL,
        .unnamed = UNNAMED_BY_FUNCTION,
        .keeps_other_symbols = true,
    };

    return profile_sink_open(host, settings, sizeof(struct profile), self);
}

static bool is_chosen(void *filter, const struct perfrig_symbol *symbol)
{
    return profile_filter_matches_symbol(filter, PATTERN_SYMBOL, symbol);
}

static struct perfrig_error *draw_tree(struct buffer *text, struct profile *profile,
                                       const struct profile_series *series)
{
    const struct perfrig_host *host = profile->host;
    const struct perfrig_output_info *output = host->output->info(host);
    const struct call_tree_view view = {
        .is_start = host->option(host, "symbol") ? is_chosen : NULL,
        .context = &profile->filter,
        .goes_up = host->option_number(host, "direction"),
        .least_share = (double)host->option_number(host, "least") / 100,
        .most_depth = host->option_number(host, "depth"),
    };
    LOCAL_GRID(grid);
    LOCAL_BUFFER(notes);

    TRY(call_tree_fill_grid(profile, series, &view, &grid));
    TRY_ALLOC(host, !profile->filter.failed);
    grid_draw(&grid, output, 2, text);
    if (!grid.row_count && view.is_start)
        buffer_printf(&notes, "no function in its stacks matches %s%c",
                      host->option(host, "symbol"), '\0');
    if (series->samples && !series->has_stacks)
        buffer_printf(&notes, "its samples have no stacks: sample with callchain = auto%c", '\0');
    profile_add_caveats(&notes, series);
    profile_draw_notes(text, output, &notes);
    return NULL;
}

static struct perfrig_error *callers_end(void *self, const struct perfrig_results *results)
{
    return profile_sink_draw(self, results, draw_tree);
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_FOR_PEOPLE | PERFRIG_SINK_APPENDABLE,
    .needs = profile_sink_needs_stacks,
    .begin = profile_sink_begin,
    .begin_run = profile_sink_begin_run,
    .samples = profile_sink_samples,
    .end_run = profile_sink_end_run,
    .end = callers_end,
};

PLUGIN_ENTRY(SINK, .name = "callers",
             .description = "a tree of what each function calls, or of its callers",
             .options = options, .open = callers_open, .close = profile_sink_close, .sink = &sink)
