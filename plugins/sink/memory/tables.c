/* Draws the memory sink's tables. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/profile/text.h"
#include "common/try.h"
#include "lib/human.h"
#include "tables.h"

static const char *const grouping_names[GROUPINGS] = {
    "level", "TLB", "page size", "function", "data page", "physical page",
};

static bool share_a_table(const struct group *a, const struct group *b)
{
    return a->series == b->series && a->grouping == b->grouping;
}

static int by_table_and_samples(const void *left, const void *right)
{
    const struct group *a = *(void *const *)left, *b = *(void *const *)right;

    if (!share_a_table(a, b))
        return compare_numbers(a->key.a, b->key.a);
    if (a->samples != b->samples)
        return compare_numbers(b->samples, a->samples);
    return a->value != b->value ? compare_numbers(a->value, b->value)
                                : compare_numbers(a->key.a, b->key.a);
}

static bool is_shown(const void *context, uint64_t owner)
{
    const struct memory *memory = context;

    return ((const struct group *)pair_map_at(&memory->groups, owner / HISTOGRAMS_OF_GROUP))
        ->is_shown;
}

static void add_trait(struct buffer *text, const struct memory *memory, enum grouping trait,
                      uint64_t value)
{
    const char *unit = " KMG";

    if (!value) {
        buffer_puts(text, "unknown");
    } else if (trait == BY_PAGE_SIZE) {
        for (; unit[1] && value % 1024 == 0; unit++)
            value /= 1024;
        buffer_printf(text, "%" PRIu64 "%.*s", value, *unit != ' ', unit);
    } else {
        buffer_puts(text, names_at(&memory->words, value - 1));
    }
}

static void add_headings(struct grid *grid, enum grouping grouping)
{
    static const char *const latencies[PROFILE_LATENCY_KINDS] = {"load p50", "instr p50",
                                                                 "retire p50"};

    grid_heading(grid, STYLE_RIGHT, "share");
    grid_heading(grid, STYLE_RIGHT, "samples");
    for (size_t kind = 0; kind < PROFILE_LATENCY_KINDS; kind++) {
        grid_heading(grid, STYLE_RIGHT, latencies[kind]);
        grid_heading(grid, STYLE_RIGHT, "p99");
    }
    for (enum grouping trait = 0; trait < TRAITS; trait++)
        grid_heading(grid, STYLE_PLAIN, grouping_names[trait]);
    grid_heading(grid, STYLE_RIGHT, "pid");
    grid_heading(grid, STYLE_PLAIN, grouping_names[grouping]);
    grid_end_row(grid);
}

static void add_measures(struct grid *grid, const struct memory *memory, const struct group *group,
                         struct buffer *cell)
{
    for (size_t i = 0; i < HISTOGRAMS_OF_GROUP; i++) {
        struct histogram histogram =
            histograms_read(&memory->histograms, histogram_owner(memory, group, i));

        if (i < PROFILE_LATENCY_KINDS) {
            grid_cell(grid, STYLE_RIGHT,
                      histogram.count ? human_count(histogram_percentile(&histogram, 50)).text
                                      : "");
            grid_cell(grid, STYLE_RIGHT,
                      histogram.count ? human_count(histogram_percentile(&histogram, 99)).text
                                      : "");
            continue;
        }
        if (histogram.count) {
            const struct bin *commonest = histogram_commonest(&histogram);

            add_trait(cell, memory, i - PROFILE_LATENCY_KINDS, bin_value(commonest));
            if (commonest->count != group->samples)
                buffer_printf(cell, " (%s)",
                              human_share((double)commonest->count / (double)group->samples).text);
        }
        grid_take(grid, STYLE_PLAIN, cell);
    }
}

static void add_row(struct grid *grid, const struct memory *memory, const struct group *group)
{
    LOCAL_BUFFER(cell);

    grid_cell(grid, STYLE_RIGHT | STYLE_BOLD,
              human_share((double)group->samples / (double)group->series->samples).text);
    grid_cell(grid, STYLE_RIGHT, human_count(group->samples).text);
    add_measures(grid, memory, group, &cell);
    if (group->pid != -1)
        buffer_i64(&cell, group->pid);
    grid_take(grid, STYLE_RIGHT, &cell);
    if (group->grouping < TRAITS)
        add_trait(&cell, memory, group->grouping, group->value);
    else if (group->symbol)
        profile_add_place(&cell, group->symbol, group->value);
    else
        buffer_hex(&cell, group->value);
    grid_take(grid, STYLE_SHRINK, &cell);
    grid_end_row(grid);
}

static void draw_table(struct buffer *text, const struct memory *memory,
                       const struct group *const *groups, size_t count)
{
    const struct perfrig_host *host = memory->profile.host;
    enum grouping grouping = groups[0]->grouping;
    size_t shown = 0;
    LOCAL_GRID(grid);

    if (grouping < TRAITS && count == 1 && !groups[0]->value)
        return;
    add_headings(&grid, grouping);
    for (; shown < count && groups[shown]->is_shown; shown++)
        add_row(&grid, memory, groups[shown]);
    buffer_printf(text, "\nBy %s\n", grouping_names[grouping]);
    grid_draw(&grid, host->output->info(host), 2, text);
    if (shown < count)
        buffer_printf(text, "  and %s more (limit=0 shows all)\n", human_count(count - shown).text);
}

static void draw_tables(struct buffer *text, const struct memory *memory,
                        const struct group *const *groups)
{
    size_t count = memory->groups.count;

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && share_a_table(groups[first], groups[end]))
            end++;
        if (!first || groups[first - 1]->series != groups[first]->series)
            profile_draw_heading(text, &memory->profile, groups[first]->series);
        draw_table(text, memory, groups + first, end - first);
        if (end == count || groups[end]->series != groups[first]->series)
            buffer_putc(text, '\n');
    }
}

static void choose_rows(struct group **groups, size_t count, uint64_t limit)
{
    for (size_t i = 0, rank = 0; i < count; i++) {
        rank = i && share_a_table(groups[i - 1], groups[i]) ? rank + 1 : 0;
        groups[i]->is_shown = !limit || rank < limit;
    }
}

static void draw_legend(struct buffer *text, const struct memory *memory)
{
    const struct perfrig_host *host = memory->profile.host;
    bool has_latencies = false, was_filtered = false;

    for (size_t i = 0; i < memory->histograms.sorted_count; i++)
        has_latencies |=
            memory->histograms.sorted[i]->key.a % HISTOGRAMS_OF_GROUP < PROFILE_LATENCY_KINDS;
    for (const struct profile_series *series = memory->profile.series; series;
         series = series->next)
        was_filtered |= series->filtered_out != 0;
    if (has_latencies)
        style_add(text, host->output->info(host), STYLE_DIM,
                  "latencies are in cycles: the median (p50) and the 99th percentile");
    else if (!memory->groups.count)
        style_add(text, host->output->info(host), STYLE_CAUTION,
                  was_filtered ? "the filters left out every sample"
                               : "no sample tells of memory: record the fields addr, phys_addr, "
                                 "weight_struct, data_src or data_page_size");
    if (has_latencies || !memory->groups.count)
        buffer_putc(text, '\n');
}

struct perfrig_error *memory_end(void *self, const struct perfrig_results *results)
{
    struct memory *memory = self;
    const struct perfrig_host *host = memory->profile.host;
    struct group **groups = pair_map_sorted(&memory->groups, by_table_and_samples);
    LOCAL_BUFFER(text);

    TRY_ALLOC(host, groups);
    choose_rows(groups, memory->groups.count, host->option_number(host, "limit"));
    if (histograms_sort(&memory->histograms, is_shown, memory))
        draw_tables(&text, memory, (const struct group *const *)groups);
    else
        text.failed = true;
    free(groups);
    sharing_draw(&memory->sharing, host->output->info(host), host->option_number(host, "limit"),
                 &text);
    draw_legend(&text, memory);
    profile_draw_footer(&text, &memory->profile, results);
    return buffer_write(&text, host);
}
