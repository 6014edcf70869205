#include "intervals.h"

#include <search.h>
#include <stdlib.h>

#include "items.h"

struct span {
    const char *workload;
    uint32_t repeat;
    int32_t rank;
    size_t start;
    size_t end;
    char label[]; /* where `workload` points, in a span that is kept */
};

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    if (a->repeat != b->repeat)
        return a->repeat < b->repeat ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return strcmp(a->workload, b->workload);
}

bool intervals_add(struct intervals *intervals, const struct perfrig_interval *interval)
{
    value_format(&intervals->lines, interval_item(interval));
    buffer_putc(&intervals->lines, '\0');
    return !intervals->lines.failed;
}

bool intervals_end_run(struct intervals *intervals, const struct perfrig_run *run)
{
    size_t label_size = strlen(run->workload) + 1;

    if (intervals->run_start == intervals->lines.length)
        return true;
    struct span *span = malloc(sizeof(*span) + label_size);
    if (!span)
        return false;
    *span = (struct span){span->label, run->repeat, run->rank, intervals->run_start,
                          intervals->lines.length};
    memcpy(span->label, run->workload, label_size);
    intervals->run_start = span->end;

    struct span **kept = tsearch(span, &intervals->runs, compare_spans);
    if (!kept || *kept != span)
        free(span);
    return kept;
}

void intervals_put(const struct intervals *intervals, const struct perfrig_run *run,
                   struct document *document)
{
    struct span key = {.workload = run->workload, .repeat = run->repeat, .rank = run->rank};
    struct span *const *found = tfind(&key, &intervals->runs, compare_spans);
    const char *lines = intervals->lines.data;

    if (!found)
        return;
    document_open(document, "intervals", '[');
    for (size_t at = (*found)->start; at < (*found)->end; at += strlen(lines + at) + 1)
        document_put_formatted(document, NULL, lines + at);
    document_close(document, ']');
}

void intervals_free(struct intervals *intervals)
{
    tdestroy(intervals->runs, free);
    buffer_free(&intervals->lines);
}
