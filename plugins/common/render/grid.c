#include "common/render/grid.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/render/escape.h"
#include "common/render/shorten.h"
#include "common/render/utf8.h"
#include "lib/map.h"

#define GAP 2
#define NO_BREAK_SPACE "\u00a0"
#define NARROWEST_SHRUNK 16
/* A longer cell pushes the rest of its row aside, and does not widen every other row. */
#define WIDEST_PADDED 120

struct cell {
    size_t start; /* in the words, where a NUL ends it */
    size_t column;
    unsigned style;
    bool is_heading;
};

struct column {
    size_t width;
    unsigned style; /* the flags of all its cells */
    bool is_used;
};

static void start_cell(struct grid *grid, unsigned style, bool is_heading)
{
    struct cell cell = {grid->words.length, grid->column++, style, is_heading};

    buffer_append(&grid->cells, &cell, sizeof(cell));
    grid->row_count += cell.column == 0 && !is_heading;
    if (grid->column > grid->column_count)
        grid->column_count = grid->column;
}

void grid_heading(struct grid *grid, unsigned style, const char *string)
{
    start_cell(grid, style & STYLE_COLOUR_MASK ? style : style | STYLE_DIM, true);
    buffer_append(&grid->words, string, strlen(string) + 1);
}

void grid_cell(struct grid *grid, unsigned style, const char *string)
{
    start_cell(grid, style, false);
    buffer_append(&grid->words, string, strlen(string) + 1);
}

void grid_printf(struct grid *grid, unsigned style, const char *format, ...)
{
    va_list arguments;

    start_cell(grid, style, false);
    va_start(arguments, format);
    buffer_vprintf(&grid->words, format, arguments);
    va_end(arguments);
    buffer_putc(&grid->words, '\0');
}

void grid_take(struct grid *grid, unsigned style, struct buffer *text)
{
    grid_cell(grid, style, buffer_text(text));
    grid->words.failed |= text->failed;
    buffer_clear(text);
}

void grid_end_row(struct grid *grid)
{
    grid->column = 0;
}

void grid_free(struct grid *grid)
{
    buffer_free(&grid->words);
    buffer_free(&grid->cells);
    *grid = (struct grid){0};
}

