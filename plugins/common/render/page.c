#include "common/render/page.h"

#include "common/render/escape.h"
#include "common/render/utf8.h"

#define INDENT 2
#define HANGING_INDENT 4
#define USUAL_WIDTH 120

size_t page_width(const struct page *page)
{
    return (page->output.columns > INDENT ? page->output.columns : USUAL_WIDTH) - INDENT;
}

void page_gap(struct page *page)
{
    const struct buffer *text = &page->text;

    if (text->length >= 2 && text->data[text->length - 2] != '\n')
        buffer_putc(&page->text, '\n');
}

static void empty_into(struct page *page, struct buffer *used)
{
    page->text.failed |= used->failed;
    buffer_clear(used);
}

void page_title(struct page *page, const char *title, struct buffer *detail)
{
    page_gap(page);
    if (page->is_markdown) {
        buffer_puts(&page->text, "### ");
        escape_markdown(&page->text, title);
        buffer_puts(&page->text, detail->length ? " (" : "");
        escape_markdown(&page->text, buffer_text(detail));
        buffer_puts(&page->text, detail->length ? ")" : "");
    } else if (page->is_html) {
        buffer_puts(&page->text, "<h3>");
        escape_xml(&page->text, title);
        buffer_puts(&page->text, " <small>");
        escape_xml(&page->text, buffer_text(detail));
        buffer_puts(&page->text, "</small></h3>");
    } else {
        style_add(&page->text, &page->output, STYLE_BOLD, title);
        if (detail->length) {
            buffer_puts(&page->text, "  ");
            style_add(&page->text, &page->output, STYLE_DIM, buffer_text(detail));
        }
    }
    buffer_putc(&page->text, '\n');
    empty_into(page, detail);
}

/* Only a terminal gets lines broken: in a log, a message should be found by grep. */
static void add_wrapped(struct page *page, const char *words, size_t column)
{
    LOCAL_BUFFER(shown);

    escape_terminal(&shown, words);
    for (const char *word = buffer_text(&shown); *word;) {
        size_t size = strcspn(word, " "), width = utf8_width(word, size);

        if (page->output.columns && column > HANGING_INDENT &&
            column + 1 + width > page->output.columns) {
            buffer_putc(&page->text, '\n');
            buffer_repeat(&page->text, ' ', column = HANGING_INDENT);
        } else if (column > INDENT) {
            buffer_putc(&page->text, ' ');
            column++;
        }
        buffer_append(&page->text, word, size);
        column += width;
        word += size + (word[size] == ' ');
    }
    empty_into(page, &shown);
}

void page_note(struct page *page, unsigned style, const char *lead, struct buffer *note)
{
    if (page->is_markdown) {
        /* The lead also keeps a note's first characters from starting a block. */
        buffer_puts(&page->text, "- **");
        escape_markdown(&page->text, lead);
        buffer_puts(&page->text, "** ");
        escape_markdown(&page->text, buffer_text(note));
    } else if (page->is_html) {
        buffer_printf(&page->text, "<p class=\"note\"><b class=\"%s\">", style_class(style));
        escape_xml(&page->text, lead);
        buffer_puts(&page->text, "</b> ");
        escape_xml(&page->text, buffer_text(note));
        buffer_puts(&page->text, "</p>");
    } else {
        buffer_repeat(&page->text, ' ', INDENT);
        style_add(&page->text, &page->output, style, lead);
        add_wrapped(page, buffer_text(note), INDENT + utf8_width(lead, strlen(lead)));
    }
    buffer_putc(&page->text, '\n');
    empty_into(page, note);
}

void page_grid(struct page *page, const struct grid *grid)
{
    page->text.failed |= grid->words.failed || grid->cells.failed;
    if (!grid->row_count)
        return;
    page_gap(page);
    if (page->is_markdown)
        grid_draw_markdown(grid, &page->text);
    else if (page->is_html)
        grid_draw_html(grid, &page->text);
    else
        grid_draw(grid, &page->output, INDENT, &page->text);
}
