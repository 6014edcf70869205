/* The table of hot spots. */
#include <math.h>
#include <stdlib.h>

#include "common/profile/text.h"
#include "common/try.h"
#include "lib/human.h"

static int by_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

/* Rows come in an order that depends on timing, which must not show. */
static int by_names(const struct profile_row *a, const struct profile_row *b)
{
    int order = a->symbol ? by_text(profile_name(a->symbol), profile_name(b->symbol))
                          : compare_numbers(a->key.a, b->key.a);

    if (!order)
        order = a->symbol ? by_text(a->symbol->dso, b->symbol->dso) : by_text(a->comm, b->comm);
    if (!order)
        order = by_text(a->file, b->file);
    if (!order && a->symbol)
        order = compare_numbers(a->symbol->flags, b->symbol->flags);
    return order ? order : compare_numbers(a->address + a->line, b->address + b->line);
}

static int by_self_weight(const void *left, const void *right)
{
    const struct profile_row *a = *(void *const *)left, *b = *(void *const *)right;

    if (a->weight != b->weight)
        return compare_numbers(b->weight, a->weight);
    if (a->samples != b->samples)
        return compare_numbers(b->samples, a->samples);
    return a->total_weight != b->total_weight ? compare_numbers(b->total_weight, a->total_weight)
                                              : by_names(a, b);
}

static int by_total_weight(const void *left, const void *right)
{
    const struct profile_row *a = *(void *const *)left, *b = *(void *const *)right;

    return a->total_weight != b->total_weight ? compare_numbers(b->total_weight, a->total_weight)
                                              : by_self_weight(left, right);
}

const struct profile_row **profile_sorted_rows(const struct profile_series *series, bool by_total)
{
    return pair_map_sorted(&series->rows, by_total ? by_total_weight : by_self_weight);
}

static double member_value(const struct profile_series *series, const struct profile_row *row,
                           size_t index)
{
    const struct profile_member *member = &series->members.items[index];

    if (series->members.without_deltas == series->samples)
        return NAN;
    return (double)(row ? row->deltas[index] : member->total) * member->unit.scale;
}

/* The job's metrics over a row's deltas, or with NULL the series', until the next call. */
static struct perfrig_error *profile_metrics(const struct profile *profile,
                                             const struct profile_series *series,
                                             const struct profile_row *row,
                                             const struct perfrig_metric *const **metrics,
                                             size_t *count)
{
    const struct perfrig_host *host = profile->host;
    size_t members = series->members.count;

    *count = 0;
    if (!members || series->members.without_deltas == series->samples)
        return NULL;

    struct perfrig_count *counts = calloc(members, sizeof(*counts));
    const struct perfrig_count **list = calloc(members, sizeof(*list));
    for (size_t i = 0; counts && list && i < members; i++) {
        counts[i] = (struct perfrig_count){
            .name = series->members.items[i].name,
            .event = series->members.items[i].name,
            .group = series->group,
            .scope = "total",
            .unit = series->members.items[i].unit.name,
            .value = member_value(series, row, i),
        };
        list[i] = &counts[i];
    }

    struct perfrig_error *error =
        counts && list
            ? host->metrics->evaluate(host, list, members, sizeof(*counts), NAN, metrics, count)
            : utf8_explain_failure(host);
    free(counts);
    free(list);
    return error;
}

static struct human_scale member_scale(const struct profile_series *series, size_t index)
{
    return human_scale(member_value(series, NULL, index) / 10,
                       series->members.items[index].unit.name);
}

static void add_heading(struct grid *grid, const char *name, const char *unit)
{
    LOCAL_BUFFER(heading);

    buffer_printf(&heading, *unit ? "%s (%s)" : "%s%s", name, unit);
    grid_heading(grid, STYLE_RIGHT, buffer_text(&heading));
    grid->words.failed |= heading.failed;
}

/* A column whose cells stay empty is not drawn: `by` decides which of these appear. */
static void add_name_headings(struct grid *grid)
{
    grid_heading(grid, STYLE_RIGHT, "pid");
    grid_heading(grid, STYLE_RIGHT, "tid");
    grid_heading(grid, STYLE_PLAIN, "name");
    grid_heading(grid, STYLE_PLAIN, "library");
    grid_heading(grid, STYLE_PLAIN, "line");
    grid_heading(grid, STYLE_PLAIN, "symbol");
}

