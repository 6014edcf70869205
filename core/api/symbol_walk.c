#include "api/symbol_walk.h"

#include "replay/perfdata/perf_data.h"

static struct perfrig_error *take_batch(struct symbol_walk *walk, const struct record_batch *batch)
{
    /* The recording is described only once the walk has started. */
    if (!walk->has_begun) {
        const struct description *description =
            perf_data_description(replay_recording(walk->replay));

        walk->has_begun = true;
        TRY(symbols_begin_run(walk->symbols, &description->recording, &description->origin));
    }
    for (size_t i = 0; i < batch->sample_count && !walk->is_done; i++)
        TRY(walk->on_sample(walk, batch->samples[i]));
    TRY(symbols_end_batch(walk->symbols, batch->samples, 0));
    for (size_t i = 0; i < batch->record_count; i++)
        TRY(symbols_take_record(walk->symbols, batch->records[i]));
    return NULL;
}

static bool visit(void *context, const struct record_batch *batch)
{
    struct symbol_walk *walk = context;

    walk->error = error_worst(take_batch(walk, batch), walk->error);
    return !walk->error && !walk->is_done;
}

struct perfrig_error *symbol_walk_run(struct symbol_walk *walk, const char *path, const char *symfs)
{
    struct replay_request request = {
        .kind = REPLAY_WALK, .paths = {&walk->path, 1, 1}, .notices = &walk->notices};
    uint32_t needs = PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS | PERFRIG_NEED_TIME_ORDER |
                     PERFRIG_NEED_SYMBOLS;

    walk->notices = (struct notices)NOTICES_INIT;
    if (!(walk->path = path))
        return error_new(PERFRIG_BAD_INPUT, "the path of the recording is NULL");
    TRY(replay_open(&request, &walk->replay));
    TRY(symbols_open(&walk->notices, &walk->symbols));
    TRY(symbols_configure(walk->symbols, symfs, NULL, false));

    struct perfrig_error *error = replay_walk(walk->replay, needs, visit, walk);
    error = error_worst(walk->error, error);
    walk->error = NULL;
    return error;
}

struct perfrig_error *symbol_walk_comm(struct symbol_walk *walk,
                                       const struct perfrig_sample *sample, const char **comm)
{
    errno = 0;
    *comm = symbols_comm(walk->symbols, sample);
    TRY_ALLOC(*comm || errno != ENOMEM);
    return NULL;
}

void symbol_walk_close(struct symbol_walk *walk)
{
    if (walk->symbols)
        symbols_close(walk->symbols);
    replay_close(walk->replay);
    notices_free(&walk->notices);
}
