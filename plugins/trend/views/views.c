/* The forms in which `perfrig trend` can write. */
#include "html.h"
#include "json.h"
#include "tables.h"

static void draw_page(struct page page, const struct trend *trend, struct buffer *text)
{
    draw_heading(&page, trend);
    draw_changes(&page, trend);
    draw_measures(&page, trend);
    draw_conditions(&page, trend);
    /* A terminal has shown them as warnings. */
    if (page.is_markdown)
        draw_skipped(&page, trend);
    *text = page.text;
}

static void draw_table(const struct trend *trend, const struct perfrig_output_info *output,
                       struct buffer *text)
{
    draw_page((struct page){.output = *output}, trend, text);
}

static void draw_markdown(const struct trend *trend, const struct perfrig_output_info *output,
                          struct buffer *text)
{
    (void)output;
    draw_page((struct page){.is_markdown = true}, trend, text);
}

__attribute__((visibility("default"))) const struct trend_view perfrig_module[] = {
    {"table", draw_table},
    {"markdown", draw_markdown},
    {"json", draw_json},
    {"html", draw_html},
    {0},
};
