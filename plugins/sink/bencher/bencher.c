/* Bencher Metric Format: a benchmark for each workload and scope, with the medians as measures. */
#include <inttypes.h>
#include <math.h>

#include "common/entry.h"
#include "common/render/document.h"
#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/results/figures.h"

/* Bencher refuses the whole file over one name with more bytes than these. */
#define LONGEST_BENCHMARK 1024
#define LONGEST_MEASURE 64
#define HASH_DIGITS 16

/* A longer name ends in its FNV-1a hash instead. Users' histories hang on that staying as it is. */
static const char *fitted(struct buffer *text, const char *name, size_t longest)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    size_t kept = longest - HASH_DIGITS - 1;

    buffer_clear(text);
    escape_utf8(text, name);
    if (text->failed || text->length <= longest)
        return buffer_text(text);
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    while ((text->data[kept] & 0xc0) == 0x80)
        kept--;
    text->length = kept;
    buffer_printf(text, "-%0*" PRIx64, HASH_DIGITS, hash);
    return buffer_text(text);
}

static json_t *measure_item(const struct figure *figure)
{
    json_t *item = json_object();

    value_set(&item, "value", value_number(figure->value));
    if (figure->summary && isfinite(figure->summary->ci_low) &&
        isfinite(figure->summary->ci_high)) {
        value_set(&item, "lower_value", value_number(figure->summary->ci_low));
        value_set(&item, "upper_value", value_number(figure->summary->ci_high));
    }
    return item;
}

static void put_workload(struct document *document, const struct perfrig_workload *workload)
{
    const struct figure *before = NULL;
    LOCAL_FIGURES(figures);
    LOCAL_BUFFER(name);
    LOCAL_BUFFER(key);

    figures_add_summaries(&figures, workload);
    figures_add_losses(&figures, workload);
    figures_sort(&figures);
    FOR_EACH_FIGURE (figure, &figures) {
        if (isnan(figure->value))
            continue;
        if (!before || before->place != figure->place) {
            if (before)
                document_close(document, '}');
            buffer_clear(&name);
            add_benchmark_name(&name, figure);
            document_open(document, fitted(&key, buffer_text(&name), LONGEST_BENCHMARK), '{');
        }
        document_put(document, fitted(&key, figure->name, LONGEST_MEASURE), measure_item(figure));
        before = figure;
    }
    if (before)
        document_close(document, '}');
    document->text.failed |= figures_failed(&figures) || name.failed || key.failed;
}

static struct perfrig_error *bencher_end(void *self, const struct perfrig_results *results)
{
    struct document document = {.host = self};

    document_open(&document, NULL, '{');
    for (size_t i = 0; i < results->workload_count; i++)
        if (workload_may_be_published(self, results, results->workloads[i]))
            put_workload(&document, results->workloads[i]);
    document_close(&document, '}');
    return document_finish(&document);
}

static const struct perfrig_sink sink = {.size = sizeof(sink), .end = bencher_end};

PLUGIN_ENTRY(SINK, .name = "bencher", .description = "medians in Bencher Metric Format",
             .open = open_stateless, .sink = &sink)
