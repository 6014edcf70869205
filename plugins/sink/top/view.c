/* Lays out a page: the interval's figures, the table, and notes. */
#include <math.h>
#include <stdlib.h>

#include "common/profile/call_tree.h"
#include "common/profile/text.h"
#include "common/render/utf8.h"
#include "common/results/facts.h"
#include "common/try.h"
#include "lib/human.h"
#include "view.h"

#define BAR_WIDTH 10
/* Bars are left out where they would take the room of names. */
#define NARROWEST_WITH_BARS 80
#define MEMBER_WIDTH 16
#define LINES_OF_FIGURES 3
#define PAGE_WIDTH 100
#define LEAST_CALLER 0.01

static void add_figure(struct buffer *counts, const char *name, double value, const char *unit)
{
    struct human_scale scale = human_scale(value, unit);
    bool has_unit = !isnan(value) && *scale.unit;

    buffer_printf(counts, "%s%c%s%s%s%c", name, '\0', human_scaled(value, scale).text,
                  has_unit ? " " : "", has_unit ? scale.unit : "", '\0');
}

void view_take_interval(struct top *top, const struct perfrig_interval *interval)
{
    buffer_clear(&top->counts);
    for (size_t i = 0; i < interval->metric_count; i++) {
        const struct perfrig_metric *metric = interval->metrics[i];

        if (scope_is_total(metric->scope))
            add_figure(&top->counts, metric->name, metric->value, metric->unit);
    }
    for (size_t i = 0; i < interval->count_count; i++) {
        const struct perfrig_count *count = interval->counts[i];

        if (scope_is_total(count->scope))
            add_figure(&top->counts, count_shown_name(count), count->value, count->unit);
    }
}

void view_add_title(const struct top *top, struct buffer *left, struct buffer *right)
{
    unsigned seconds = (unsigned)((top->time_ns + 500000000) / 1000000000);

    buffer_printf(left, "perfrig top  %.*s", (int)top->subject.length, top->subject.data);
    if (!top->is_live)
        buffer_puts(right, top->has_samples ? "  the whole recording" : "  reading");
    else if (top->has_samples)
        buffer_printf(right, "  %slast %.1f s  %u:%02u", top->is_frozen ? "FROZEN  " : "",
                      (double)(top->time_ns - top->since_ns) / 1e9, seconds / 60, seconds % 60);
}

/* Names and values, as many to a line as fit. */
static void draw_figures(const struct top *top, const struct canvas *canvas, struct buffer *text)
{
    size_t room = canvas->output.columns ? canvas->output.columns : PAGE_WIDTH;
    size_t column = 0, lines = 1;

    for (size_t at = 0; !top->counts.failed && at < top->counts.length;) {
        const char *name = top->counts.data + at, *value = name + strlen(name) + 1;
        size_t width = utf8_width(name, strlen(name)) + 1 + utf8_width(value, strlen(value));

        at += strlen(name) + strlen(value) + 2;
        if (column && column + 3 + width > room) {
            if (++lines > LINES_OF_FIGURES)
                break;
            buffer_putc(text, '\n');
            column = 0;
        }
        buffer_repeat(text, ' ', column ? 3 : 0);
        style_add(text, &canvas->output, STYLE_DIM, name);
        buffer_putc(text, ' ');
        style_add(text, &canvas->output, STYLE_BOLD, value);
        column += width + (column ? 3 : 0);
    }
    if (column)
        buffer_putc(text, '\n');
}

static void draw_notes(const struct top *top, const struct canvas *canvas,
                       const struct profile_series *series, struct buffer *text)
{
    LOCAL_BUFFER(lines);

    if (top->lost || top->throttled)
        buffer_printf(&lines, "%s samples lost and %s times throttled, since the start%c",
                      human_count(top->lost).text, human_count(top->throttled).text, '\0');
    if (top->is_incomplete)
        buffer_printf(&lines, "incomplete: the recording is damaged%c", '\0');
    if (series && canvas->lines >= 16) {
        profile_add_caveats(&lines, series);
        if (top->view == PROFILE_BY_SYMBOL)
            profile_add_gaps(&lines, &top->profiles[top->view], 2);
    }
    profile_draw_notes(text, &canvas->output, &lines);
}

