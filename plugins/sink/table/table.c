/* Results for a person at a terminal: intervals as they come, and everything else at the end. */
#include <math.h>
#include <stdlib.h>

#include "common/entry.h"
#include "common/results/matrix.h"
#include "common/results/overview.h"
#include "common/try.h"

#define ROWS_PER_HEADING 24
#define INTERVAL_COLUMN_WIDTH 11

struct table {
    const struct perfrig_host *host;
    bool is_live;
    bool has_workloads;
    struct buffer run_title; /* waits for the run's first interval */
    struct buffer heading;   /* the last one written */
    unsigned rows;           /* intervals under it */
    struct names measured;   /* what has had a value keeps its column */
};

static struct perfrig_error *table_open(const struct perfrig_host *host, void **self)
{
    struct table *table = calloc(1, sizeof(*table));

    TRY_ALLOC(host, table);
    table->host = host;
    *self = table;
    return NULL;
}

static void table_close(void *self)
{
    struct table *table = self;

    buffer_free(&table->run_title);
    buffer_free(&table->heading);
    names_free(&table->measured);
    free(table);
}

static struct page start_page(const struct table *table)
{
    return (struct page){.output = *table->host->output->info(table->host),
                         .unfolds = !table->host->option_number(table->host, "fold")};
}

static struct perfrig_error *finish_page(const struct table *table, struct page *page)
{
    struct perfrig_error *error = buffer_write(&page->text, table->host);

    buffer_free(&page->text);
    if (table->is_live)
        table->host->output->flush(table->host);
    return error;
}

static struct perfrig_error *table_begin(void *self, const struct perfrig_results *results)
{
    struct table *table = self;

    table->is_live = results->origin->is_live;
    table->has_workloads = results->workload_count > 1;
    return NULL;
}

static struct perfrig_error *table_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording)
{
    struct table *table = self;

    (void)recording;
    buffer_clear(&table->run_title);
    if (table->has_workloads || run->repeat || run->rank >= 0)
        buffer_printf(&table->run_title, "%s, run %lu", run->workload, run->repeat + 1UL);
    if (run->rank >= 0)
        buffer_printf(&table->run_title, ", rank %d", run->rank);
    TRY_ALLOC(table->host, !table->run_title.failed);
    return NULL;
}

static bool is_shown(const struct figure *figure, const void *page)
{
    return ((const struct page *)page)->unfolds || !figure_is_quiet(figure);
}

/* Adds a drawn interval to the page, without its heading if that still stands above. */
static void add_rows(struct table *table, struct page *page, struct buffer *drawn, size_t tables)
{
    const char *lines = buffer_text(drawn);
    size_t heading_size = strcspn(lines, "\n") + 1;
    bool is_same =
        table->heading.length == heading_size && !memcmp(table->heading.data, lines, heading_size);

    if (is_same && tables == 1 && !table->run_title.length &&
        (table->rows < ROWS_PER_HEADING || !page->output.is_terminal)) {
        buffer_puts(&page->text, lines + heading_size);
        table->rows++;
        return;
    }
    buffer_puts(&page->text, table->heading.length ? "\n" : "");
    if (table->run_title.length) {
        style_add(&page->text, &page->output, STYLE_BOLD, buffer_text(&table->run_title));
        buffer_putc(&page->text, '\n');
    }
    buffer_puts(&page->text, lines);
    buffer_clear(&table->run_title);
    buffer_clear(&table->heading);
    buffer_append(&table->heading, lines, heading_size);
    table->rows = 1;
    page->text.failed |= table->heading.failed;
}

static struct perfrig_error *table_interval(void *self, const struct perfrig_interval *interval)
{
    struct table *table = self;
    struct page page = start_page(table), drawn = page;
    LOCAL_FIGURES(figures);
    LOCAL_BUFFER(time);

    buffer_printf(&time, "%.3f s", (double)interval->time_ns / 1e9);
    figures_add_interval(&figures, interval);
    FOR_EACH_FIGURE (figure, &figures)
        if (!isnan(figure->value) ||
            (figure->kind == FIGURE_COUNT && figure->status != PERFRIG_UNSUPPORTED))
            names_add(&table->measured, figure->name);

    struct matrix matrix = {
        .takes = is_shown,
        .context = &page,
        .kept = &table->measured,
        .time = buffer_text(&time),
        .corner = "",
        .least_width = INTERVAL_COLUMN_WIDTH,
    };
    /* A file has no edge to keep within. */
    drawn.output.columns = page.output.columns ? page.output.columns : UINT32_MAX;
    size_t tables = matrix_draw(&drawn, &figures, &matrix);
    page.text.failed =
        drawn.text.failed || time.failed || figures_failed(&figures) || table->measured.failed;
    if (tables && !page.text.failed)
        add_rows(table, &page, &drawn.text, tables);
    buffer_free(&drawn.text);
    return finish_page(table, &page);
}

static struct perfrig_error *table_end(void *self, const struct perfrig_results *results)
{
    struct table *table = self;
    struct page page = start_page(table);

    /* Clear of the intervals, and of what the workload printed. */
    buffer_puts(&page.text, table->is_live || table->heading.length ? "\n" : "");
    overview_title(&page, results);
    overview_figures(&page, results);
    overview_ranks(&page, results);
    overview_samples(&page, results);
    overview_checks(&page, results);
    overview_faults(&page, results);
    /* In a live run, the command has printed them already. */
    if (!table->is_live)
        overview_warnings(&page, results);
    page_gap(&page);
    return finish_page(table, &page);
}

static const struct perfrig_option options[] = {
    {.name = "fold",
     .help =
         "leave out what is quiet, such as the nodes of a tree under those that are not flagged",
     .fallback = "yes",
     .type = PERFRIG_OPTION_BOOL},
    {0},
};

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_STREAM | PERFRIG_SINK_FOR_PEOPLE | PERFRIG_SINK_APPENDABLE,
    .begin = table_begin,
    .begin_run = table_begin_run,
    .interval = table_interval,
    .end = table_end,
};

PLUGIN_ENTRY(SINK, .name = "table", .description = "aligned tables in human units",
             .options = options, .open = table_open, .close = table_close, .sink = &sink)
