#include "cli/plugin/canned.h"

#include <math.h>
#include <string.h>

#include "cli/plugin/canned_samples.h"
#include "lib/clock.h"

#define ODD_NAME "a \"b\",'c'\t<d>&|%s%n\\;{=}\r\n" ODD_ESCAPE "\xc3\xa9\xff"
#define COUNT_KINDS 6
#define RUN_NS (100 * NS_PER_MS)

struct counts {
    struct perfrig_count items[COUNT_KINDS];
    const struct perfrig_count *list[COUNT_KINDS];
    size_t count;
};

static const char *name_of(struct harness *harness, const struct canned *canned, const char *plain)
{
    return arena_printf(&harness->arena, "%s%s", plain, canned->has_odd_names ? ODD_NAME : "");
}

static struct perfrig_error *make_counts(struct harness *harness, const struct canned *canned,
                                         struct counts *counts)
{
    static const struct perfrig_count kinds[COUNT_KINDS] = {
        {"faulting", .scope = "total", .unit = "", .value = 1234, .integer = 1234,
         .flags = PERFRIG_COUNT_INTEGER},
        {"faulting", .scope = "cpu:3", .unit = "", .flags = PERFRIG_COUNT_INTEGER},
        {"largest", .scope = "total", .unit = "ns", .value = (double)UINT64_MAX,
         .integer = UINT64_MAX, .flags = PERFRIG_COUNT_INTEGER},
        {"estimate", .scope = "total", .unit = "Joules", .value = 1.5e-9, .status = PERFRIG_SCALED,
         .flags = PERFRIG_COUNT_MACHINE_WIDE},
        {"lowest-level", .scope = "socket:0", .unit = "C", .value = -40,
         .flags = PERFRIG_COUNT_GAUGE},
        {"modelled", .scope = "total", .unit = "bytes", .value = 7, .integer = 7,
         .status = PERFRIG_SIMULATED, .flags = PERFRIG_COUNT_INTEGER | PERFRIG_COUNT_EXACT},
    };

    counts->count = canned->has_no_counts ? 0 : COUNT_KINDS;
    for (size_t i = 0; i < counts->count; i++) {
        struct perfrig_count *count = &counts->items[i];

        *count = kinds[i];
        TRY_ALLOC(count->name = count->event = name_of(harness, canned, kinds[i].name));
        TRY_ALLOC(count->group = name_of(harness, canned, "main"));
        TRY_ALLOC(count->unit = name_of(harness, canned, kinds[i].unit));
        count->enabled_ns = RUN_NS;
        count->running_ns = count->status == PERFRIG_SCALED ? RUN_NS / 2 : RUN_NS;
        if (canned->has_no_values || (canned->has_odd_names && i == COUNT_KINDS - 1)) {
            TRY_ALLOC(count->reason = name_of(harness, canned, "there is no such counter"));
            count->status = PERFRIG_NOT_COUNTED + i % 3;
            count->value = NAN;
            count->flags &= ~PERFRIG_COUNT_INTEGER;
            count->integer = count->running_ns = 0;
        }
        counts->list[i] = count;
    }
    return NULL;
}

static struct perfrig_error *play_interval(struct harness *harness, struct stream *stream,
                                           const struct canned *canned, uint64_t time_ns)
{
    struct counts counts;

    TRY(make_counts(harness, canned, &counts));
    harness_step(harness, "in the callback 'interval'");
    TRY(stream_interval(stream, &(struct perfrig_interval){.time_ns = time_ns,
                                                           .measured_ns = RUN_NS / 2,
                                                           .counts = counts.list,
                                                           .count_count = counts.count}));
    for (size_t i = 0; i < counts.count; i++)
        memcpy((char *)counts.items[i].name, STALE_MARK, sizeof(STALE_MARK));
    return NULL;
}

static struct perfrig_error *play_run(struct harness *harness, struct stream *stream,
                                      const struct canned *canned, struct perfrig_run run)
{
    /* On the heap, since a sink that is abandoned may still look at it when it is closed. */
    struct canned_recording *samples = ARENA_NEW(&harness->arena, struct canned_recording);
    struct counts counts;

    TRY_ALLOC(samples);
    canned_recording_init(samples, canned->fields, run.workload);
    harness_step(harness, "in the callback 'begin_run'");
    TRY(stream_begin_run(stream, &run, canned->is_sampled ? &samples->recording : NULL));
    TRY(play_interval(harness, stream, canned, RUN_NS / 2));
    if (canned->is_sampled)
        canned_recording_play(harness, stream, samples, canned->is_raw);
    if (canned->is_abandoned)
        return NULL;
    TRY(play_interval(harness, stream, canned, RUN_NS));

    TRY(make_counts(harness, canned, &counts));
    run.counts = counts.list;
    run.count_count = counts.count;
    run.samples = canned->is_sampled ? &samples->totals : NULL;
    if (!canned->has_no_values && !canned->has_no_counts) {
        run.flags = PERFRIG_RUN_HAS_WALL_TIME | PERFRIG_RUN_HAS_USAGE | PERFRIG_RUN_HAS_EXIT_STATUS;
        run.wall_ns = run.measured_ns = run.user_ns = RUN_NS + run.repeat;
        run.max_rss_bytes = 1 << 20;
    }
    harness_step(harness, "in the callback 'end_run'");
    return stream_end_run(stream, &run);
}

struct perfrig_error *canned_play(struct harness *harness, struct stream *stream,
                                  const struct canned *canned)
{
    const char *name = name_of(harness, canned, "canned");
    struct perfrig_origin origin = {
        name, name, name, "x86_64", "perfrig " PERFRIG_VERSION, .cpu_count = 4, .rank = -1};
    struct perfrig_workload workload = {.name = name, .label = name, .command = name};
    const struct perfrig_workload *workloads = &workload;
    struct perfrig_results outline = {
        .origin = &origin,
        .workloads = &workloads,
        .workload_count = !canned->has_no_workload,
        .warnings = &name,
        .warning_count = canned->has_odd_names,
    };

    TRY_ALLOC(name);
    harness_step(harness, "in the callback 'begin'");
    TRY(stream_begin(stream, &outline));
    for (uint32_t i = 0; i < canned->runs; i++)
        TRY(play_run(harness, stream, canned,
                     (struct perfrig_run){name, name, .repeat = i, .rank = -1}));
    if (canned->is_abandoned)
        return NULL;
    harness_step(harness, "in the callback 'end'");
    return stream_end(stream, canned->runs > 0);
}
