#include "common/results/ratios.h"

#include <math.h>

#include "common/results/pairing.h"
#include "lib/results/measures.h"

/* Four ticks at 100 Hz, the slowest rate. Results do not record their kernel's. */
#define FEW_TICKS_NS 40e6

static const struct buffer *key_of(struct summaries *summaries, bool is_old, const char *workload,
                                   const char *name, const char *scope)
{
    buffer_clear(&summaries->key);
    buffer_printf(&summaries->key, "%d%s%c%s%c%s", is_old, workload, '\0', name, '\0', scope);
    summaries->failed |= summaries->key.failed;
    return &summaries->key;
}

static void add_all(struct summaries *summaries, bool is_old, const char *label,
                    const struct perfrig_workload *workload)
{
    for (size_t i = 0; workload && i < workload->summary_count && !summaries->failed; i++) {
        const struct perfrig_summary *summary = workload->summaries[i];
        const struct buffer *key = key_of(summaries, is_old, label, summary->name, summary->scope);
        void **slot = map_slot(&summaries->by_name, buffer_text(key), key->length);

        summaries->failed |= !slot;
        if (slot && summary->n)
            *slot = (void *)summary;
    }
}

static const struct perfrig_summary *find(struct summaries *summaries, bool is_old,
                                          const char *label, const char *name, const char *scope)
{
    const struct perfrig_results *results = summaries->results;
    bool is_filled = summaries->by_name.count;

    for (size_t i = 0; !is_filled && i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];

        add_all(summaries, false, workload->label, workload);
        if (results->baseline)
            add_all(summaries, true, workload->label, baseline_of(results, workload, NULL));
    }

    const struct buffer *key = key_of(summaries, is_old, label, name, scope);
    return map_get(&summaries->by_name, buffer_text(key), key->length);
}

const struct perfrig_summary *summaries_find(struct summaries *summaries, const char *workload,
                                             const char *name, const char *scope)
{
    return find(summaries, false, workload, name, scope);
}

const struct perfrig_summary *summaries_find_old(struct summaries *summaries, const char *workload,
                                                 const char *name, const char *scope)
{
    return find(summaries, true, workload, name, scope);
}

void summaries_free(struct summaries *summaries)
{
    map_free(&summaries->by_name);
    buffer_free(&summaries->key);
}

static bool is_split_by_ticks(const struct figure *figure)
{
    return figure->kind == FIGURE_USAGE &&
           (!strcmp(figure->name, run_measures[RUN_USER_TIME].name) ||
            !strcmp(figure->name, run_measures[RUN_SYSTEM_TIME].name));
}

const char *ratio_objection(const struct figure *figure, const struct perfrig_summary *old)
{
    const struct perfrig_summary *summary = figure->summary;
    double before = old ? old->median : summary->median / summary->ratio;

    if (is_split_by_ticks(figure) && fmin(before, summary->median) < FEW_TICKS_NS)
        return "no change is shown under 40 ms, since the kernel splits CPU time by ticks";
    if (isnan(summary->ratio_low) || isnan(summary->ratio_high))
        return "no change is shown, since there are too few runs to tell one from noise; "
               "set [run] repeat to 6 or more";
    return NULL;
}
