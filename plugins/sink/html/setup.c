/* Where it was measured, and by which job. */
#include <time.h>

#include "chart.h"
#include "common/render/escape.h"
#include "sections.h"

static void add_fact(struct grid *grid, const char *name, const char *value)
{
    if (!*value)
        return;
    grid_cell(grid, STYLE_DIM, name);
    grid_cell(grid, STYLE_PLAIN, value);
    grid_end_row(grid);
}

void draw_machine(struct page *page, const struct report *report)
{
    const struct perfrig_origin *origin = report->results->origin;
    time_t start = (time_t)(origin->start_unix_ns / 1000000000);
    char date[40] = "";
    struct tm parts;
    LOCAL_GRID(grid);

    if (start && gmtime_r(&start, &parts))
        strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S UTC", &parts);
    for (size_t i = 0; i < report->recordings.count; i++)
        add_fact(&grid, "recording", names_at(&report->recordings, i));
    add_fact(&grid, "host", origin->hostname);
    add_fact(&grid, "processor", origin->cpu);
    add_fact(&grid, "CPUs", origin->cpu_count ? human_count(origin->cpu_count).text : "");
    add_fact(&grid, "architecture", origin->arch);
    add_fact(&grid, "kernel", origin->kernel);
    add_fact(&grid, "started", date);
    add_fact(&grid, "measured by", origin->tool);
    page_grid(page, &grid);
}

void draw_job(struct page *page, const struct report *report)
{
    struct buffer *text = &page->text;

    for (size_t i = 0; i < report->results->section_count; i++) {
        const struct perfrig_section *section = report->results->job[i];

        buffer_puts(text, i ? "\n<b>[" : "<pre><b>[");
        escape_xml(text, section->kind);
        buffer_puts(text, *section->name ? " " : "");
        escape_xml(text, section->name);
        buffer_puts(text, "]</b>\n");
        for (size_t k = 0; k < section->key_count; k++) {
            add_element(text, "span", "dim", section->keys[k]->key);
            buffer_puts(text, " = ");
            escape_xml(text, section->keys[k]->value);
            buffer_putc(text, '\n');
        }
    }
    buffer_puts(text, report->results->section_count ? "</pre>" : "");
}