static void set_colour(struct buffer *text, const struct perfrig_output_info *output,
                       unsigned style, bool is_on)
{
    static const char *const codes[STYLE_COLOUR_MASK + 1] = {
        [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",      [STYLE_GOOD] = "\033[32m",
        [STYLE_BAD] = "\033[1;31m", [STYLE_CAUTION] = "\033[33m", [STYLE_ACCENT] = "\033[36m",
    };
    const char *code = codes[style & STYLE_COLOUR_MASK];

    if (output->use_colour && code)
        buffer_puts(text, is_on ? code : "\033[0m");
}

void style_add(struct buffer *text, const struct perfrig_output_info *output, unsigned style,
               const char *string)
{
    set_colour(text, output, style, true);
    escape_terminal(text, string);
    set_colour(text, output, style, false);
}

static const struct cell *first_cell(const struct grid *grid)
{
    return (const struct cell *)(const void *)grid->cells.data;
}

static const struct cell *end_of_cells(const struct grid *grid)
{
    return first_cell(grid) + grid->cells.length / sizeof(struct cell);
}

/* Leaves the cell in `shown` as a terminal gets it, and returns its width. */
static size_t show(const struct grid *grid, const struct cell *cell, struct buffer *shown)
{
    buffer_clear(shown);
    escape_terminal(shown, grid->words.data + cell->start);
    return utf8_width(buffer_text(shown), shown->length);
}

/* NULL if there is nothing to draw, or no memory. */
static struct column *measure(const struct grid *grid, struct buffer *text)
{
    LOCAL_BUFFER(shown);

    text->failed |= grid->words.failed || grid->cells.failed;
    if (text->failed || !grid->row_count)
        return NULL;
    struct column *columns = calloc(grid->column_count, sizeof(*columns));
    for (const struct cell *cell = first_cell(grid); columns && cell < end_of_cells(grid); cell++) {
        struct column *column = &columns[cell->column];
        size_t width = show(grid, cell, &shown);

        if (width > column->width)
            column->width = width < WIDEST_PADDED ? width : WIDEST_PADDED;
        column->style |= cell->style;
        column->is_used |= width && !cell->is_heading;
    }
    text->failed |= !columns || shown.failed;
    return columns;
}

static size_t gap_before(const struct column *column)
{
    return column->style & STYLE_JOINED ? 1 : GAP;
}

static void shrink(struct column *columns, size_t count, size_t indent, size_t room)
{
    size_t total = indent;

    for (size_t i = 0; i < count; i++)
        total += columns[i].is_used ? gap_before(&columns[i]) + columns[i].width : 0;
    for (; total > room + GAP; total--) {
        struct column *widest = NULL;

        for (struct column *column = columns; column < columns + count; column++)
            if (column->is_used && column->style & STYLE_SHRINK &&
                column->width > (widest ? widest->width : NARROWEST_SHRUNK))
                widest = column;
        if (!widest)
            break;
        widest->width--;
    }
}

/* `short_names` leads from what is shown to the whole name. */
static size_t cut_short(const struct grid *grid, const struct cell *cell, size_t width,
                        struct map *short_names, struct buffer *shown)
{
    char *whole = grid->words.data + cell->start;

    if (!(cell->style & STYLE_CODE))
        shorten_text(shown, width);
    for (unsigned number = 1; cell->style & STYLE_CODE; number++) {
        char mark[16] = "";

        if (number > 1)
            snprintf(mark, sizeof(mark), " #%u", number);
        show(grid, cell, shown);
        shorten_name(shown, width - strlen(mark));
        buffer_puts(shown, mark);

        void **slot = map_slot(short_names, buffer_text(shown), shown->length);
        shown->failed |= !slot;
        if (shown->failed || !strcmp(*slot = *slot ?: whole, whole))
            break;
    }
    return utf8_width(buffer_text(shown), shown->length);
}

void grid_draw(const struct grid *grid, const struct perfrig_output_info *output, size_t indent,
               struct buffer *text)
{
    struct column *columns = measure(grid, text);
    size_t owed = indent; /* spaces wait for a word, so that no line ends in any */
    bool is_first = true;
    CLEANUP(map_free) struct map short_names = {0};
    LOCAL_BUFFER(shown);

    if (!columns)
        return;
    if (output->columns)
        shrink(columns, grid->column_count, indent, output->columns);
    for (const struct cell *cell = first_cell(grid); cell < end_of_cells(grid); cell++) {
        const struct column *column = &columns[cell->column];

        if (column->is_used) {
            size_t width = show(grid, cell, &shown);

            if (output->columns && column->style & STYLE_SHRINK && width > column->width)
                width = cut_short(grid, cell, column->width, &short_names, &shown);
            size_t padding = width < column->width ? column->width - width : 0;
            owed += (is_first ? 0 : gap_before(column)) + (cell->style & STYLE_RIGHT ? padding : 0);
            if (shown.length) {
                buffer_repeat(text, ' ', owed);
                style_add(text, output, cell->style, buffer_text(&shown));
                owed = 0;
            }
            owed += cell->style & STYLE_RIGHT ? 0 : padding;
            is_first = false;
        }
        if (cell + 1 == end_of_cells(grid) || cell[1].column == 0) {
            buffer_putc(text, '\n');
            owed = indent;
            is_first = true;
        }
    }
    text->failed |= shown.failed;
    free(columns);
}

static void draw_markdown_rule(const struct grid *grid, const struct column *columns,
                               struct buffer *text)
{
    for (const struct column *column = columns; column < columns + grid->column_count; column++)
        if (column->is_used && !(column->style & STYLE_JOINED))
            buffer_puts(text, column->style & STYLE_RIGHT ? "| --: " : "| :-- ");
    buffer_puts(text, "|\n");
}

/* Markdown has no table without headings: the grid must have them. */
void grid_draw_markdown(const struct grid *grid, struct buffer *text)
{
    struct column *columns = measure(grid, text);

    for (const struct cell *cell = first_cell(grid); columns && cell < end_of_cells(grid); cell++) {
        const char *words = grid->words.data + cell->start;
        const char *emphasis = (cell->style & STYLE_COLOUR_MASK) == STYLE_BAD ? "**" : "";

        if (columns[cell->column].is_used && !(columns[cell->column].style & STYLE_JOINED))
            buffer_puts(text, "| ");
        if (columns[cell->column].is_used && *words) {
            /* Emphasis may not start with a space of any kind. */
            for (; starts_with(words, NO_BREAK_SPACE); words += strlen(NO_BREAK_SPACE))
                buffer_puts(text, NO_BREAK_SPACE);
            buffer_puts(text, emphasis);
            escape_markdown(text, words);
            buffer_printf(text, "%s ", emphasis);
        }
        if (cell + 1 == end_of_cells(grid) || cell[1].column == 0) {
            buffer_puts(text, "|\n");
            if (cell->is_heading)
                draw_markdown_rule(grid, columns, text);
        }
    }
    free(columns);
}

const char *style_class(unsigned style)
{
    static const char *const names[STYLE_COLOUR_MASK + 1] = {
        "plain", "bold", "dim", "good", "bad", "caution", "accent", "plain",
    };

    return names[style & STYLE_COLOUR_MASK];
}

void grid_draw_html(const struct grid *grid, struct buffer *text)
{
    struct column *columns = measure(grid, text);

    if (!columns)
        return;
    /* The keyboard can scroll only what it can reach. */
    buffer_puts(text, "<div class=\"table\" tabindex=\"0\"><table>");
    for (const struct cell *cell = first_cell(grid); cell < end_of_cells(grid); cell++) {
        const struct column *column = &columns[cell->column];
        const char *tag = cell->is_heading && grid->words.data[cell->start] ? "th" : "td";

        buffer_puts(text, cell->column == 0 ? "\n<tr>" : "");
        if (!column->is_used)
            continue;
        buffer_printf(text, "<%s class=\"%s%s%s%s\">", tag, style_class(cell->style),
                      cell->style & STYLE_RIGHT ? " right" : "",
                      column->style & STYLE_JOINED ? " joined" : "",
                      column->style & STYLE_SHRINK ? " shrink" : "");
        escape_xml(text, grid->words.data + cell->start);
        buffer_printf(text, "</%s>", tag);
    }
    buffer_puts(text, "</table></div>\n");
    free(columns);
}
