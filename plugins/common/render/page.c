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
    const struct text *text = &page->text;

    if (text->length >= 2 && text->data[text->length - 2] != '\n')
        text_char(&page->text, '\n');
}

static void empty_into(struct page *page, struct text *used)
{
    page->text.failed |= used->failed;
    used->length = 0;
}

void page_title(struct page *page, const char *title, struct text *detail)
{
    page_gap(page);
    if (page->is_markdown) {
        text_puts(&page->text, "### ");
        escape_markdown(&page->text, title);
        text_puts(&page->text, detail->length ? " (" : "");
        escape_markdown(&page->text, text_string(detail));
        text_puts(&page->text, detail->length ? ")" : "");
    } else if (page->is_html) {
        text_puts(&page->text, "<h3>");
        escape_xml(&page->text, title);
        text_puts(&page->text, " <small>");
        escape_xml(&page->text, text_string(detail));
        text_puts(&page->text, "</small></h3>");
    } else {
        style_add(&page->text, &page->output, STYLE_BOLD, title);
        if (detail->length) {
            text_puts(&page->text, "  ");
            style_add(&page->text, &page->output, STYLE_DIM, text_string(detail));
        }
    }
    text_char(&page->text, '\n');
    empty_into(page, detail);
}

/* Only a terminal gets lines broken: in a log, a message should be found by grep. */
static void add_wrapped(struct page *page, const char *words, size_t column)
{
    LOCAL_TEXT(shown);

    escape_terminal(&shown, words);
    for (const char *word = text_string(&shown); *word;) {
        size_t size = strcspn(word, " "), width = utf8_width(word, size);

        if (page->output.columns && column > HANGING_INDENT &&
            column + 1 + width > page->output.columns) {
            text_char(&page->text, '\n');
            text_repeat(&page->text, ' ', column = HANGING_INDENT);
        } else if (column > INDENT) {
            text_char(&page->text, ' ');
            column++;
        }
        text_add(&page->text, word, size);
        column += width;
        word += size + (word[size] == ' ');
    }
    empty_into(page, &shown);
}

void page_note(struct page *page, unsigned style, const char *lead, struct text *note)
{
    if (page->is_markdown) {
        /* The lead also keeps a note's first characters from starting a block. */
        text_puts(&page->text, "- **");
        escape_markdown(&page->text, lead);
        text_puts(&page->text, "** ");
        escape_markdown(&page->text, text_string(note));
    } else if (page->is_html) {
        text_printf(&page->text, "<p class=\"note\"><b class=\"%s\">", style_class(style));
        escape_xml(&page->text, lead);
        text_puts(&page->text, "</b> ");
        escape_xml(&page->text, text_string(note));
        text_puts(&page->text, "</p>");
    } else {
        text_repeat(&page->text, ' ', INDENT);
        style_add(&page->text, &page->output, style, lead);
        add_wrapped(page, text_string(note), INDENT + utf8_width(lead, strlen(lead)));
    }
    text_char(&page->text, '\n');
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
