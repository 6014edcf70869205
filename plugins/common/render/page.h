/* Blocks of text and tables, for a terminal, as Markdown or as HTML. */
#ifndef COMMON_RENDER_PAGE_H
#define COMMON_RENDER_PAGE_H

#include "common/render/grid.h"

struct page {
    struct perfrig_output_info output;
    bool is_markdown;
    bool is_html;
    bool unfolds; /* it shows what is quiet too */
    struct buffer text;
};

/* Parts what follows from what came before. */
void page_gap(struct page *page);
/* Those that take a text empty it. */
void page_title(struct page *page, const char *title, struct buffer *detail);
/* A sentence, after a lead that is in the style. */
void page_note(struct page *page, unsigned style, const char *lead, struct buffer *note);
/* A block of its own, unless it is empty. */
void page_grid(struct page *page, const struct grid *grid);
/* The columns that a table should keep within. */
size_t page_width(const struct page *page);

#endif
