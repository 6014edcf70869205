#include "html.h"

#include "chart.h"
#include "style.h"
#include "tables.h"

static void draw_charts(struct page *page, const struct trend *trend)
{
    buffer_puts(&page->text,
                "<p class=\"hint\">A dot is a result, and the line is the level without the noise. "
                "A dashed line marks another machine or method.</p>\n<div class=\"history\">\n");
    VEC_FOREACH (series, &trend->series)
        draw_chart(&page->text, trend, *series);
    buffer_puts(&page->text, "</div>\n");
}

static const struct {
    const char *name;
    void (*draw)(struct page *page, const struct trend *trend);
} sections[] = {
    {"Changes", draw_changes},       {"History", draw_charts},  {"Measures", draw_measures},
    {"Conditions", draw_conditions}, {"Skipped", draw_skipped},
};

void draw_html(const struct trend *trend, const struct perfrig_output_info *output,
               struct buffer *text)
{
    struct page page = {.is_html = true};

    (void)output;
    buffer_puts(&page.text,
                "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
                "<link rel=\"icon\" href=\"data:,\"><title>perfrig trend</title>\n"
                "<style>\n" TREND_CSS "</style>\n<script>document.documentElement.classList.toggle("
                "\"dark\", matchMedia(\"(prefers-color-scheme: dark)\").matches);\n" TABLES_JS
                "for (const moment of [\"load\", \"resize\"])\n"
                "  addEventListener(moment, () => stackTables(\".table\"));\n</script></head>\n"
                "<body><header>");
    draw_heading(&page, trend);
    buffer_puts(&page.text, "</header>\n<main>\n");
    for (size_t i = 0; i < ARRAY_LENGTH(sections); i++) {
        size_t before = page.text.length;

        buffer_printf(&page.text, "<section id=\"%s\"><h2>%s</h2>\n\n", sections[i].name,
                      sections[i].name);

        size_t opened = page.text.length;
        sections[i].draw(&page, trend);
        if (page.text.length == opened)
            buffer_set_length(&page.text, before);
        else
            buffer_puts(&page.text, "</section>\n");
    }
    buffer_puts(&page.text, "</main></body></html>\n");
    *text = page.text;
}
