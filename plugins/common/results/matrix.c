#include "common/results/matrix.h"

#include <math.h>
#include <stdlib.h>

#include "common/render/utf8.h"
#include "common/results/facts.h"
#include "lib/human.h"

#define GAP 2
#define TIME_WIDTH 10

struct column {
    const char *name;
    size_t width;
    bool is_shown;
};

struct layout {
    const struct matrix *matrix;
    const struct figure **cells; /* by row, then measure */
    size_t cell_count;
    struct column *columns; /* by measure */
    size_t column_count;
    size_t label_width;
    bool has_scopes;
};

static void add_cell(struct buffer *text, const struct figure *figure)
{
    struct human_scale scale = human_scale(figure->value, figure->unit);
    bool is_exact = figure->flags & PERFRIG_COUNT_INTEGER && scale.divisor == 1;

    if (isnan(figure->value)) {
        buffer_puts(text, "-");
        return;
    }
    buffer_printf(text, "%s%s%s%s", figure->status == PERFRIG_SCALED ? "~" : "",
                  is_exact ? human_count(figure->integer).text
                           : human_scaled(figure->value, scale).text,
                  *scale.unit ? " " : "", scale.unit);
}

static size_t widest(size_t width, const char *string)
{
    size_t other = utf8_width(string, strlen(string));

    return other > width ? other : width;
}

static int compare_rows(const struct figure *a, const struct figure *b)
{
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return a->workload == b->workload ? 0 : strverscmp(a->workload->label, b->workload->label);
}

static int compare_cells(const void *left, const void *right)
{
    const struct figure *a = *(const struct figure *const *)left;
    const struct figure *b = *(const struct figure *const *)right;
    int order = compare_rows(a, b);

    return order ? order : (a->measure > b->measure) - (a->measure < b->measure);
}

static void lay_out(struct layout *layout, const struct figures *figures, struct buffer *scratch)
{
    const struct matrix *matrix = layout->matrix;

    FOR_EACH_FIGURE (figure, figures) {
        struct column *column = &layout->columns[figure->measure];

        if (!matrix->takes(figure, matrix->context))
            continue;
        layout->cells[layout->cell_count++] = figure;
        layout->has_scopes |= !scope_is_total(figure->scope);
        layout->label_width = widest(layout->label_width, figure->scope);
        buffer_clear(scratch);
        add_cell(scratch, figure);
        column->name = figure->name;
        column->width = widest(column->width ? column->width : (size_t)matrix->least_width,
                               buffer_text(scratch));
        column->width = widest(column->width, figure->name);
        column->is_shown |= !isnan(figure->value) ||
                            (matrix->kept && names_find(matrix->kept, figure->name) != NO_NAME);
    }
    buffer_clear(scratch);
    layout->label_width = (layout->has_scopes ? layout->label_width + GAP : 0) +
                          (matrix->time ? TIME_WIDTH + GAP : 0);
    qsort(layout->cells, layout->cell_count, sizeof(*layout->cells), compare_cells);
}

static void add_headings(struct grid *grid, const struct layout *layout, size_t first, size_t end,
                         struct buffer *scratch)
{
    const struct matrix *matrix = layout->matrix;

    buffer_printf(scratch, "%*s", TIME_WIDTH, "time");
    grid_heading(grid, STYLE_RIGHT, buffer_text(scratch));
    grid_heading(grid, STYLE_PLAIN, matrix->corner);
    grid_heading(grid, STYLE_PLAIN, "workload");
    for (size_t i = first; i < end; i++)
        if (layout->columns[i].is_shown) {
            buffer_clear(scratch);
            buffer_printf(scratch, "%*s", matrix->least_width, layout->columns[i].name);
            grid_heading(grid, STYLE_RIGHT, buffer_text(scratch));
        }
    buffer_clear(scratch);
    grid_end_row(grid);
}

static void draw_columns(struct page *page, const struct layout *layout, size_t first, size_t end)
{
    const struct matrix *matrix = layout->matrix;
    LOCAL_GRID(grid);
    LOCAL_BUFFER(cell);

    add_headings(&grid, layout, first, end, &cell);
    for (size_t at = 0; at < layout->cell_count;) {
        const struct figure *row = layout->cells[at];

        grid_cell(&grid, STYLE_RIGHT | STYLE_DIM, matrix->time && !at ? matrix->time : "");
        grid_cell(&grid, STYLE_PLAIN, layout->has_scopes ? row->scope : "");
        grid_cell(&grid, STYLE_PLAIN, matrix->names_workloads ? row->workload->label : "");
        for (size_t i = 0; i < layout->column_count; i++) {
            const struct figure *figure = NULL;

            while (at < layout->cell_count && layout->cells[at]->measure == i &&
                   !compare_rows(layout->cells[at], row))
                figure = layout->cells[at++];
            if (i < first || i >= end || !layout->columns[i].is_shown)
                continue;
            if (figure)
                add_cell(&cell, figure);
            grid_take(&grid, STYLE_RIGHT, &cell);
        }
        grid_end_row(&grid);
    }
    page_grid(page, &grid);
}

static size_t draw_tables(struct page *page, const struct layout *layout)
{
    size_t tables = 0, first = 0, width = 0;

    for (size_t i = 0; i <= layout->column_count; i++) {
        bool is_end = i == layout->column_count;

        if (!is_end && !layout->columns[i].is_shown)
            continue;
        if (width &&
            (is_end || layout->label_width + width + layout->columns[i].width > page_width(page))) {
            draw_columns(page, layout, first, i);
            tables++;
            first = i;
            width = 0;
        }
        width += is_end ? 0 : layout->columns[i].width + GAP;
    }
    return tables;
}

size_t matrix_draw(struct page *page, const struct figures *figures, const struct matrix *matrix)
{
    struct layout layout = {
        .matrix = matrix,
        .cells = calloc(figures->list.length / sizeof(struct figure) + 1, sizeof(*layout.cells)),
        .columns = calloc(figures->measures.count + 1, sizeof(*layout.columns)),
        .column_count = figures->measures.count,
    };
    size_t tables = 0;
    LOCAL_BUFFER(scratch);

    if (layout.cells && layout.columns) {
        lay_out(&layout, figures, &scratch);
        tables = draw_tables(page, &layout);
    }
    page->text.failed |= !layout.cells || !layout.columns || scratch.failed;
    free(layout.cells);
    free(layout.columns);
    return tables;
}