static void add_task_names(struct grid *grid, enum profile_by by, const struct profile_row *row)
{
    grid_printf(grid, STYLE_RIGHT, "%d", row->pid);
    if (by == PROFILE_BY_THREAD)
        grid_printf(grid, STYLE_RIGHT, "%d", row->tid);
    else
        grid_cell(grid, STYLE_PLAIN, "");
    grid_cell(grid, STYLE_SHRINK, row->comm ? row->comm : "[unknown]");
}

static void add_code_names(struct grid *grid, const struct profile *profile,
                           const struct profile_row *row)
{
    enum profile_by by = profile->settings.by;
    const struct perfrig_symbol *symbol = row->symbol;

    for (int task_column = 0; task_column < 3; task_column++)
        grid_cell(grid, STYLE_PLAIN, "");
    if (by == PROFILE_BY_LIBRARY) {
        grid_cell(grid, STYLE_SHRINK, symbol->dso ? symbol->dso : profile_library(symbol));
        return;
    }
    profile_add_library_cell(grid, profile, symbol);
    if (row->file)
        grid_printf(grid, STYLE_SHRINK, "%s:%u", basename(row->file), row->line);
    else
        grid_cell(grid, STYLE_DIM, by == PROFILE_BY_LINE ? "no line info" : "");
    if (symbol->name)
        grid_printf(grid, STYLE_SHRINK | STYLE_CODE, "%s%s", profile_name(symbol),
                    symbol->flags & PERFRIG_SYMBOL_INLINED ? " (inlined)" : "");
    else if (row->address)
        grid_printf(grid, STYLE_CAUTION, "0x%llx", (unsigned long long)row->address);
    else
        grid_cell(grid, STYLE_CAUTION, "[unknown]");
}

static void add_share(struct grid *grid, unsigned style, uint64_t part, uint64_t whole)
{
    grid_cell(grid, style | STYLE_RIGHT,
              whole ? human_share((double)part / (double)whole).text : "-");
}

/* Metrics that the members cannot give, such as those per second, get no column. */
static struct perfrig_error *add_headings(const struct profile *profile,
                                          const struct profile_series *series, struct grid *grid,
                                          struct buffer *has_column)
{
    const struct perfrig_metric *const *metrics = NULL;
    size_t count;

    grid_heading(grid, STYLE_RIGHT, "self");
    grid_heading(grid, STYLE_RIGHT, "total");
    grid_heading(grid, STYLE_RIGHT, "samples");
    for (size_t i = 0; i < series->members.count; i++)
        add_heading(grid, series->members.items[i].name, member_scale(series, i).unit);
    TRY(profile_metrics(profile, series, NULL, &metrics, &count));
    for (size_t i = 0; i < count; i++) {
        buffer_putc(has_column, !isnan(metrics[i]->value));
        if (!isnan(metrics[i]->value))
            add_heading(grid, metrics[i]->name, metrics[i]->unit);
    }
    add_name_headings(grid);
    grid_end_row(grid);
    TRY_ALLOC(profile->host, !has_column->failed);
    return NULL;
}

static struct perfrig_error *add_row(const struct profile *profile,
                                     const struct profile_series *series,
                                     const struct profile_row *row, const struct buffer *has_column,
                                     struct grid *grid)
{
    const struct perfrig_metric *const *metrics = NULL;
    size_t count;

    add_share(grid, STYLE_BOLD, row->weight, series->weight);
    if (series->has_stacks || series->has_inlined)
        add_share(grid, STYLE_PLAIN, row->total_weight, series->weight);
    else
        grid_cell(grid, STYLE_PLAIN, "");
    grid_cell(grid, STYLE_RIGHT, human_count(row->samples).text);
    for (size_t i = 0; i < series->members.count; i++)
        grid_cell(
            grid, STYLE_RIGHT,
            human_number(member_value(series, row, i) / member_scale(series, i).divisor).text);
    TRY(profile_metrics(profile, series, row, &metrics, &count));
    for (size_t i = 0; i < has_column->length; i++)
        if (has_column->data[i])
            grid_cell(grid, STYLE_RIGHT, human_number(i < count ? metrics[i]->value : NAN).text);
    if (row->symbol)
        add_code_names(grid, profile, row);
    else
        add_task_names(grid, profile->settings.by, row);
    grid_end_row(grid);
    return NULL;
}

struct perfrig_error *profile_fill_grid(const struct profile *profile,
                                        const struct profile_series *series,
                                        const struct profile_row *const *rows, size_t count,
                                        struct grid *grid)
{
    LOCAL_BUFFER(has_column);

    TRY(add_headings(profile, series, grid, &has_column));
    for (size_t i = 0; i < count; i++)
        TRY(add_row(profile, series, rows[i], &has_column, grid));
    return NULL;
}
