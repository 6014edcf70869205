#include "measure/off_cpu.h"

#include <linux/perf_event.h>

#include "measure/counters/scope_table.h"

struct perfrig_error *off_cpu_fill_counts(struct run *run, struct stream *stream)
{
    const struct perfrig_time *time = NULL;

    VEC_FOREACH (event, &run->plan->events) {
        count_list *counts = &run->counts[(*event)->index];
        struct perfrig_count *count;

        if (!plan_event_takes_waits(*event))
            continue;
        TRY(stream_finish_waits(stream, &time));
        counts->count = 0;
        TRY_ALLOC((count = count_for_event(*event, "total", &run->arena)) &&
                  VEC_PUSH(&run->arena, counts, count));
        if (!time || run->could_not_start) {
            count_withhold(count, PERFRIG_NOT_COUNTED,
                           time ? "the workload could not be started"
                                : "some records of switches were lost");
            continue;
        }
        count->integer = time->runnable_ns + time->blocked_ns;
        count->integer += (*event)->resolution.sources.items->attr.config == PERF_COUNT_SW_DUMMY
                              ? 0
                              : time->running_ns;
        count->value = (double)count->integer;
        count->flags |= PERFRIG_COUNT_INTEGER;
        count->enabled_ns = count->running_ns = run->result.measured_ns;
    }
    return NULL;
}