static void draw_bar(const struct canvas *canvas, double share, struct buffer *text)
{
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    long length = lround(share * BAR_WIDTH * 8);
    LOCAL_BUFFER(bar);

    for (size_t i = 0; i < BAR_WIDTH; i++, length -= 8) {
        long filled = length < 0 ? 0 : length > 8 ? 8 : length;

        buffer_puts(&bar, canvas->has_blocks ? eighths[filled] : filled >= 4 ? "|" : " ");
    }
    style_add(text, &canvas->output, STYLE_GOOD, buffer_text(&bar));
    text->failed |= bar.failed;
}

/* Puts a bar before each line of the table but its heading. */
static void add_bars(const struct top *top, const struct canvas *canvas,
                     const struct profile_series *series, const struct profile_row *const *rows,
                     struct buffer *table, struct buffer *text)
{
    const char *line = buffer_text(table);

    for (size_t i = 0; !table->failed && *line; i++) {
        size_t length = strcspn(line, "\n") + 1;
        uint64_t weight = !i ? 0 : top->by_total ? rows[i - 1]->total_weight : rows[i - 1]->weight;

        draw_bar(canvas, weight ? (double)weight / (double)series->weight : 0, text);
        buffer_append(text, line, length);
        line += length;
    }
    text->failed |= table->failed;
}

/* Where a line starts, or else the text ends. */
static size_t line_at(const struct buffer *text, size_t line)
{
    size_t at = 0;

    for (; line && at < text->length; at++)
        line -= text->data[at] == '\n';
    return at;
}

/* Shows its indent in reverse. */
static void mark_line(struct buffer *table, size_t line)
{
    size_t at = line_at(table, line);
    struct buffer marked = {0};

    buffer_append(&marked, table->data, at);
    buffer_printf(&marked, "\033[7m \033[0m%s", table->data + MIN(at + 1, table->length));
    buffer_free(table);
    *table = marked;
}

static struct perfrig_error *draw_table(struct top *top, const struct canvas *canvas,
                                        const struct profile_series *series, struct buffer *text)
{
    const struct profile_row **rows = profile_sorted_rows(series, top->by_total);
    size_t count = series->rows.count < top->page_rows ? series->rows.count : top->page_rows;
    struct perfrig_output_info output = canvas->output;
    bool has_bars = output.columns >= NARROWEST_WITH_BARS + MEMBER_WIDTH * series->members.count;
    LOCAL_GRID(grid);
    LOCAL_BUFFER(table);

    TRY_ALLOC(top->host, rows);
    top->chosen_row = MIN(top->chosen_row, MAX(series->rows.count, 1) - 1);
    top->chosen = count && top->view == PROFILE_BY_SYMBOL && series->has_stacks &&
                          rows[top->chosen_row]->symbol->name
                      ? rows[top->chosen_row]->symbol
                      : NULL;

    size_t first_row = MIN(top->chosen_row, series->rows.count - count);
    struct perfrig_error *error =
        profile_fill_grid(&top->profiles[top->view], series, rows + first_row, count, &grid);
    output.columns -= has_bars ? BAR_WIDTH : 0;
    if (!error)
        grid_draw(&grid, &output, 1, &table);
    if (top->screen && top->chosen && !error && !table.failed)
        mark_line(&table, 1 + top->chosen_row - first_row);
    if (has_bars)
        add_bars(top, canvas, series, rows + first_row, &table, text);
    else
        buffer_append(text, table.data, table.length);
    text->failed |= table.failed;
    free(rows);
    return error;
}

static bool is_chosen(void *top, const struct perfrig_symbol *symbol)
{
    const struct perfrig_symbol *chosen = ((const struct top *)top)->chosen;

    return symbol->name && symbol->dso == chosen->dso &&
           !strcmp(profile_name(symbol), profile_name(chosen));
}

