/* Aligned tables. Cells take users' text as it is, and are escaped when the table is drawn. */
#ifndef COMMON_RENDER_GRID_H
#define COMMON_RENDER_GRID_H

#include "common/render/write.h"

#define LOCAL_GRID(name) __attribute__((cleanup(grid_free))) struct grid name = {0}

/* One colour, and any of the flags after them. */
enum style {
    STYLE_PLAIN = 0,
    STYLE_BOLD = 1,
    STYLE_DIM = 2,
    STYLE_GOOD = 3,
    STYLE_BAD = 4,
    STYLE_CAUTION = 5,
    STYLE_ACCENT = 6,
    STYLE_COLOUR_MASK = 7,
    STYLE_RIGHT = 1 << 3,
    STYLE_JOINED = 1 << 4, /* belongs to the cell before it, as a unit does to its number */
    STYLE_SHRINK = 1 << 5, /* its column is cut short, with "...", where the terminal is narrow */
    STYLE_CODE =
        1 << 6, /* a function's name: what is cut leaves it readable, and unlike the others */
};

/* A zeroed grid is empty. A column whose cells are all empty, headings aside, is left out. */
struct grid {
    struct buffer words;
    struct buffer cells;
    size_t column; /* of the next cell */
    size_t column_count;
    size_t row_count; /* without the headings */
};

/* Headings, if any, are the first row. */
void grid_heading(struct grid *grid, unsigned style, const char *string);
void grid_cell(struct grid *grid, unsigned style, const char *string);
void grid_printf(struct grid *grid, unsigned style, const char *format, ...) PRINTF(3, 4);
/* Takes the cell from a text, and empties that. */
void grid_take(struct grid *grid, unsigned style, struct buffer *text);
void grid_end_row(struct grid *grid);

/* These set text->failed if the grid lost anything. */
void grid_draw(const struct grid *grid, const struct perfrig_output_info *output, size_t indent,
               struct buffer *text);
void grid_draw_markdown(const struct grid *grid, struct buffer *text);
void grid_draw_html(const struct grid *grid, struct buffer *text);
void grid_free(struct grid *grid);

/* The name of the style's colour in a style sheet. */
const char *style_class(unsigned style);
/* Adds users' text for a terminal, in colour if the output takes it. */
void style_add(struct buffer *text, const struct perfrig_output_info *output, unsigned style,
               const char *string);

#endif
