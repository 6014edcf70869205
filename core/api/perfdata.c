#include <perfrig/perfrig.h>

#include "api/symbol_walk.h"

struct walk {
    perfrig_sample_fn on_sample;
    perfrig_record_fn on_record;
    void *context;
};

static bool visit(void *context, const struct record_batch *batch)
{
    const struct walk *walk = context;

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
    CLEANUP(notices_free) struct notices notices = NOTICES_INIT;
    struct replay_request request = {REPLAY_WALK, {&path, 1, 1}, .notices = &notices};
    uint32_t needs = PERFRIG_NEED_TIME_ORDER | (on_sample ? PERFRIG_NEED_SAMPLES : 0) |
                     (on_record ? PERFRIG_NEED_RECORDS : 0);
    struct replay *replay;

    if (!path)
        return error_new(PERFRIG_BAD_INPUT, "the path of the recording is NULL");
    TRY(replay_open(&request, &replay));

    struct perfrig_error *error =
        replay_walk(replay, needs, visit, &(struct walk){on_sample, on_record, context});
    replay_close(replay);
    return error;
}

struct stack_visitor {
    perfrig_stack_fn on_stack;
    void *context;
};

static struct perfrig_error *visit_stack(struct symbol_walk *walk,
                                         const struct perfrig_sample *sample)
{
    const struct stack_visitor *visitor = walk->context;
    const struct perfrig_frame *frames;
    const char *comm;
    size_t count;

    TRY(symbol_walk_comm(walk, sample, &comm));
    TRY(symbols_stack(walk->symbols, sample, &frames, &count));
    walk->is_done = visitor->on_stack(visitor->context, sample, comm, frames, count);
    return NULL;
}

struct perfrig_error *perfrig_perfdata_walk_stacks(const char *path, const char *symfs,
                                                   perfrig_stack_fn on_stack, void *context)
{
    struct stack_visitor visitor = {on_stack, context};
    CLEANUP(symbol_walk_close)
    struct symbol_walk walk = {.on_sample = visit_stack, .context = &visitor};

    if (!on_stack)
        return error_new(PERFRIG_BAD_INPUT, "the function to call for each stack is NULL");
    return symbol_walk_run(&walk, path, symfs);
}
