#include <perfrig/perfrig.h>

#include "replay/perfdata/perf_data.h"

struct walk {
    perfrig_sample_fn on_sample;
    perfrig_record_fn on_record;
    void *context;
    struct notices notices;
    struct input input;
    struct machine *machine;
    struct registry *registry;
    struct perf_data *data;
};

static void close_walk(struct walk *walk)
{
    perf_data_close(walk->data);
    registry_close(walk->registry);
    machine_close(walk->machine);
    input_close(&walk->input);
    notices_free(&walk->notices);
}

/* False once the caller has had enough. */
static bool visit(const struct walk *walk, const struct record_batch *batch)
{
    for (size_t i = 0; walk->on_sample && i < batch->sample_count; i++)
        if (walk->on_sample(walk->context, batch->samples[i]))
            return false;
    for (size_t i = 0; walk->on_record && i < batch->record_count; i++)
        if (walk->on_record(walk->context, batch->records[i]))
            return false;
    return true;
}

struct perfrig_error *perfrig_perfdata_walk(const char *path, perfrig_sample_fn on_sample,
                                            perfrig_record_fn on_record, void *context)
{
    CLEANUP(close_walk)
    struct walk walk = {
        .on_sample = on_sample,
        .on_record = on_record,
        .context = context,
        .notices = NOTICES_INIT,
    };
    struct record_batch batch;

    if (!path)
        return error_new(PERFRIG_BAD_INPUT, "the path of the recording is NULL");
    TRY(input_open(&walk.input, path));
    /* The backends name the events that an old file does not. */
    TRY(machine_open(NULL, &walk.machine));
    TRY(registry_open(&(struct services){.machine = walk.machine, .notices = &walk.notices},
                      &walk.registry));
    TRY(perf_data_open(&walk.input, &walk.data));
    TRY(perf_data_start(walk.data, walk.registry,
                        PERFRIG_NEED_TIME_ORDER | (on_sample ? PERFRIG_NEED_SAMPLES : 0) |
                            (on_record ? PERFRIG_NEED_RECORDS : 0)));
    do
        TRY(perf_data_next(walk.data, &batch));
    while (!record_batch_is_empty(&batch) && visit(&walk, &batch));
    return NULL;
}
