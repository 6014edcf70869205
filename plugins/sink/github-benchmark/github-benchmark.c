/* For github-action-benchmark's customSmallerIsBetter and customBiggerIsBetter. */
#include <math.h>

#include "common/entry.h"
#include "common/render/document.h"
#include "common/results/facts.h"
#include "common/results/figures.h"
#include "lib/human.h"

/* Empties the text. */
static void set_taken(json_t **item, const char *key, struct buffer *text)
{
    value_set(item, key, text->failed ? NULL : value_text(buffer_text(text)));
    buffer_clear(text);
}

static void add_extra(struct buffer *text, const struct figure *figure)
{
    struct perfrig_sample_totals samples;

    add_figure_marks(text, figure);
    if (figure->summary && figure->summary->n > 1)
        buffer_printf(text, "%smedian of %s runs", text->length ? "\n" : "",
                      human_count(figure->summary->n).text);
    if (workload_samples(figure->workload, &samples)) {
        buffer_puts(text, text->length ? "\n" : "");
        add_sample_totals(text, &samples);
    }
}

static json_t *entry_item(const struct figure *figure)
{
    const struct perfrig_summary *summary = figure->summary;
    bool is_plain_count = !*figure->unit && figure->kind == FIGURE_COUNT;
    json_t *item = json_object();
    LOCAL_BUFFER(text);

    add_benchmark_name(&text, figure);
    buffer_printf(&text, ": %s", figure->name);
    set_taken(&item, "name", &text);
    value_set(&item, "unit", value_text(is_plain_count ? "count" : figure->unit));
    value_set(&item, "value", value_number(figure->value));
    if (isfinite(summary->ci_low) && isfinite(summary->ci_high)) {
        buffer_printf(&text, "%s to %s", human_number(summary->ci_low).text,
                      human_number(summary->ci_high).text);
        set_taken(&item, "range", &text);
    }
    add_extra(&text, figure);
    if (text.length || text.failed)
        set_taken(&item, "extra", &text);
    return item;
}

static struct perfrig_error *benchmark_end(void *self, const struct perfrig_results *results)
{
    const struct perfrig_host *host = self;
    uint64_t better = host->option_number(host, "better");
    struct document document = {.host = host};
    const char *left_out = NULL;
    LOCAL_FIGURES(figures);

    for (size_t i = 0; i < results->workload_count; i++)
        if (workload_may_be_published(host, results, results->workloads[i]))
            figures_add_summaries(&figures, results->workloads[i]);
    document_open(&document, NULL, '[');
    FOR_EACH_FIGURE (figure, &figures) {
        /* The action would read null as 0. */
        if (isnan(figure->value))
            continue;
        if (figure->summary->better == better)
            document_put(&document, NULL, entry_item(figure));
        else
            left_out = figure->name;
    }
    document_close(&document, ']');
    if (left_out && !host->option(host, "better"))
        host->warn(host,
                   "a github-benchmark file takes one direction, so measures such as %s are left "
                   "out; give them a second sink with better = higher, and this one better = lower",
                   left_out);
    document.text.failed |= figures_failed(&figures);
    return document_finish(&document);
}

static const struct perfrig_option options[] = {
    {
        .name = "better",
        .help = "write the measures that are better when lower (the default), or when higher",
        .choices = "lower|higher", /* as enum perfrig_direction */
        .type = PERFRIG_OPTION_CHOICE,
    },
    {0},
};

static const struct perfrig_sink sink = {.size = sizeof(sink), .end = benchmark_end};

PLUGIN_ENTRY(SINK, .name = "github-benchmark", .description = "medians for github-action-benchmark",
             .options = options, .open = open_stateless, .sink = &sink)
