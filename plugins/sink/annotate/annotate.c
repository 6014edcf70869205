/* Where in a function the samples fell. */
#include "common/entry.h"
#include "common/profile/sink.h"
#include "common/profile/text.h"
#include "common/try.h"
#include "function.h"
#include "lib/human.h"

static const struct perfrig_option options[] = {
    {.name = "symbol",
     .help = "the functions whose name matches this, or that hold one that was inlined"},
    {.name = "limit",
     .help = "the most functions for an event, the hottest first; 0 for all",
     .fallback = "3",
     .type = PERFRIG_OPTION_INTEGER},
    {.name = "source", .help = "a folder in which to look for the source files first"},
    {.name = "whole",
     .help = "show all instructions of a long function, not only those near samples",
     .fallback = "no",
     .type = PERFRIG_OPTION_BOOL},
    {.name = "syntax",
     .help = "of x86 instructions",
     .fallback = "att",
     .choices = "att|intel",
     .type = PERFRIG_OPTION_CHOICE},
    PROFILE_OPTIONS_BUT_SYMBOL,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

struct functions {
    const struct profile_row **rows;
    VEC(struct function) chosen;
};

static void functions_free(struct functions *functions)
{
    free(functions->rows);
    VEC_FREE(&functions->chosen);
}

static struct perfrig_error *annotate_open(const struct perfrig_host *host, void **self)
{
    struct profile_settings settings = {
        .parts = PROFILE_ROWS, .by = PROFILE_BY_ADDRESS, .keeps_other_symbols = true};

    return profile_sink_open(host, settings, sizeof(struct profile), self);
}

/* Rows that are only callers come last. */
static int by_address(const void *left, const void *right)
{
    const struct profile_row *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(!a->samples, !b->samples) ?: compare_numbers(a->key.a, b->key.a)
               ?: compare_numbers(a->address, b->address);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct function *a = left, *b = right;

    return compare_numbers(b->weight, a->weight) ?: compare_numbers(a->start, b->start);
}

static struct perfrig_error *add_row(struct profile *profile, struct function *function,
                                     bool *is_chosen)
{
    const struct perfrig_host *host = profile->host;
    const struct profile_row *row = function->rows[function->row_count++];
    struct perfrig_frame frame = function_frame(function, row->address);
    const struct perfrig_location *locations = NULL;
    size_t count = 0;

    function->weight += row->weight;
    function->samples += row->samples;
    *is_chosen |= profile_filter_matches_symbol(&profile->filter, PATTERN_SYMBOL, row->symbol);
    if (!*is_chosen && profile->shows_inlined)
        TRY(host->symbols->locations(host, &frame, &locations, &count));
    for (size_t i = 0; i < count; i++)
        *is_chosen |=
            profile_filter_matches_symbol(&profile->filter, PATTERN_SYMBOL, locations[i].symbol);
    TRY_ALLOC(host, !profile->filter.failed);
    return NULL;
}

static struct perfrig_error *find_functions(struct profile *profile,
                                            const struct profile_series *series,
                                            struct functions *functions)
{
    const struct perfrig_host *host = profile->host;
    const struct profile_row **rows = functions->rows = pair_map_sorted(&series->rows, by_address);

    TRY_ALLOC(host, rows);
    for (size_t i = 0; i < series->rows.count && rows[i]->samples;) {
        struct function function = {host, .rows = rows + i};
        struct perfrig_frame frame = function_frame(&function, rows[i]->address);
        bool is_chosen = false;

        TRY(host->symbols->bounds(host, &frame, &function.start, &function.size));
        do
            TRY(add_row(profile, &function, &is_chosen));
        while (++i < series->rows.count && rows[i]->samples && rows[i]->symbol == frame.symbol &&
               (function.size ? rows[i]->address - function.start < function.size
                              : !!frame.symbol->name));
        if (is_chosen && (function.size || frame.symbol->name))
            TRY_ALLOC(host, VEC_PUSH(NULL, &functions->chosen, function));
    }
    if (functions->chosen.count)
        qsort(functions->chosen.items, functions->chosen.count, sizeof(struct function),
              heaviest_first);
    return NULL;
}

static struct perfrig_error *draw_function(struct buffer *text, const struct profile_series *series,
                                           const struct function *function)
{
    const struct perfrig_output_info *output = function->host->output->info(function->host);
    const struct perfrig_symbol *symbol = function->rows[0]->symbol;
    LOCAL_BUFFER(words);
    LOCAL_GRID(lines);
    LOCAL_GRID(instructions);

    profile_add_place(&words, symbol, function->start);
    buffer_putc(text, '\n');
    style_add(text, output, STYLE_ACCENT, buffer_text(&words));
    buffer_clear(&words);
    buffer_printf(&words, " in %s: %s of the event, %s samples", profile_library(symbol),
                  human_share((double)function->weight / (double)series->weight).text,
                  human_count(function->samples).text);
    style_add(text, output, STYLE_PLAIN, buffer_text(&words));
    buffer_putc(text, '\n');
    buffer_clear(&words);
    TRY(lines_fill_grid(function, &lines, &words));
    TRY(instructions_fill_grid(function, &instructions, &words));
    grid_draw(&lines, output, 2, text);
    buffer_puts(text, lines.row_count && instructions.row_count ? "\n" : "");
    grid_draw(&instructions, output, 2, text);
    profile_draw_notes(text, output, &words);
    return NULL;
}

static struct perfrig_error *draw_functions(struct buffer *text, struct profile *profile,
                                            const struct profile_series *series)
{
    const struct perfrig_host *host = profile->host;
    CLEANUP(functions_free) struct functions functions = {0};
    uint64_t limit = host->option_number(host, "limit") ?: UINT64_MAX;
    LOCAL_BUFFER(notes);

    TRY(find_functions(profile, series, &functions));
    for (size_t i = 0; i < MIN(limit, functions.chosen.count); i++)
        TRY(draw_function(text, series, &functions.chosen.items[i]));
    if (functions.chosen.count > limit)
        buffer_printf(&notes,
                      "%s more functions have samples; `symbol` chooses, and limit=0 shows all%c",
                      human_count(functions.chosen.count - limit).text, '\0');
    if (!functions.chosen.count && host->option(host, "symbol"))
        buffer_printf(&notes, "no function with samples of its own matches %s%c",
                      host->option(host, "symbol"), '\0');
    profile_draw_notes(text, host->output->info(host), &notes);
    return NULL;
}

static struct perfrig_error *annotate_end(void *self, const struct perfrig_results *results)
{
    return profile_sink_draw(self, results, draw_functions);
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_FOR_PEOPLE | PERFRIG_SINK_APPENDABLE,
    .needs = profile_sink_needs,
    .begin = profile_sink_begin,
    .begin_run = profile_sink_begin_run,
    .samples = profile_sink_samples,
    .end_run = profile_sink_end_run,
    .end = annotate_end,
};

PLUGIN_ENTRY(SINK, .name = "annotate",
             .description = "a function's source lines and instructions, with their shares",
             .options = options, .open = annotate_open, .close = profile_sink_close, .sink = &sink)
