/* The job's metrics, over counts that a sink makes itself. */
#include "job/metrics.h"
#include "plugin/host/instance.h"

static struct perfrig_error *evaluate(const struct perfrig_host *host,
                                      const struct perfrig_count *const *counts, size_t count_count,
                                      size_t count_size, double seconds,
                                      const struct perfrig_metric *const **metrics,
                                      size_t *metric_count)
{
    struct instance *instance = instance_of(host);
    CLEANUP(arena_free) struct arena arena = {0};
    const struct perfrig_count **copies = arena_alloc(&arena, count_count, sizeof(*copies));
    struct metric_input input = {.counts = copies, .count_count = count_count, .seconds = seconds};
    metric_list found;

    TRY_ALLOC(copies);
    for (size_t i = 0; i < count_count; i++) {
        struct perfrig_count *copy = ARENA_NEW(&arena, struct perfrig_count);

        TRY_ALLOC(copies[i] = copy);
        plugin_copy_sized(copy, sizeof(*copy), counts[i], count_size);
    }

    if (!instance->metrics)
        TRY(metrics_open(instance->services->job, &instance->metrics));
    TRY(metrics_evaluate(instance->metrics, &input, &found));
    *metrics = found.items;
    *metric_count = found.count;
    return NULL;
}

const struct perfrig_metric_api host_metric_api = {sizeof(host_metric_api), evaluate};