static struct perfrig_error *draw_callers(struct top *top, const struct canvas *canvas,
                                          const struct profile_series *series, struct buffer *text)
{
    const struct call_tree_view view = {is_chosen, top, .goes_up = true,
                                        .least_share = LEAST_CALLER};
    LOCAL_GRID(grid);
    LOCAL_BUFFER(table);

    TRY(call_tree_fill_grid(&top->profiles[PROFILE_BY_SYMBOL], series, &view, &grid));
    grid_draw(&grid, &canvas->output, 1, &table);
    top->first_caller =
        MIN(top->first_caller, grid.row_count - MIN(top->page_rows, grid.row_count));

    size_t from = line_at(&table, 1 + top->first_caller),
           to = line_at(&table, 1 + top->first_caller + top->page_rows);
    buffer_append(text, buffer_text(&table), line_at(&table, 1));
    buffer_append(text, buffer_text(&table) + from, to - from);
    text->failed |= table.failed;
    return NULL;
}

/* The chosen one of those with samples, and their number. */
static const struct profile_series *chosen_series(const struct top *top, unsigned *count)
{
    const struct profile_series *series = top->profiles[top->view].series;

    *count = 0;
    for (const struct profile_series *other = series; other; other = other->next)
        *count += other->samples != 0;
    for (unsigned rank = 0; series; series = series->next)
        if (series->samples && rank++ == top->event % *count)
            break;
    return top->has_samples ? series : NULL;
}

static void draw_heading(const struct top *top, const struct canvas *canvas,
                         const struct profile_series *series, unsigned count, struct buffer *text)
{
    LOCAL_BUFFER(words);

    if (!series) {
        style_add(text, &canvas->output, STYLE_DIM,
                  top->is_live && !top->profiles[0].series ? PROFILE_NOTHING_SAMPLED
                  : top->has_samples                       ? "no samples"
                                                           : "waiting for samples");
        buffer_putc(text, '\n');
        return;
    }
    profile_add_title(&words, &top->profiles[top->view], series);
    style_add(text, &canvas->output, STYLE_ACCENT, buffer_text(&words));
    buffer_clear(&words);
    buffer_puts(&words, ": ");
    profile_add_amount(&words, series);
    if (!top->lost && !top->throttled)
        buffer_puts(&words, ", none lost");
    if (count > 1)
        buffer_printf(&words, " (event %u of %u)", top->event % count + 1, count);
    style_add(text, &canvas->output, STYLE_PLAIN, buffer_text(&words));
    buffer_puts(text, "\n\n");
    text->failed |= words.failed;
}

static size_t count_lines(const struct buffer *text, size_t from)
{
    size_t count = 0;

    for (size_t i = from; i < text->length; i++)
        count += text->data[i] == '\n';
    return count;
}

struct perfrig_error *view_draw(struct top *top, const struct canvas *canvas, struct buffer *text)
{
    size_t start = text->length;
    unsigned count;
    const struct profile_series *series = chosen_series(top, &count);
    LOCAL_BUFFER(notes);

    top->event_count = count;
    top->has_stacks = series && series->has_stacks;
    draw_figures(top, canvas, text);
    draw_heading(top, canvas, series, count, text);
    draw_notes(top, canvas, series, &notes);

    size_t taken = count_lines(text, start) + 1 + count_lines(&notes, 0);
    top->page_rows = canvas->lines > taken ? canvas->lines - taken : 1;
    if (series && (!top->shows_callers || !top->chosen)) {
        size_t before = text->length;

        /* It tells which function is chosen, also when keys came faster than pages. */
        TRY(draw_table(top, canvas, series, text));
        if ((top->shows_callers &= top->chosen != NULL))
            buffer_set_length(text, before);
    }
    if (series && top->shows_callers)
        TRY(draw_callers(top, canvas, series, text));
    buffer_append(text, notes.data, notes.length);
    TRY_ALLOC(top->host, !text->failed && !notes.failed);
    return NULL;
}
